#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "support/ranges.h"
#include "support/render/render.h"
#include "support/status.h"
#include "support/text.h"

namespace croq {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* kRootName = "%SRCROOT%";
/// GitHub takes no longer description of a rule.
constexpr size_t kMaxDescription = 1024;

std::string percent_encoded(const std::string& path) {
  std::string uri;
  for (const unsigned char c : path) {
    const bool plain =
        (c < 0x80 && std::isalnum(c) != 0) || c == '/' || c == '.' || c == '-' || c == '_';
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

/// Relative to `root` if it lies under it. GitHub shows nothing in a file that is named by a link.
Json artifact_location(const std::string& path, const fs::path& root) {
  std::error_code ignored;
  const fs::path written = (root / path).lexically_normal();
  for (const fs::path& full : {fs::weakly_canonical(root / path, ignored), written}) {
    const fs::path relative = full.lexically_relative(root);
    if (!relative.empty() && *relative.begin() != "..")
      return {{"uri", percent_encoded(relative)}, {"uriBaseId", kRootName}};
  }
  return {{"uri", "file://" + percent_encoded(written)}};
}

/// In any SARIF text, braces make a placeholder unless they are doubled.
std::string without_placeholders(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return escaped;
}

/// In a message, brackets also make a link.
std::string literal(std::string_view text) {
  std::string escaped;
  for (const char c : without_placeholders(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

/// The `primaryLocationLineHash` of each line. GitHub's upload action computes the same, and warns
/// of any other: a polynomial over the next 100 characters that are no blanks, and a count that
/// tells equal ones apart. So a result keeps its identity when lines above it come or go.
std::vector<std::string> line_hashes(const SourceFile& file) {
  constexpr size_t kWindow = 100;
  constexpr uint64_t kBase = 37;
  constexpr char16_t kEndOfFile = 0xFFFF;
  std::u16string text = utf16_of(file.text());
  std::erase_if(text, [](char16_t unit) { return unit == ' ' || unit == '\t'; });
  text += kEndOfFile;
  std::vector<std::string> hashes;
  std::unordered_map<uint64_t, int> counts;
  for (size_t start = 0; start < text.size(); ++start) {
    if (start > 0 && text[start - 1] != '\n') continue;
    uint64_t hash = 0;
    for (size_t at = start; at < start + kWindow; ++at)
      hash = hash * kBase + (at < text.size() ? text[at] : 0);
    hashes.push_back(fmt::format("{:x}:{}", hash, ++counts[hash]));
  }
  return hashes;
}

Json rule_of(const Code& code) {
  const std::string explanation = without_placeholders(code.explanation);
  const std::string full = explanation.substr(0, kMaxDescription);
  const size_t stop = full.find(". ");
  return {
      {"id", code.name},
      {"shortDescription", {{"text", stop == std::string::npos ? full : full.substr(0, stop + 1)}}},
      {"fullDescription", {{"text", full}}},
      {"help", {{"text", explanation}}},
      {"defaultConfiguration", {{"level", name_of(code.severity)}}},
      {"properties", {{"tags", Json::array({name_of(code.finding_class)})}}}};
}

/// Writes the results of one report.
class ResultWriter {
 public:
  ResultWriter(const FileReport& report, fs::path root)
      : report_(report), root_(std::move(root)), unread_(report.path, "") {}

  Json result_of(const Finding& finding, Severity level) {
    Json result = {{"ruleId", finding.code->name},
                   {"level", name_of(level)},
                   {"message", {{"text", message_of(finding)}}}};
    result["locations"].push_back(location_of(finding.location));
    result["partialFingerprints"]["primaryLocationLineHash"] = fingerprint_of(finding.location);
    for (const Related& related : finding.related) {
      Json entry = location_of(related.location);
      entry["id"] = result["relatedLocations"].size();
      entry["message"]["text"] = literal(related.message);
      result["relatedLocations"].push_back(std::move(entry));
    }
    for (const Fix& fix : finding.fixes) {
      if (fix.edits.empty()) continue;
      Json& fixes = result["fixes"];
      Json entry = fix_of(fix);
      if (std::count(fixes.begin(), fixes.end(), entry) == 0) fixes.push_back(std::move(entry));
    }
    return result;
  }

 private:
  /// GitHub shows a related location only where the message links to it.
  static std::string message_of(const Finding& finding) {
    std::string message = literal(finding.message);
    for (size_t id = 0; id < finding.related.size(); ++id) {
      const std::string& text = finding.related[id].message;
      message += fmt::format("\nSee: [{}]({})", text.empty() ? "here" : literal(text), id);
    }
    const std::string shape = describe_shape(finding.scenario);
    if (!shape.empty()) message += "\nFailing shape: " + literal(shape);
    if (!finding.hint.empty()) message += "\nFix: " + literal(finding.hint);
    if (!finding.replay.empty()) message += "\nReplay: " + literal(finding.replay);
    return message;
  }

  const SourceFile& file_of(FileId id) const {
    if (id) return report_.sources[id];
    return report_.sources.size() > 0 && report_.sources[FileId(0)].path() == report_.path
               ? report_.sources[FileId(0)]
               : unread_;
  }

  /// GitHub wants a region even of a finding about a whole file.
  TextRange range_or_start(Location location) const {
    return range_of(location, report_.sources).value_or(TextRange{{1, 1}, {1, 1}});
  }

  Json region_of(FileId file, TextRange range) const {
    return {{"startLine", range.begin.line},
            {"startColumn", utf16_column(file_of(file), range.begin)},
            {"endLine", range.end.line},
            {"endColumn", utf16_column(file_of(file), range.end)}};
  }

  const Json& artifact_of(FileId file) {
    Json& artifact = artifacts_[file];
    if (artifact.is_null()) artifact = artifact_location(file_of(file).path(), root_);
    return artifact;
  }

  Json location_of(Location location) {
    return {{"physicalLocation",
             {{"artifactLocation", artifact_of(location.file)},
              {"region", region_of(location.file, range_or_start(location))}}}};
  }

  std::string fingerprint_of(Location location) {
    std::vector<std::string>& hashes = hashes_[location.file];
    if (hashes.empty()) hashes = line_hashes(file_of(location.file));
    return hashes[std::min<size_t>(range_or_start(location).begin.line, hashes.size()) - 1];
  }

  Json fix_of(const Fix& fix) {
    std::map<FileId, Json> replacements;
    for (const TextEdit& edit : fix.edits) {
      replacements[edit.file].push_back({{"deletedRegion", region_of(edit.file, edit.range)},
                                         {"insertedContent", {{"text", edit.replacement}}}});
    }
    Json result = {{"description", {{"text", literal(fix.description)}}}};
    for (const auto& [file, list] : replacements) {
      result["artifactChanges"].push_back(
          {{"artifactLocation", artifact_of(file)}, {"replacements", list}});
    }
    result["properties"]["verified"] = fix.verified;
    return result;
  }

  const FileReport& report_;
  fs::path root_;
  /// Stands for the report's file if that could not be read.
  SourceFile unread_;
  std::map<FileId, Json> artifacts_;
  std::map<FileId, std::vector<std::string>> hashes_;
};

/// A clause from the command line is in no file, so what is about one goes to the report's file as
/// a whole, and quotes the clause.
void move_off_command_line(Finding& finding, const Sources& sources) {
  const auto is_there = [&](FileId file) {
    return file && sources[file].path() == kCommandLinePath;
  };
  const auto move = [&](Location& location, std::string& message) {
    if (!is_there(location.file)) return;
    message +=
        fmt::format(" (on the command line: {})", trim(sources[location.file].line(location.line)));
    location = {};
  };
  move(finding.location, finding.message);
  for (Related& related : finding.related) move(related.location, related.message);
  std::erase_if(finding.fixes, [&](const Fix& fix) {
    return std::ranges::any_of(fix.edits, is_there, &TextEdit::file);
  });
}

/// The findings, and one for each shortfall of a kernel that has no finding as grave.
Findings sarif_findings(const FileReport& report, bool strict, bool require_proof) {
  Findings findings = report.findings;
  for (Finding& finding : findings) move_off_command_line(finding, report.sources);
  for (const KernelReport& kernel : report.kernels) {
    for (const Shortfall& shortfall : shortfalls_of(kernel, require_proof)) {
      const bool told = std::ranges::any_of(report.findings, [&](const Finding& finding) {
        return (finding.kernel.empty() || finding.kernel == kernel.name) &&
               status_of(finding, strict) >= shortfall.status;
      });
      if (!told) findings.emplace_back(*shortfall.code, Location{}, shortfall.message);
    }
  }
  return findings;
}

}  // namespace

std::string render_sarif(std::span<const FileReport> reports, bool strict, bool require_proof) {
  std::error_code unknown;
  fs::path root = fs::current_path(unknown);
  if (unknown) root = "/";
  Json run;
  run["tool"]["driver"] = {{"name", "croq"}, {"version", CROQ_VERSION}, {"rules", Json::array()}};
  const Status status = status_of(reports, strict, require_proof);
  run["invocations"].push_back(
      {{"exitCode", exit_code(status)},
       {"executionSuccessful", status == Status::Passed || status == Status::Failed}});
  run["originalUriBaseIds"][kRootName]["uri"] = "file://" + percent_encoded(root / "");
  run["columnKind"] = "utf16CodeUnits";
  run["results"] = Json::array();
  std::vector<const Code*> rules;
  for (const FileReport& report : reports) {
    ResultWriter writer(report, root);
    for (const Finding& finding : sarif_findings(report, strict, require_proof)) {
      const bool passes = status_of(finding, strict) == Status::Passed;
      Json result = writer.result_of(finding, passes ? finding.severity : Severity::Error);
      const size_t rule = std::ranges::find(rules, finding.code) - rules.begin();
      if (rule == rules.size()) rules.push_back(finding.code);
      result["ruleIndex"] = rule;
      run["results"].push_back(std::move(result));
    }
  }
  for (const Code* code : rules) run["tool"]["driver"]["rules"].push_back(rule_of(*code));
  Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return log.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace croq
