#include "frontend/symbols.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "support/text.h"
#include "tests/frontend/compiled.h"
#include "tests/frontend/samples.h"

namespace croq::frontend {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Options kIndexing{.index_symbols = true};

/// Each as `line kind name: type; the lines of its references`.
std::vector<std::string> listed(std::string_view text) {
  const Compiled compiled(text, kIndexing);
  std::vector<std::string> entries;
  for (const IndexedSymbol& symbol : compiled.result.index.symbols) {
    entries.push_back(fmt::format("{} {} {}: {};", symbol.definition.range.begin.line,
                                  name_of(symbol.kind), symbol.name, symbol.type));
    for (const Occurrence& use : symbol.references)
      entries.back() += fmt::format(" {}{}", use.range.begin.line, use.from_macro ? "m" : "");
  }
  return entries;
}

constexpr std::string_view kKernel = R"(#define TILE 32
__co__ void k(f32 [M, TILE] x, global f32 [M, TILE] y, int n) {
  parallel row by M : block {
    shared f32 [1, TILE] s[2];
    shared event full[2];
    parallel t by TILE : thread {
      line = x.subspan(1, TILE).at(row, 0);
      f = dma.copy.async line => s[0];
      wait f;
      mutable f32 sum = 0.0f;
      foreach i in [n] { sum += s[0].at(0, t); }
      y.at(row, t) = sum;
    }
  }
})";

TEST(Symbols, HaveKindsTypesAndReferences) {
  EXPECT_THAT(
      listed(kKernel),
      ElementsAre("1 macro TILE: 32; 2 2 4 6 7",
                  "2 kernel k: (f32 [M, 32] x, global f32 [M, 32] y, s32 n);",
                  "2 dimension M: s32; 2 3", "2 parameter x: f32 [M, 32]; 7",
                  "2 parameter y: global f32 [M, 32]; 12", "2 parameter n: s32; 11",
                  "3 loop index row: s32 in [M]; 7 12", "4 buffer s: shared f32 [1, 32] [2]; 8 11",
                  "5 event full: event [2];", "6 loop index t: s32 in [32]; 11 12",
                  "7 view line: f32 [1, 32]; 8", "8 future f: future of shared f32 [1, 32]; 9",
                  "10 variable sum: mutable f32; 11 12", "11 loop index i: s32 in [n];"));
  EXPECT_THAT(Compiled(kKernel).result.index.symbols, IsEmpty());
}

TEST(Symbols, AreFoundByPosition) {
  const Compiled compiled(kKernel, kIndexing);
  const SymbolIndex& index = compiled.result.index;
  const auto name_at = [&](Position position) {
    const IndexedSymbol* symbol = index.symbol_at(FileId(0), position);
    return symbol != nullptr ? symbol->name : "";
  };
  EXPECT_EQ(name_at({12, 12}), "row");
  EXPECT_EQ(name_at({12, 15}), "row");
  EXPECT_EQ(name_at({6, 20}), "TILE");
  EXPECT_EQ(name_at({12, 10}), "");
  EXPECT_EQ(index[index.symbol_at(FileId(0), {12, 12})->kernel].name, "k");
  const auto visible = [&](Position position) {
    std::vector<std::string> names;
    for (const IndexedSymbol* symbol : index.visible_at(FileId(0), position))
      names.push_back(symbol->name);
    return joined(names, " ");
  };
  EXPECT_EQ(visible({5, 1}), "M TILE n row s x y");
  EXPECT_EQ(visible({11, 26}), "M TILE f full i line n row s sum t x y");
  EXPECT_EQ(visible({12, 1}), "M TILE f full line n row s sum t x y");
  EXPECT_EQ(visible({15, 2}), "TILE");
}

TEST(Symbols, AStatementSeesOnlyTheNamesBeforeIt) {
  EXPECT_THAT(listed("__co__ void k() {\nint a = 1;\nif (a) {\nint b =\na, a =\na +\nb, c "
                     "=\na;\n}\nd = a;\n}"),
              ElementsAre("1 kernel k: ();", "2 variable a: s32; 3 5 6 10", "4 variable b: s32; 7",
                          "5 variable a: s32; 8", "7 variable c: s32;", "10 variable d: s32;"));
}

TEST(Symbols, MacrosAreFollowedThroughDirectives) {
  EXPECT_THAT(
      listed("#define B(v) (A + v + n)\n#ifndef A\n#define A 1\n#endif\n"
             "__co__ void k(int n) { v = B(n); }\n#undef A\n#define A 2\nint i = A, B;"),
      ElementsAre("1 macro B: (v) (A + v + n); 5", "3 macro A: 1; 1 2 6", "7 macro A: 2; 8",
                  "5 kernel k: (s32 n);", "5 parameter n: s32; 5m 5", "5 variable v: s32;"));
}

TEST(Symbols, OutliveMistakes) {
  EXPECT_THAT(
      listed("__co__ void k(f32 [8] &x) {\nparallel t by 8 + {\nshared f32 [8] s;\n"
             "v = x.at(t;\ns.at(gone) = v;\nforeach i in [gone] { x.at(i) = v; }\n"),
      ElementsAre("1 kernel k: (f32 [8] x);", "1 parameter x: f32 [8]; 4 6", "2 loop index t: ; 4",
                  "3 buffer s: shared f32 [8]; 5", "4 variable v: ; 5 6", "6 loop index i: ; 6"));
}

TEST(Symbols, AreNamedInContracts) {
  EXPECT_THAT(
      listed("#define A 2\n"
             "//@ requires sorted(k) && max > A\n"
             "//@ ensures k[0] == max(k < N: k)\n"
             "__co__ void f(s32 [N] &k, int max) {}"),
      ElementsAre("1 macro A: 2; 2", "4 kernel f: (s32 [N] k, s32 max);", "4 dimension N: s32; 3",
                  "4 parameter k: s32 [N]; 2 3", "4 parameter max: s32; 2", "3 index k: ; 3"));
}

/// The text with each symbol under a name of its own.
std::string renamed(const Compiled& compiled) {
  const auto& symbols = compiled.result.index.symbols;
  std::map<Position, std::string, std::greater<>> suffixes;
  for (size_t nth = 0; nth < symbols.size(); ++nth) {
    std::vector<Occurrence> places = symbols[nth].references;
    places.push_back(symbols[nth].definition);
    if (std::ranges::any_of(places, &Occurrence::from_macro)) continue;
    for (const Occurrence& place : places) suffixes[place.range.end] = fmt::format("_{}", nth);
  }
  const SourceFile& file = compiled.sources[FileId(0)];
  std::string text = file.text();
  for (const auto& [end, suffix] : suffixes)
    text.insert(file.line(end.line).data() - file.text().data() + end.column - 1, suffix);
  return text;
}

/// What the statements and expressions of the IR are, whatever they are called.
std::vector<size_t> outline_of(const Compiled& compiled) {
  std::vector<size_t> outline;
  for (const ir::Kernel& kernel : compiled.result.module.kernels) {
    for (const ir::Stmt& stmt : kernel.stmts) outline.push_back(stmt.op.index());
    for (const ir::Expr& expr : kernel.exprs) {
      outline.push_back(static_cast<size_t>(expr.op));
      if (expr.variable) outline.push_back(expr.variable.index());
    }
    for (const ir::View& view : kernel.views) outline.push_back(view.buffer.index());
  }
  return outline;
}

// A reference that is missed, or given to the wrong symbol, would break or change the kernel.
TEST(Symbols, RenamingThemAllLeavesEachKernelAsItWas) {
  for (const char* folder : {"corpus", "tests/files/proofs", "tests/files/faults"}) {
    for (const std::string& text : sample_files(folder)) {
      const Compiled before(text, kIndexing);
      const std::string changed = renamed(before);
      ASSERT_NE(changed, text);
      const Compiled after(changed);
      EXPECT_EQ(after.problems(), before.problems()) << changed;
      EXPECT_TRUE(outline_of(after) == outline_of(before)) << changed;
    }
  }
}

}  // namespace
}  // namespace croq::frontend
