#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "api/report.h"
#include "lsp/features.h"
#include "support/codes/fault.h"
#include "support/ranges.h"
#include "support/render/render.h"
#include "support/text.h"

namespace croq::lsp {
namespace {

constexpr int kError = 1;
constexpr int kWarning = 2;
constexpr int kInformation = 3;

bool is_shown(const Finding& finding) { return !is_left_out(finding, {.portability = false}); }

bool is_in_header(Location location, const Sources& sources) {
  return location.file && location.file != Document::kMain &&
         sources[location.file].path() != kCommandLinePath;
}

/// A finding in a header is marked where the document includes that, or else any.
TextRange marked_range(Location location, const Sources& sources) {
  if (location.file == Document::kMain) return range_of(location, sources).value_or(TextRange{});
  if (!is_in_header(location, sources)) return {};
  const SourceFile& text = sources[Document::kMain];
  const std::string name = std::filesystem::path(sources[location.file].path()).filename();
  TextRange range;
  for (uint32_t line = 1; line <= text.line_count(); ++line) {
    const std::string_view words = text.line(line);
    if (!trim(words).starts_with('#') || words.find("include") == std::string_view::npos) continue;
    if (range.begin.line == 0 || words.find(name) != std::string_view::npos)
      range = {{line, 1}, {line, static_cast<uint32_t>(words.size() + 1)}};
  }
  return range;
}

std::string message_of(const Finding& finding, const Sources& sources) {
  std::string text = is_in_header(finding.location, sources) ? "in a header: " : "";
  text += finding.message;
  const auto add = [&](std::string_view heading, const std::string& value) {
    if (!value.empty()) text += fmt::format("\n{}{}", heading, value);
  };
  add("here: ", finding.label);
  add(finding.smallest ? "smallest failing shape: " : "failing shape: ",
      describe_shape(finding.scenario));
  std::vector<std::string> data;
  data.reserve(finding.scenario.data.size());
  for (const DataPoint& point : finding.scenario.data) data.push_back(describe(point));
  add("failing data: ", joined(data, " "));
  add("fix: ", finding.hint);
  return printable(text);
}

Json diagnostic_of(const Finding& finding, const Document& document) {
  const Sources& sources = document.report().sources;
  Json related = Json::array();
  const auto link = [&](Location location, const std::string& message) {
    if (location.file != Document::kMain && !is_in_header(location, sources)) return;
    const TextRange range = range_of(location, sources).value_or(TextRange{});
    related.push_back({{"location", location_of(range, sources[location.file], document)},
                       {"message", printable(message)}});
  };
  if (is_in_header(finding.location, sources)) link(finding.location, finding.message);
  for (const Related& other : finding.related) link(other.location, other.message);
  return {{"range", to_json(marked_range(finding.location, sources), document.source())},
          {"severity", finding.severity == Severity::Error     ? kError
                       : finding.severity == Severity::Warning ? kWarning
                                                               : kInformation},
          {"code", finding.code->name},
          {"source", "croq"},
          {"message", message_of(finding, sources)},
          {"relatedInformation", related}};
}

/// The editor starts `croq dap` with the argument as its launch configuration.
Json debug_command(const Finding& finding, const Query& query) {
  std::vector<std::string> words = api::replay_options(finding.scenario, query.options);
  words.insert(words.end(),
               {"--finding", fmt::format("{}:{}", finding.code->name, finding.location.line)});
  const Json configuration = {{"type", "croq"},
                              {"request", "launch"},
                              {"name", fmt::format("{} in {}", finding.code->name, finding.kernel)},
                              {"program", query.document.path},
                              {"kernel", finding.kernel},
                              {"args", words}};
  return {{"title", fmt::format("Debug this failure ({})", finding.code->name)},
          {"command", "croq.debug"},
          {"arguments", Json::array({configuration})}};
}

bool is_wanted(const Query& query, std::string_view kind) {
  const Json only = query.params.value("context", Json::object()).value("only", Json());
  return only.is_null() || std::ranges::any_of(only, [&](const Json& one) { return one == kind; });
}

bool is_editable(const Fix& fix, const Sources& sources) {
  return !fix.edits.empty() && std::ranges::none_of(fix.edits, [&](const TextEdit& edit) {
    return sources[edit.file].path() == kCommandLinePath;
  });
}

}  // namespace

Json diagnostics(const Document& document) {
  Json all = Json::array();
  for (const Finding& finding : document.report().findings) {
    if (is_shown(finding)) all.push_back(diagnostic_of(finding, document));
  }
  if (document.proof && !document.proof->problem.empty()) {
    all.push_back(diagnostic_of(
        {codes::kUnsupported, {}, "not verified: " + document.proof->problem}, document));
  }
  return all;
}

Json code_actions(const Query& query) {
  const Document& document = query.document;
  const Sources& sources = document.report().sources;
  const uint32_t first = position_in(document.source(), query.params.at("range").at("start")).line;
  const uint32_t last = position_in(document.source(), query.params.at("range").at("end")).line;
  const auto is_here = [&](Location location) {
    const TextRange range = marked_range(location, sources);
    return range.begin.line <= last && first <= std::max(range.end.line, 1U);
  };
  Json actions = Json::array();
  if (!is_wanted(query, "quickfix")) return actions;
  for (const Finding& finding : document.report().findings) {
    if (!is_shown(finding) || (!is_here(finding.location) &&
                               std::ranges::none_of(finding.related, is_here, &Related::location)))
      continue;
    const auto add = [&](Json action) {
      action.update(
          {{"kind", "quickfix"}, {"diagnostics", Json::array({diagnostic_of(finding, document)})}});
      actions.push_back(std::move(action));
    };
    for (const Fix& fix : finding.fixes) {
      if (!is_editable(fix, sources)) continue;
      add({{"title", printable(fix.description) + (fix.verified ? " (verified)" : "")},
           {"isPreferred", fix.verified && &fix == &finding.fixes.front()},
           {"edit", edit_of(fix.edits, sources, document)}});
    }
    if (finding.replay.empty()) continue;
    const Json command = debug_command(finding, query);
    add({{"title", command["title"]}, {"command", command}});
  }
  return actions;
}

std::string verdict_of(const Document& document, const std::string& kernel) {
  if (!document.proof) return "verifying";
  const FileReport& report = document.proof->report;
  const auto found = std::ranges::find(report.kernels, kernel, &KernelReport::name);
  if (found == report.kernels.end() || found->outcomes.empty()) return "not verified";
  std::vector<std::string> parts;
  for (const Verdict verdict :
       {Verdict::Failed, Verdict::Unknown, Verdict::Tested, Verdict::Proved}) {
    std::vector<std::string> properties;
    for (const auto& [property, outcome] : found->outcomes) {
      if (outcome.verdict == verdict) properties.emplace_back(name_of(property));
    }
    if (!properties.empty())
      parts.push_back(fmt::format("{} {}", name_of(verdict), joined(properties)));
  }
  if (!found->requirements.empty())
    parts.push_back("requires " + joined(found->requirements, " && "));
  if (!found->assumptions.empty()) parts.push_back("assumes " + joined(found->assumptions));
  const int64_t notes = std::ranges::count_if(report.findings, [&](const Finding& finding) {
    return finding.kernel == kernel && !is_shown(finding);
  });
  if (notes > 0) parts.push_back(counted(notes, "portability note"));
  return joined(parts, "; ");
}

Json code_lenses(const Query& query) {
  const Document& document = query.document;
  Json lenses = Json::array();
  for (const frontend::IndexedSymbol& symbol : document.file.symbols.symbols) {
    if (symbol.kind != frontend::SymbolKind::Kernel || symbol.definition.file != Document::kMain)
      continue;
    const Json range = to_json(symbol.definition.range, document.source());
    lenses.push_back(
        {{"range", range},
         {"command", {{"title", verdict_of(document, symbol.name)}, {"command", ""}}}});
    const Findings& findings = document.report().findings;
    const auto failure = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.kernel == symbol.name && !finding.replay.empty() &&
             finding.severity != Severity::Note;
    });
    if (failure != findings.end())
      lenses.push_back({{"range", range}, {"command", debug_command(*failure, query)}});
  }
  return lenses;
}

}  // namespace croq::lsp
