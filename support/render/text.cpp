#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/render/render.h"

namespace croq {
namespace {

constexpr size_t kMaxQuotedBytes = 200;
constexpr size_t kMaxRunsListed = 4;
constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kCyan = "1;36";

std::string paint(TextStyle style, std::string_view colour, std::string_view text) {
  return style.colour ? fmt::format("\x1b[{}m{}\x1b[0m", colour, text) : std::string(text);
}

std::string_view colour_of(Severity severity) {
  if (severity == Severity::Error) return kRed;
  return severity == Severity::Warning ? kYellow : kCyan;
}

std::string_view colour_of(Verdict verdict) {
  if (verdict == Verdict::Proved) return kGreen;
  return verdict == Verdict::Failed ? kRed : kYellow;
}

std::string place(Location location, const Sources& sources) {
  if (!location.file) return "croq";
  std::string path = printable(sources[location.file].path());
  if (location.line == 0) return path;
  return fmt::format("{}:{}:{}", path, location.line, location.column);
}

/// Blanks as wide as `text`, so that a caret lines up whatever the tab width.
std::string blanks_under(std::string_view text) {
  std::string blanks;
  for (const char c : printable(text)) {
    if ((c & 0xC0) != 0x80) blanks += c == '\t' ? '\t' : ' ';
  }
  return blanks;
}

enum class SourceLine : uint8_t { Shown, JustAbove };

std::string quote(Location location, std::string_view label, SourceLine source_line,
                  const Sources& sources, TextStyle style) {
  std::string_view line = location.file ? sources[location.file].line(location.line) : "";
  if (line.empty()) return label.empty() ? "" : fmt::format("      | {}\n", printable(label));
  size_t column = std::min<size_t>(std::max(location.column, 1U) - 1, line.size());
  if (column > kMaxQuotedBytes / 2 && line.size() > kMaxQuotedBytes) {
    line.remove_prefix(column - kMaxQuotedBytes / 2);
    column = kMaxQuotedBytes / 2;
  }
  line = line.substr(0, kMaxQuotedBytes);
  const std::string marker = label.empty() ? "^" : "^ " + printable(label);
  return (source_line == SourceLine::Shown
              ? fmt::format("{:>5} | {}\n", location.line, printable(line))
              : "") +
         fmt::format("      | {}{}\n", blanks_under(line.substr(0, column)),
                     paint(style, kGreen, marker));
}

std::string data_text(const Scenario& scenario) {
  std::vector<std::string> parts;
  parts.reserve(scenario.data.size());
  for (const DataPoint& point : scenario.data) parts.push_back(describe(point));
  return joined(parts, " ");
}

std::string brief_details(const Finding& finding) {
  std::vector<int64_t> lines;
  for (const Related& related : finding.related) {
    const int64_t line = related.location.line;
    if (line != finding.location.line && !std::count(lines.begin(), lines.end(), line)) {
      lines.push_back(line);
    }
  }
  std::string text;
  if (!lines.empty()) text += "; see line " + joined(lines);
  const std::string shape = describe_shape(finding.scenario);
  if (!shape.empty()) text += "; at " + shape;
  if (!finding.hint.empty()) text += "; fix: " + finding.hint;
  return printable(text);
}

std::string runs_text(const std::vector<Scenario>& runs) {
  std::vector<std::string> shapes;
  for (const Scenario& run : runs) {
    std::string shape = describe_shape(run);
    if (!run.blocks.empty()) shape += shape.empty() ? "some blocks" : " (some blocks)";
    if (!shape.empty() && !std::count(shapes.begin(), shapes.end(), shape)) shapes.push_back(shape);
  }
  if (shapes.size() > kMaxRunsListed) {
    shapes.resize(kMaxRunsListed);
    shapes.emplace_back("...");
  }
  return counted(static_cast<int64_t>(runs.size()), "run") + (shapes.empty() ? "" : ": ") +
         joined(shapes, "; ");
}

std::string outcomes_text(const KernelReport& kernel, TextStyle style) {
  std::map<Verdict, std::vector<std::string>> by_verdict;
  std::map<std::string, std::vector<std::string>> by_reason;
  std::string values;
  for (const auto& [property, outcome] : kernel.outcomes) {
    by_verdict[outcome.verdict].emplace_back(name_of(property));
    if (property == Property::Value && outcome.verdict == Verdict::Tested) {
      values = fmt::format("  value tested: {}\n", printable(outcome.reason));
    } else if (!outcome.reason.empty() && outcome.verdict != Verdict::Proved) {
      by_reason[outcome.reason].emplace_back(name_of(property));
    }
  }
  std::vector<std::string> parts;
  for (const Verdict verdict :
       {Verdict::Failed, Verdict::Unknown, Verdict::Proved, Verdict::Tested}) {
    if (!by_verdict.contains(verdict)) continue;
    parts.push_back(paint(style, colour_of(verdict), name_of(verdict)) + " " +
                    joined(by_verdict[verdict]));
  }
  std::string text = paint(style, kBold, kernel.name + ":") + " " + joined(parts, "; ") + "\n";
  if (!kernel.requirements.empty()) {
    text += "  requires: " + joined(kernel.requirements, " && ") + "\n";
  }
  if (!kernel.assumptions.empty()) text += "  assumes: " + joined(kernel.assumptions) + "\n";
  if (style.brief) return text;
  for (const auto& [reason, properties] : by_reason) {
    text += fmt::format("  {} not proved: {}\n", joined(properties), printable(reason));
  }
  text += values;
  if (by_verdict.contains(Verdict::Tested)) text += "  tested on " + runs_text(kernel.runs) + "\n";
  return text;
}

}  // namespace

bool is_left_out(const Finding& finding, TextStyle style) {
  return !style.portability && finding.severity == Severity::Note &&
         finding.code->finding_class == FindingClass::Portability;
}

std::string render_left_out(const FileReport& report, TextStyle style) {
  const int64_t count = std::ranges::count_if(
      report.findings, [&](const Finding& finding) { return is_left_out(finding, style); });
  if (count == 0) return {};
  return fmt::format("{}: {} on building with Choreo; `croq check` shows {}\n",
                     printable(report.path), counted(count, "portability note"),
                     count == 1 ? "it" : "them");
}

std::string render_text(const Finding& finding, const Sources& sources, TextStyle style) {
  std::string text = fmt::format(
      "{} {} {} [{}]", paint(style, kBold, place(finding.location, sources) + ":"),
      paint(style, colour_of(finding.severity), fmt::format("{}:", name_of(finding.severity))),
      paint(style, kBold, printable(finding.message)), finding.code->name);
  if (style.brief) return text + brief_details(finding) + "\n";
  text += "\n" + quote(finding.location, finding.label, SourceLine::Shown, sources, style);
  Location previous = finding.location;
  for (const Related& related : finding.related) {
    const Location at = related.location;
    if (at.file && at.file != previous.file) text += "  in " + place(at, sources) + "\n";
    const bool new_line = at.file != previous.file || at.line != previous.line;
    text += quote(at, related.message, new_line ? SourceLine::Shown : SourceLine::JustAbove,
                  sources, style);
    previous = at;
  }
  const auto add = [&](std::string_view heading, const std::string& value) {
    if (value.empty()) return;
    text += fmt::format("  {} {}\n", paint(style, kCyan, heading), printable(value));
  };
  add(finding.smallest ? "smallest failing shape:" : "failing shape:",
      describe_shape(finding.scenario));
  add("failing data:", data_text(finding.scenario));
  add("fix:", finding.hint);
  add("replay:", finding.replay);
  return text;
}

std::string render_text(const FileReport& report, TextStyle style) {
  std::string text;
  for (const Finding& finding : report.findings) {
    if (!is_left_out(finding, style)) text += render_text(finding, report.sources, style);
  }
  text += render_left_out(report, style);
  for (const KernelReport& kernel : report.kernels) {
    if (!kernel.outcomes.empty()) text += outcomes_text(kernel, style);
    for (const Comparison& comparison : kernel.comparisons) {
      const std::string shape = describe_shape(comparison.scenario);
      text += fmt::format(
          "{}{}{}: {} {}\n", kernel.name,
          comparison.native.empty() ? "" : " from " + printable(comparison.native),
          shape.empty() ? "" : " at " + shape,
          comparison.agrees ? paint(style, kGreen, "agrees") : paint(style, kRed, "differs"),
          printable(comparison.detail));
    }
  }
  return text;
}

}  // namespace croq
