#include "support/render/render.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/codes/fault.h"
#include "support/ranges.h"
#include "support/text.h"

namespace croq {
namespace {

using testing::HasSubstr;
using testing::Not;

FileReport racy_report() {
  FileReport report{.path = "my k.co"};
  const FileId file =
      report.sources.add(report.path, "first();\n\tsecond(); // caf\xE9 \x1B[2J <b>\n");
  Finding finding(codes::kRaceThreads, {file, 2, 2, {{2, 2}, {2, 11}}}, "a <race> on \"x\"");
  finding.label = "read here";
  finding.related = {{{file, 1, 1}, "written here"}};
  finding.hint = "add a barrier";
  finding.fixes = {{.description = "Add a barrier",
                    .edits = {{file, {{2, 1}, {2, 1}}, "sync;\n"}},
                    .verified = true}};
  finding.kernel = "k";
  finding.confirmed = finding.smallest = true;
  finding.scenario = {.shape = {{"N", 3}}, .data = {{"ids", {0, 1}, -1}}};
  finding.replay = "croq debug";
  report.findings.push_back(finding);
  KernelReport& kernel =
      report.kernels.emplace_back(KernelReport{.name = "k", .requirements = {"N > 2"}});
  kernel.judge_safety({Verdict::Proved});
  kernel.outcomes[Property::Race] = {Verdict::Failed};
  return report;
}

TEST(Render, TextShowsBothSidesAndNoControlCharacter) {
  EXPECT_EQ(render_text(racy_report(), {}),
            "my k.co:2:2: error: a <race> on \"x\" [race-threads]\n"
            "    2 | \tsecond(); // caf\xC3\xA9 ?[2J <b>\n"
            "      | \t^ read here\n"
            "    1 | first();\n"
            "      | ^ written here\n"
            "  smallest failing shape: N=3\n"
            "  failing data: ids[0,1]=-1\n"
            "  fix: add a barrier\n"
            "  replay: croq debug\n"
            "k: failed race; proved bounds, divisibility, barrier, deadlock, uninit\n"
            "  requires: N > 2\n");
}

TEST(Render, BriefIsOneLineAFinding) {
  const FileReport report = racy_report();
  EXPECT_EQ(render_text(report.findings[0], report.sources, {.brief = true}),
            "my k.co:2:2: error: a <race> on \"x\" [race-threads]; see line 1; at N=3; fix: add a "
            "barrier\n");
}

TEST(Render, JsonHasThePromisedFields) {
  const FileReport report = racy_report();
  const auto json = nlohmann::json::parse(render_json({&report, 1}));
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["files"][0]["kernels"][0]["properties"]["race"], "failed");
  EXPECT_EQ(json["files"][0]["kernels"][0]["requires"][0], "N > 2");
  EXPECT_EQ(json["files"][0]["findings"][0], nlohmann::json::parse(R"({
    "severity": "error", "class": "race", "code": "race-threads", "message": "a <race> on \"x\"",
    "hint": "add a barrier", "kernel": "k", "line": 2, "column": 2, "label": "read here",
    "range": {"begin": {"line": 2, "column": 2}, "end": {"line": 2, "column": 11}},
    "related": [{"line": 1, "column": 1, "message": "written here",
                 "range": {"begin": {"line": 1, "column": 1}, "end": {"line": 1, "column": 6}}}],
    "fixes": [{"description": "Add a barrier", "verified": true, "edits": [
      {"range": {"begin": {"line": 2, "column": 1}, "end": {"line": 2, "column": 1}},
       "replacement": "sync;\n"}]}],
    "shape": {"N": 3}, "data": {"ids[0,1]": -1}, "confirmed": true, "replay": "croq debug"})"));
}

nlohmann::json sarif_run(const FileReport& report) {
  return nlohmann::json::parse(render_sarif({&report, 1}))["runs"][0];
}

/// A report with one finding, at a range of the text.
FileReport report_on(const std::string& path, std::string_view text, TextRange range) {
  FileReport report{.path = path};
  const FileId file = report.sources.add(path, text);
  report.findings.emplace_back(codes::kRaceThreads,
                               Location{file, range.begin.line, range.begin.column, range}, "race");
  return report;
}

TEST(Render, SarifHasWhatCodeScanningRequires) {
  const auto run = sarif_run(racy_report());
  const auto& rule = run["tool"]["driver"]["rules"][0];
  EXPECT_EQ(rule["id"], "race-threads");
  EXPECT_EQ(rule["help"]["text"], codes::kRaceThreads.explanation);
  EXPECT_EQ(rule["fullDescription"]["text"], codes::kRaceThreads.explanation);
  EXPECT_THAT(rule["shortDescription"]["text"].get<std::string>(),
              testing::MatchesRegex("[^.]+\\."));
  const auto& result = run["results"][0];
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["locations"][0]["physicalLocation"], nlohmann::json::parse(R"({
    "artifactLocation": {"uri": "my%20k.co", "uriBaseId": "%SRCROOT%"},
    "region": {"startLine": 2, "startColumn": 2, "endLine": 2, "endColumn": 11}})"));
  EXPECT_THAT(result["message"]["text"].get<std::string>(), HasSubstr("[written here](0)"));
  EXPECT_EQ(result["relatedLocations"][0]["id"], 0);
  EXPECT_EQ(result["fixes"][0]["artifactChanges"][0]["replacements"], nlohmann::json::parse(R"([{
    "deletedRegion": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 1},
    "insertedContent": {"text": "sync;\n"}}])"));
}

TEST(Render, SarifKeepsSourceTextAsText) {
  FileReport report = racy_report();
  report.findings[0].message = R"(`s[i](0)` {0} \)";
  report.findings[0].related[0].message = "x](7)";
  EXPECT_THAT(sarif_run(report)["results"][0]["message"]["text"].get<std::string>(),
              testing::StartsWith("`s\\[i\\](0)` {{0}} \\\\\nSee: [x\\](7)](0)\n"));
}

TEST(Render, SarifCountsColumnsInUtf16) {
  const auto run =
      sarif_run(report_on("k.co", "\xC3\xA9\xF0\x9F\x98\x80\xE9 x;", {{1, 9}, {1, 11}}));
  const auto& region = run["results"][0]["locations"][0]["physicalLocation"]["region"];
  EXPECT_EQ(run["columnKind"], "utf16CodeUnits");
  EXPECT_EQ(region["startColumn"], 6);
  EXPECT_EQ(region["endColumn"], 8);
}

TEST(Render, SarifPathsAreRelativeUnderTheWorkingDirectory) {
  const auto uri = [](const std::string& path) {
    return sarif_run(report_on(
        path, "", {}))["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
  };
  EXPECT_EQ(uri("./a/../b/k.co"), "b/k.co");
  EXPECT_EQ(uri(std::filesystem::current_path() / "k.co"), "k.co");
  EXPECT_EQ(uri("/elsewhere/k.co"), "file:///elsewhere/k.co");
}

TEST(Render, SarifFingerprintsSurviveEditsAboveAndTellTwinsApart) {
  const auto fingerprint = [](const std::string& text, uint32_t line) {
    const auto run = sarif_run(report_on("k.co", text, {{line, 1}, {line, 2}}));
    return run["results"][0]["partialFingerprints"]["primaryLocationLineHash"].get<std::string>();
  };
  EXPECT_EQ(fingerprint("a;\nb;\n", 2), fingerprint("new;\na;\n\tb ;\n", 3));
  const std::string line = std::string(120, 'x') + "\n";
  EXPECT_NE(fingerprint(line + line, 1), fingerprint(line + line, 2));
}

TEST(Ranges, APlaceWithoutOneMarksItsWordOrTheRestOfItsLine) {
  Sources sources;
  const FileId file = sources.add("k.cpp", "  *p = value;  \n");
  const auto marked = [&](uint32_t column) {
    return text_in(sources[file], range_of({file, 1, column}, sources).value());
  };
  EXPECT_EQ(marked(8), "value");
  EXPECT_EQ(marked(3), "*p = value;");
  EXPECT_EQ(marked(0), "*p = value;");
  EXPECT_EQ(marked(40), "");
  EXPECT_EQ(range_of({file}, sources), std::nullopt);
}

TEST(Render, JunitKeepsSourceTextAsText) {
  const FileReport report = racy_report();
  const std::string xml = render_junit({&report, 1}, /*strict=*/false);
  EXPECT_THAT(xml, HasSubstr(R"(tests="1" failures="1" errors="0")"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure message="a &lt;race&gt; on &quot;x&quot;">)"));
  EXPECT_THAT(xml, Not(HasSubstr("<b>")));
}

TEST(Text, ShellWordsSurviveQuotes) {
  EXPECT_EQ(shell_word("M=1,N=2"), "M=1,N=2");
  EXPECT_EQ(shell_word("it's $(x)"), R"x('it'\''s $(x)')x");
}

}  // namespace
}  // namespace croq
