// The HTML report. Findings and source are written here; page.js draws the pictures from JSON.
// Whatever comes from the user's file passes through `escape_markup` or `embedded`.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "debugger/report/page_assets.h"
#include "debugger/report/report.h"
#include "debugger/report/timeline.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

using Json = nlohmann::json;

/// As the text of a script element, which nothing in it can then close.
std::string embedded(const Json& data) {
  std::string text = "<script type=\"application/json\">";
  for (const char c : data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace))
    text += c == '<' ? "\\u003c" : std::string(1, c);
  return text + "</script>";
}

/// Escaped, with what is between backquotes set as code.
std::string prose(std::string_view text) {
  const bool paired = std::ranges::count(text, '`') % 2 == 0;
  std::string html;
  bool in_code = false;
  for (const char c : escape_markup(text)) {
    if (c == '`' && paired) in_code = !in_code;
    html += c == '`' && paired ? (in_code ? "<code>" : "</code>") : std::string(1, c);
  }
  return html;
}

std::string heat_maps(const std::vector<HeatMap>& maps) {
  std::string html;
  for (const HeatMap& map : maps) {
    html += "<figure class=\"heat-map\">" +
            embedded({{"tensor", map.tensor},
                      {"shape", map.shape},
                      {"rows", map.rows},
                      {"columns", map.columns},
                      {"cellHeight", map.cell_height},
                      {"cellWidth", map.cell_width},
                      {"counts", map.counts}}) +
            "</figure>\n";
  }
  return html;
}

class FilePage {
 public:
  FilePage(const IllustratedReport& file, size_t number)
      : report_(*file.report), pictures_(file.pictures), number_(number) {}

  std::string html() const {
    std::string body;
    for (size_t nth = 0; nth < report_.findings.size(); ++nth) body += finding(nth);
    for (const KernelReport& entry : report_.kernels) body += kernel(entry);
    return fmt::format(
        "<section class=\"file\">\n<header><h1>{}</h1>{}</header>\n<div class=\"columns\">\n<div "
        "class=\"sources\">{}</div>\n"
        "<div class=\"results\">{}</div>\n</div>\n</section>\n",
        escape_markup(report_.path), summary(), sources(), body);
  }

 private:
  std::string anchor(Location location) const {
    return location.file && location.line > 0
               ? fmt::format("f{}-{}-{}", number_, location.file.index(), location.line)
               : "";
  }

  std::string summary() const {
    std::string html;
    for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
      const int64_t count = std::ranges::count(report_.findings, severity, &Finding::severity);
      if (count > 0)
        html += fmt::format("<span class=\"badge {}\">{}</span>", name_of(severity),
                            counted(count, name_of(severity)));
    }
    return html.empty() ? "<span class=\"badge\">no findings</span>" : html;
  }

  /// The main file, and the headers that a finding points into.
  std::string sources() const {
    std::set<FileId> files;
    if (report_.sources.size() > 0) files.insert(FileId(0));
    std::map<std::string, std::string> marks;
    for (const Finding& finding : report_.findings) {
      for (const Related& related : finding.related) {
        marks.try_emplace(anchor(related.location), "related");
        if (related.location.file) files.insert(related.location.file);
      }
      std::string& mark = marks[anchor(finding.location)];
      if (mark != "error") mark = name_of(finding.severity);
      if (finding.location.file) files.insert(finding.location.file);
    }
    std::string html;
    for (const FileId id : files) {
      const SourceFile& file = report_.sources[id];
      if (id.index() > 0) html += fmt::format("<h2>{}</h2>", escape_markup(file.path()));
      html += "<ol class=\"source\">\n";
      for (uint32_t line = 1; line <= file.line_count(); ++line) {
        const std::string place = anchor({id, line});
        const auto mark = marks.find(place);
        html += fmt::format("<li id=\"{}\"{}><code>{}</code></li>\n", place,
                            mark != marks.end() ? fmt::format(" class=\"{}\"", mark->second) : "",
                            escape_markup(file.line(line)));
      }
      html += "</ol>";
    }
    return html;
  }

  std::string place(Location location, std::string_view text) const {
    if (anchor(location).empty())
      return text.empty() ? "" : fmt::format("<li><span></span><p>{}</p></li>", prose(text));
    return fmt::format("<li><a href=\"#{}\">line {}</a><div><pre>{}</pre><p>{}</p></div></li>",
                       anchor(location), location.line,
                       escape_markup(trim(report_.sources[location.file].line(location.line))),
                       prose(text));
  }

  std::string finding(size_t nth) const {
    const Finding& shown = report_.findings[nth];
    std::string places = place(shown.location, shown.label);
    for (const Related& related : shown.related) places += place(related.location, related.message);
    std::string facts;
    const auto fact = [&](std::string_view name, const std::string& html) {
      if (!html.empty()) facts += fmt::format("<dt>{}</dt><dd>{}</dd>", name, html);
    };
    fact(shown.smallest ? "smallest shape" : "shape",
         escape_markup(describe_shape(shown.scenario)));
    fact("fix", prose(shown.hint));
    fact("replay", shown.replay.empty() ? "" : "<kbd>" + escape_markup(shown.replay) + "</kbd>");
    std::string picture = heat_maps(shown.wrong_elements);
    for (const IllustratedReport::Picture& candidate : pictures_) {
      if (candidate.finding == nth) picture += timeline(candidate.timeline);
    }
    return fmt::format(
        "<article class=\"finding {0}\">\n<h2><span class=\"badge {0}\">{0}</span> {1} "
        "<small>{2}</small></h2>\n"
        "<ul class=\"places\">{3}</ul>\n<dl>{4}</dl>\n{5}</article>\n",
        name_of(shown.severity), prose(shown.message), shown.code->name, places, facts, picture);
  }

  std::string kernel(const KernelReport& entry) const {
    std::string html;
    for (const auto& [property, outcome] : entry.outcomes) {
      html +=
          fmt::format("<span class=\"verdict {0}\" title=\"{2}\">{1} <b>{0}</b></span>",
                      name_of(outcome.verdict), name_of(property), escape_markup(outcome.reason));
    }
    if (!html.empty()) html = "<p class=\"verdicts\">" + html + "</p>\n";
    if (!entry.requirements.empty())
      html += fmt::format("<p>Requires <code>{}</code></p>\n",
                          escape_markup(joined(entry.requirements, " && ")));
    for (const Comparison& compared : entry.comparisons) html += comparison(compared);
    for (const IllustratedReport::Picture& picture : pictures_) {
      if (!picture.finding && picture.timeline.kernel == entry.name)
        html += timeline(picture.timeline);
    }
    return html.empty()
               ? ""
               : fmt::format(
                     "<article class=\"kernel\">\n<h2>Kernel <code>{}</code></h2>\n{}</article>\n",
                     escape_markup(entry.name), html);
  }

  static std::string comparison(const Comparison& compared) {
    const std::string html = fmt::format(
        "<p><span class=\"badge {}\">{}</span> {} <span class=\"muted\">{}</span></p>\n",
        compared.agrees ? "good" : "error", compared.agrees ? "agrees" : "differs",
        escape_markup(describe_shape(compared.scenario)), prose(compared.detail));
    return html + heat_maps(compared.mismatches);
  }

  std::string timeline(const Timeline& shown) const {
    if (shown.lanes.empty())
      return shown.caveat.empty() ? ""
                                  : "<p class=\"muted\">" + escape_markup(shown.caveat) + "</p>\n";
    Json lanes = Json::array();
    for (const Timeline::Lane& lane : shown.lanes) {
      Json spans = Json::array();
      for (const Timeline::Span& span : lane.spans) {
        spans.push_back({{"begin", span.begin},
                         {"end", span.end},
                         {"row", span.row},
                         {"activity", name_of(span.activity)},
                         {"label", span.label},
                         {"detail", span.detail},
                         {"faulty", span.faulty},
                         {"anchor", anchor(span.location)}});
      }
      lanes.push_back({{"kind", name_of(lane.kind)},
                       {"block", lane.block},
                       {"name", lane.name},
                       {"rows", lane.rows},
                       {"spans", std::move(spans)}});
    }
    Json arrows = Json::array();
    const auto point = [](const Timeline::Point& at) {
      return Json{{"lane", at.lane}, {"time", at.time}, {"row", at.row}};
    };
    for (const Timeline::Arrow& arrow : shown.arrows)
      arrows.push_back(
          {{"kind", name_of(arrow.kind)}, {"from", point(arrow.from)}, {"to", point(arrow.to)}});
    return "<figure class=\"timeline\">" +
           embedded({{"shape", describe_shape(shown.scenario)},
                     {"caveat", shown.caveat},
                     {"lanes", std::move(lanes)},
                     {"arrows", std::move(arrows)}}) +
           "</figure>\n";
  }

  const FileReport& report_;
  const std::vector<IllustratedReport::Picture>& pictures_;
  size_t number_;
};

}  // namespace

std::string render_page(std::span<const IllustratedReport> reports) {
  std::string body;
  for (size_t nth = 0; nth < reports.size(); ++nth) body += FilePage(reports[nth], nth).html();
  const std::string title = reports.size() == 1 ? escape_markup(reports[0].report->path)
                                                : counted(std::ssize(reports), "file");
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{} - Croq</title>
<style>{}</style>
</head>
<body>
{}<script>{}</script>
</body>
</html>
)",
                     title, kPageStyle, body, kPageScript);
}

}  // namespace croq::debugger
