#include "support/render/render.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/codes/fault.h"
#include "support/text.h"

namespace croq {
namespace {

using testing::HasSubstr;
using testing::Not;

FileReport racy_report() {
  FileReport report{.path = "my k.co"};
  const FileId file =
      report.sources.add(report.path, "first();\n\tsecond(); // caf\xE9 \x1B[2J <b>\n");
  Finding finding(codes::kRaceThreads, {file, 2, 2}, "a <race> on \"x\"");
  finding.label = "read here";
  finding.related = {{{file, 1, 1}, "written here"}};
  finding.hint = "add a barrier";
  finding.kernel = "k";
  finding.confirmed = finding.smallest = true;
  finding.scenario = {.shape = {{"N", 3}}, .data = {{"ids", {0, 1}, -1}}};
  finding.replay = "croq debug";
  report.findings.push_back(finding);
  KernelReport& kernel =
      report.kernels.emplace_back(KernelReport{.name = "k", .requirements = {"N > 2"}});
  kernel.outcomes.emplace().fill({Verdict::Proved});
  (*kernel.outcomes)[static_cast<size_t>(Property::Race)] = {Verdict::Failed};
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
    "related": [{"line": 1, "column": 1, "message": "written here"}],
    "shape": {"N": 3}, "data": {"ids[0,1]": -1}, "confirmed": true, "replay": "croq debug"})"));
}

TEST(Render, SarifEncodesThePathAndListsTheRule) {
  const FileReport report = racy_report();
  const auto run = nlohmann::json::parse(render_sarif({&report, 1}))["runs"][0];
  EXPECT_EQ(run["tool"]["driver"]["rules"][0]["id"], "race-threads");
  EXPECT_EQ(run["results"][0]["level"], "error");
  EXPECT_EQ(run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "my%20k.co");
}

TEST(Render, JunitKeepsSourceTextAsText) {
  const FileReport report = racy_report();
  const std::string xml = render_junit({&report, 1}, false);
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
