#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "support/render/render.h"
#include "support/status.h"
#include "support/text.h"

namespace croq {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

Json to_json(const Scenario& scenario) {
  Json result = {{"shape", Json::object()}, {"seed", scenario.seed}};
  for (const auto& [name, value] : scenario.shape) result["shape"][name] = value;
  for (const auto& [name, value] : scenario.scalars) {
    const auto integer = parse_integer(value);
    result["data"][name] = integer ? Json(*integer) : Json(printable(value));
  }
  for (const DataPoint& point : scenario.data) {
    result["data"][fmt::format("{}[{}]", point.parameter, joined(point.index, ","))] = point.value;
  }
  if (!scenario.blocks.empty()) result["blocks"] = scenario.blocks;
  return result;
}

/// `file` appears only for a place in another file than the report's own.
void add_place(Json& object, Location location, const FileReport& report) {
  if (location.file && report.sources[location.file].path() != report.path) {
    object["file"] = printable(report.sources[location.file].path());
  }
  object["line"] = location.line;
  object["column"] = location.column;
}

Json to_json(const Finding& finding, const FileReport& report) {
  Json result = {{"severity", name_of(finding.severity)},
                 {"class", name_of(finding.code->finding_class)},
                 {"code", finding.code->name},
                 {"message", printable(finding.message)},
                 {"hint", printable(finding.hint)},
                 {"kernel", finding.kernel}};
  add_place(result, finding.location, report);
  if (!finding.label.empty()) result["label"] = printable(finding.label);
  result["related"] = Json::array();
  for (const Related& related : finding.related) {
    Json entry;
    add_place(entry, related.location, report);
    entry["message"] = printable(related.message);
    result["related"].push_back(std::move(entry));
  }
  result.update(to_json(finding.scenario));
  result.erase("seed");
  result["confirmed"] = finding.confirmed;
  result["replay"] = printable(finding.replay);
  return result;
}

Json to_json(const KernelReport& kernel) {
  Json result = {{"name", kernel.name}, {"properties", Json::object()}};
  result["requires"] = kernel.requirements;
  for (size_t nth = 0; kernel.outcomes && nth < kProperties.size(); ++nth) {
    const Outcome& outcome = (*kernel.outcomes)[nth];
    const std::string property(name_of(kProperties[nth]));
    result["properties"][property] = name_of(outcome.verdict);
    if (!outcome.reason.empty()) result["reasons"][property] = printable(outcome.reason);
  }
  for (const Scenario& run : kernel.runs) result["runs"].push_back(to_json(run));
  for (const Comparison& comparison : kernel.comparisons) {
    Json entry = to_json(comparison.scenario);
    entry["agrees"] = comparison.agrees;
    entry["identical"] = comparison.identical;
    entry["detail"] = printable(comparison.detail);
    entry["device"] = printable(comparison.device);
    if (!comparison.native.empty()) entry["native"] = printable(comparison.native);
    if (comparison.milliseconds > 0) entry["milliseconds"] = comparison.milliseconds;
    result["comparisons"].push_back(std::move(entry));
  }
  return result;
}

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool plain =
        (c < 0x80 && std::isalnum(c) != 0) || c == '/' || c == '.' || c == '-' || c == '_';
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Json sarif_text(const std::string& text) { return {{"text", printable(text)}}; }

Json sarif_location(Location location, const FileReport& report) {
  Json physical;
  physical["artifactLocation"]["uri"] =
      uri_of(location.file ? report.sources[location.file].path() : report.path);
  if (location.line > 0) {
    physical["region"] = {{"startLine", location.line},
                          {"startColumn", std::max(location.column, 1U)}};
  }
  return {{"physicalLocation", physical}};
}

Json sarif_result(const Finding& finding, const FileReport& report, bool strict) {
  std::string message = finding.message;
  const std::string shape = describe_shape(finding.scenario);
  if (!shape.empty()) message += "\nFailing shape: " + shape;
  if (!finding.hint.empty()) message += "\nFix: " + finding.hint;
  if (!finding.replay.empty()) message += "\nReplay: " + finding.replay;
  const bool passes = status_of(finding, strict) == Status::Passed;
  Json result = {{"ruleId", finding.code->name},
                 {"level", name_of(passes ? finding.severity : Severity::Error)},
                 {"message", sarif_text(message)}};
  result["locations"].push_back(sarif_location(finding.location, report));
  for (const Related& related : finding.related) {
    Json entry = sarif_location(related.location, report);
    entry["id"] = result["relatedLocations"].size();
    entry["message"] = sarif_text(related.message);
    result["relatedLocations"].push_back(std::move(entry));
  }
  return result;
}

/// The findings, and one for each shortfall of a kernel that has no finding as grave.
Findings sarif_findings(const FileReport& report, bool strict, bool require_proof) {
  Findings findings = report.findings;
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

std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string render_json(std::span<const FileReport> reports) {
  Json files = Json::array();
  for (const FileReport& report : reports) {
    Json file = {
        {"path", printable(report.path)}, {"kernels", Json::array()}, {"findings", Json::array()}};
    for (const KernelReport& kernel : report.kernels) file["kernels"].push_back(to_json(kernel));
    for (const Finding& finding : report.findings) {
      file["findings"].push_back(to_json(finding, report));
    }
    files.push_back(std::move(file));
  }
  return dump({{"version", kJsonVersion}, {"files", files}});
}

std::string render_sarif(std::span<const FileReport> reports, bool strict, bool require_proof) {
  Json run;
  run["tool"]["driver"] = {{"name", "croq"}, {"version", CROQ_VERSION}, {"rules", Json::array()}};
  const Status status = status_of(reports, strict, require_proof);
  run["invocations"].push_back(
      {{"exitCode", exit_code(status)},
       {"executionSuccessful", status == Status::Passed || status == Status::Failed}});
  run["results"] = Json::array();
  std::vector<const Code*> rules;
  for (const FileReport& report : reports) {
    for (const Finding& finding : sarif_findings(report, strict, require_proof)) {
      run["results"].push_back(sarif_result(finding, report, strict));
      if (std::count(rules.begin(), rules.end(), finding.code) > 0) continue;
      rules.push_back(finding.code);
      run["tool"]["driver"]["rules"].push_back(
          {{"id", finding.code->name},
           {"fullDescription", sarif_text(std::string(finding.code->explanation))}});
    }
  }
  Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return dump(log);
}

}  // namespace croq
