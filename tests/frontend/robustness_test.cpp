#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "frontend/lex/token.h"
#include "ir/validate.h"
#include "tests/frontend/compiled.h"
#include "tests/frontend/samples.h"

namespace croq::frontend {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::IsEmpty;

std::string repeat(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Robustness, DeepNestingIsAnErrorAndNoOverflow) {
  constexpr int kDepth = 20000;
  for (const std::string& body :
       {"x = " + repeat("(", kDepth) + "1" + repeat(")", kDepth) + ";",
        "x = 1" + repeat(" + n", kDepth) + ";", "x = " + repeat("!", kDepth) + "n;",
        repeat("if (n) ", kDepth) + ";", repeat("if (n) {", kDepth) + repeat("}", kDepth),
        "parallel by 1" + repeat(", by 1", kDepth) + ";"}) {
    EXPECT_THAT(Compiled("__co__ void k(int n) {" + body + "}").problems(),
                Contains(EndsWith("too-complex")));
  }
}

TEST(Robustness, DefinitionsThatDoubleStayCheap) {
  std::string body = "v0 = n; z0 : [n]; t0 = x.subspan(n);";
  for (int nth = 1; nth < 100; ++nth) {
    const std::string now = std::to_string(nth);
    const std::string before = std::to_string(nth - 1);
    body += "v" + now + " = v" + before + " * v" + before + "; z" + now + " : z" + before + " * z" +
            before + "(0); t" + now + " = t" + before + ".subspan(v" + now + ").at(n);";
  }
  EXPECT_THAT(Compiled("__co__ void k(f32 [N] &x, int n) {" + body +
                       "parallel t by 4 t99.at(v99) = 1.0f; }")
                  .problems(),
              IsEmpty());
}

/// Replaces a token by another of its kind from the same file, or drops or repeats a line.
std::string mutate(std::string text, std::mt19937& random) {
  const Tokens tokens = lex(text, {});
  if (tokens.empty()) return text;
  const Token victim = tokens[random() % tokens.size()];
  if (random() % 4 == 0) {
    const size_t begin = text.rfind('\n', victim.offset) + 1;
    const std::string line = text.substr(begin, text.find('\n', begin) - begin) + "\n";
    if (random() % 2 == 0) return text.erase(begin, line.size());
    return text.insert(text.rfind('\n', tokens[random() % tokens.size()].offset) + 1, line);
  }
  Token donor = victim;
  do {
    donor = tokens[random() % tokens.size()];
  } while (donor.kind != victim.kind);
  return text.replace(victim.offset, victim.text.size(), std::string(donor.text));
}

// CROQ_MUTANTS sets how many mutants of each file are tried.
TEST(Robustness, AMutatedKernelIsRejectedOrLowersToValidIr) {
  const char* wanted = std::getenv("CROQ_MUTANTS");
  const int mutants = wanted != nullptr ? std::atoi(wanted) : 6;
  std::mt19937 random(1);
  int valid = 0;
  for (const char* folder : {"corpus", "tests/files/language"}) {
    for (const std::string& original : sample_files(folder)) {
      for (int nth = 0; nth < mutants; ++nth) {
        const std::string text = nth == 0 ? original : mutate(original, random);
        const Compiled compiled(text);
        for (const ir::Kernel& kernel : compiled.result.module.kernels) {
          valid += kernel.valid ? 1 : 0;
          EXPECT_TRUE(kernel.valid || has_errors(compiled.result.findings)) << text;
          if (kernel.valid) {
            EXPECT_THAT(ir::validate(kernel), IsEmpty()) << text;
          }
        }
      }
    }
  }
  EXPECT_GT(valid, 100);
}

}  // namespace
}  // namespace croq::frontend
