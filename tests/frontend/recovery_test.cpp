#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "frontend/lex/token.h"
#include "support/text.h"
#include "tests/frontend/compiled.h"
#include "tests/frontend/samples.h"

namespace croq::frontend {
namespace {

using testing::ElementsAre;

TEST(Recovery, AKernelWithASyntaxErrorIsCheckedButNeverValid) {
  const Compiled compiled("__co__ void k(f32 [8] &x) {\n  n = 1\n  print!(n);\n  m = gone;\n}");
  EXPECT_THAT(compiled.problems(), ElementsAre("2:syntax-error", "4:unknown-name"));
  EXPECT_FALSE(compiled.result.module.kernels.at(0).valid);
  EXPECT_EQ(compiled.result.printed, "");
}

TEST(Recovery, WantingAnIndexChangesNoFinding) {
  const char* text = "__co__ void k() {\n  foreach i in [gone] {\n    a = also_gone;\n  }\n}";
  EXPECT_THAT(Compiled(text).problems(), ElementsAre("2:unknown-name"));
  EXPECT_THAT(Compiled(text, {.index_symbols = true}).problems(), ElementsAre("2:unknown-name"));
}

struct Mutant {
  std::string text;
  uint32_t line = 0;
};

/// Deletes one token of a kernel, or inserts one.
Mutant slip(const std::string& text, std::mt19937& random) {
  constexpr std::array kStrays = {"(", ")", "[", "]", "{",  "}",  ",",   ";",  ".", "=",
                                  "+", ":", "<", "7", "in", "if", "f32", "=>", "@", "stray"};
  Tokens tokens = lex(text, {});
  tokens.erase(tokens.begin(), std::ranges::find(tokens, "__co__", &Token::text) + 1);
  const Token& victim = tokens[random() % tokens.size()];
  std::string changed = text;
  if (random() % 2 == 0) {
    changed.replace(victim.offset, victim.text.size(), " ");
  } else {
    changed.insert(victim.offset, std::string(" ") + kStrays[random() % kStrays.size()] + " ");
  }
  return {changed, victim.location.line};
}

// Recovery guesses, so a few slips echo. CROQ_MUTANTS sets how many of each file are tried.
TEST(Recovery, OneSlipSeldomGivesTwoFindings) {
  const char* wanted = std::getenv("CROQ_MUTANTS");
  const int mutants = wanted != nullptr ? std::atoi(wanted) : 8;
  std::mt19937 random(1);
  int syntax_errors = 0;
  std::vector<std::string> cascades;
  for (const std::string& original : sample_files("corpus")) {
    if (!Compiled(original).problems().empty()) continue;
    for (int nth = 0; nth < mutants; ++nth) {
      const Mutant mutant = slip(original, random);
      const Compiled compiled(mutant.text, {.index_symbols = nth % 2 == 0});
      const std::vector<std::string> problems = compiled.problems();
      if (std::ranges::count(compiled.result.findings, "syntax-error",
                             [](const Finding& finding) { return finding.code->name; }) == 0) {
        continue;
      }
      ++syntax_errors;
      EXPECT_FALSE(std::ranges::all_of(compiled.result.module.kernels, &ir::Kernel::valid));
      if (problems.size() == 1) continue;
      cascades.push_back(std::to_string(mutant.line) + " | " +
                         std::string(trim(compiled.sources[FileId(0)].line(mutant.line))) + " | " +
                         joined(problems, " "));
    }
  }
  EXPECT_GT(syntax_errors, 100);
  EXPECT_LE(cascades.size() * 100, syntax_errors) << joined(cascades, "\n");
}

}  // namespace
}  // namespace croq::frontend
