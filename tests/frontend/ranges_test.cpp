#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/walk.h"
#include "support/ranges.h"
#include "tests/frontend/compiled.h"
#include "tests/frontend/samples.h"

namespace croq::frontend {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string kernel_with(const std::string& statements) {
  return "#define TWICE(v) v * 2\n#define FAR 9\n#define SLIP widht\n"
         "__co__ void k(f32 [8] &x, int width) {\n" +
         statements + "\n}\n";
}

std::vector<std::string> marked(const std::string& statements) {
  const Compiled compiled(kernel_with(statements));
  std::vector<std::string> texts;
  for (const Finding& finding : compiled.result.findings) {
    if (finding.severity != Severity::Note)
      texts.emplace_back(text_in(compiled.sources[FileId(0)], finding.location.range));
  }
  return texts;
}

TEST(Ranges, AFindingMarksItsWholeExpressionOrStatement) {
  EXPECT_THAT(marked("a = 1 + gone;"), ElementsAre("gone"));
  EXPECT_THAT(marked("a = 1 + (x.at(0, 1));"), ElementsAre("x.at(0, 1)"));
  EXPECT_THAT(marked("a = width + width & 3;"), ElementsAre("width & 3"));
  EXPECT_THAT(marked("a = 1; shared f32 [4] s; b = 2;"), ElementsAre("shared f32 [4] s;"));
  EXPECT_THAT(marked("inthreads (width == 0) { a = 1; }"), ElementsAre("inthreads (width == 0)"));
}

TEST(Ranges, TextFromAMacroIsMarkedAtItsUse) {
  EXPECT_THAT(marked("a = x.at(0) + SLIP;"), ElementsAre("SLIP"));
  EXPECT_THAT(marked("a = 1 + FAR & TWICE(FAR);"), ElementsAre("FAR & TWICE(FAR)"));
  EXPECT_THAT(marked("a = TWICE(gone);"), ElementsAre("gone"));
}

TEST(Ranges, ARangeIsInTheTextWhateverLineIsClaimed) {
  EXPECT_THAT(marked("#line 70\na = gone;"), ElementsAre("gone"));
}

TEST(Ranges, EveryStatementOfTheCorpusHasOneAroundItsPlace) {
  for (const std::string& text : sample_files("corpus")) {
    const Compiled compiled(text);
    for (const ir::Kernel& kernel : compiled.result.module.kernels) {
      ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
        const Position place{stmt.location.line, stmt.location.column};
        EXPECT_TRUE(stmt.location.range.begin <= place && place < stmt.location.range.end)
            << kernel.name << ":" << place.line;
      });
    }
  }
}

/// The line of the only fix, with that applied; empty if there is none.
std::string fixed(const std::string& statements) {
  const Compiled compiled(kernel_with(statements));
  const auto error =
      std::ranges::find(compiled.result.findings, Severity::Error, &Finding::severity);
  if (error == compiled.result.findings.end()) return "no error";
  if (error->fixes.empty()) return "";
  const TextEdit& edit = error->fixes[0].edits.at(0);
  std::string line(compiled.sources[edit.file].line(edit.range.begin.line));
  return line.replace(edit.range.begin.column - 1, edit.range.end.column - edit.range.begin.column,
                      edit.replacement);
}

TEST(Fixes, ADefiniteReplacementIsAnEdit) {
  EXPECT_EQ(fixed("a = TWICE(width)  // twice\nb = a;"), "a = TWICE(width);  // twice");
  EXPECT_EQ(fixed("helper(width);"), "call helper(width);");
  EXPECT_EQ(fixed("tma.store x => x;"), "tma.copy x => x;");
  for (const std::string slip : {"widht", "widh", "wiidth", "Width"})
    EXPECT_EQ(fixed("a = " + slip + ";"), "a = width;");
}

TEST(Fixes, AGuessIsNone) {
  EXPECT_THAT(fixed("a = y;"), IsEmpty());
  EXPECT_THAT(fixed("widths = 1; a = widthz;"), IsEmpty());
  EXPECT_THAT(fixed("a = SLIP;"), IsEmpty());
}

}  // namespace
}  // namespace croq::frontend
