#include "verifier/logic/term.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ir/arithmetic.h"
#include "verifier/logic/ladders.h"
#include "verifier/logic/minima.h"
#include "verifier/logic/rewrite.h"
#include "verifier/logic/solver.h"
#include "verifier/logic/summation.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

/// A term, and its value worked out with plain integers.
struct Sample {
  Term term;
  Wide value;
};

/// Random terms over a few symbols that have been given values.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {
    for (const Range range : {Range{0, 7}, Range{0, 255}, Range{1, 40}, Range{-20, 20}}) {
      symbols.push_back(terms.symbol("s" + std::to_string(symbols.size()), Sort::Other, range));
      values[symbols.back()] = between(range.low, range.high);
    }
  }

  Wide between(Wide low, Wide high) {
    return low + random_() % static_cast<uint64_t>(high - low + 1);
  }

  Sample integer(int depth) {
    if (depth == 0) {
      const Term symbol = symbols[between(0, 3)];
      return between(0, 3) == 0 ? literal() : Sample{symbol, values.at(symbol)};
    }
    const auto [a, x] = integer(depth - 1);
    const auto [b, y] = between(0, 1) == 0 ? literal() : integer(between(0, depth - 1));
    const Wide divisor = std::max<Wide>(y, 1);
    switch (between(0, 7)) {
      case 0: return {a + b, x + y};
      case 1: return {a - b, x - y};
      case 2: return {a * b, x * y};
      case 3: return {a / b, floor_div(x, divisor)};
      case 4: return {a % b, floor_mod(x, divisor)};
      case 5: return {min(a, b), std::min(x, y)};
      case 6: return {max(a, b), std::max(x, y)};
      default: break;
    }
    const auto [condition, holds] = formula(depth - 1);
    return {choose(condition, a, b), holds != 0 ? x : y};
  }

  Sample formula(int depth) {
    if (depth > 0 && between(0, 2) == 0) {
      const auto [a, x] = formula(depth - 1);
      const auto [b, y] = formula(depth - 1);
      return between(0, 1) == 0 ? Sample{a && !b, x & (1 - y)} : Sample{a || b, x | y};
    }
    const auto [a, x] = integer(depth);
    const auto [b, y] = integer(between(0, depth));
    if (between(0, 2) == 0) return {equal(a, b), x == y};
    return between(0, 1) == 0 ? Sample{a < b, x < y} : Sample{a >= b, x >= y};
  }

  Terms terms;
  std::vector<Term> symbols;
  Valuation values;

 private:
  Sample literal() {
    constexpr std::array kCommon = {0, 1, 2, 3, 4, 6, 8, 16, 32, 64, 128, -1, -4};
    const Wide value = kCommon[between(0, kCommon.size() - 1)];
    return {terms.literal(value), value};
  }

  std::mt19937_64 random_;
};

TEST(Term, NormalFormKeepsTheValueAndTheRangeHoldsIt) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Generator generator(seed);
    try {
      const auto [term, value] = seed % 3 == 0 ? generator.formula(3) : generator.integer(4);
      ASSERT_TRUE(evaluate(term, generator.values) == value) << seed << ": " << to_string(term);
      ASSERT_TRUE((Range{value, value}.within(term->range))) << seed << ": " << to_string(term);
    } catch (const TooComplex&) {
      continue;
    }
  }
}

TEST(Term, SubstitutingValuesFoldsToTheValue) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Generator generator(seed);
    const auto [term, value] = generator.integer(2);
    Substitution all;
    for (const auto& [symbol, given] : generator.values)
      all.bind(symbol, generator.terms.literal(given));
    ASSERT_TRUE(all(term).is_literal(value)) << seed << ": " << to_string(term);
  }
}

TEST(Term, TileArithmeticFoldsWithoutASolver) {
  Terms terms;
  const Term tiles = terms.symbol("tiles", Sort::Shape, {1, 256});
  const Term block = terms.symbol("block", Sort::Block, {0, 255});
  const Term thread = terms.symbol("thread", Sort::Thread, {0, 127});
  EXPECT_EQ((tiles * 64 + 63) / 64, tiles);
  EXPECT_TRUE((tiles * 64 / tiles).is_literal(64));
  EXPECT_EQ((block * 128 + thread) / 128, block);
  EXPECT_EQ((block * 128 + thread) % 32, thread % 32);
  EXPECT_TRUE((thread % 32 < 33).is_true());
  EXPECT_TRUE((thread < block && block <= thread).is_false());
}

TEST(Term, PrintsInTheSyntaxOfTheLanguage) {
  Terms terms;
  const Term m = terms.symbol("M", Sort::Shape, {1, 1 << 20});
  const Term n = terms.symbol("N", Sort::Shape, {1, 1 << 20});
  EXPECT_EQ(to_string(equal(m % 64, 0)), "M % 64 == 0");
  EXPECT_EQ(to_string(equal(m, n)), "M == N");
  EXPECT_EQ(to_string(m * 4 <= 1000), "M <= 250");
  EXPECT_EQ(to_string(m >= 16), "M >= 16");
  EXPECT_EQ(to_string(m < n), "M < N");
  EXPECT_EQ(to_string((m + 127) / 128 <= n), "N >= cdiv(M, 128)");
}

TEST(Term, OperationsAgreeWithTheIr) {
  using ir::Op;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    Generator generator(seed);
    const Sample left = generator.integer(1);
    const Sample right = generator.integer(0);
    const Term a = left.term;
    const Term b = right.term;
    const auto expect = [&](Op op, Term term) {
      const auto wanted = ir::apply_integer(op, ir::Type::S32, left.value, right.value);
      if (term.empty() || wanted.overflowed || wanted.divided_by_zero) return;
      EXPECT_TRUE(evaluate(term, generator.values) == wanted.value) << to_string(term);
    };
    expect(Op::Div, truncating_div(a, b));
    expect(Op::Rem, truncating_rem(a, b));
    for (const Op op : {Op::BitAnd, Op::BitOr, Op::BitXor}) expect(op, bitwise(op, a, b));
    for (const Op op : {Op::ShiftLeft, Op::ShiftRight}) expect(op, shift(op, a, b, 32));
  }
}

TEST(Summation, ClosedFormsEqualTheSum) {
  int closed = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    Generator generator(seed);
    const Term index = generator.symbols[0];
    const Term offset = generator.symbols[3];
    const auto guard = [&] {
      const Term line = index * generator.between(-3, 3) + offset;
      const Term turn = equal((index + offset) % generator.between(2, 4), generator.between(0, 3));
      const std::array guards = {line <= 2, line > 0, equal(line, 1), turn,
                                 index * generator.symbols[2] < 50};
      const Term chosen = guards[generator.between(0, guards.size() - 1)];
      return generator.between(0, 3) == 0 ? !chosen : chosen;
    };
    const Term first = guard();
    const Term summand = choose(first && guard(), generator.symbols[2], indicator(guard()));
    const Wide count = generator.between(0, 8);
    const Term sum = sum_over(index, generator.terms.literal(count), summand);
    if (sum.empty() || sum->has_calls) continue;
    ++closed;
    Wide expected = 0;
    for (Wide at = 0; at < count; ++at) {
      generator.values[index] = at;
      expected += *evaluate(summand, generator.values);
    }
    ASSERT_TRUE(evaluate(sum, generator.values) == expected) << seed << ": " << to_string(summand);
  }
  EXPECT_GT(closed, 700);
}

TEST(Solver, SettlingMinimaKeepsAFormulasValue) {
  int changed = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Generator generator(seed);
    Solver solver({});
    const auto is_impossible = [&](Term formula) {
      return Oracle(solver, generator.terms.truth(true)).refutes(formula, "test");
    };
    for (int query = 0; query < 20; ++query) {
      const Term a = generator.integer(1).term;
      const Term b = generator.integer(1).term;
      const Term guard = a + generator.between(-2, 2) < b;
      const Term claim = min(a, b) * generator.symbols[2] > generator.integer(1).term;
      const Term formula = query % 2 == 0 ? guard && claim : guard || claim;
      const Term settled = settle_minima(formula, is_impossible);
      changed += settled != formula ? 1 : 0;
      for (int point = 0; point < 50; ++point) {
        Valuation values;
        for (const Term symbol : generator.symbols)
          values[symbol] = generator.between(symbol->range.low, symbol->range.high);
        ASSERT_TRUE(evaluate(settled, values) == evaluate(formula, values)) << to_string(formula);
      }
    }
  }
  EXPECT_GT(changed, 10);
}

// Each formula compares sums of multiples and quotients that are close, so a lemma that is off by
// one would refute some.
TEST(Solver, LaddersNeverRefuteWhatHasAModel) {
  int refuted = 0;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    Generator generator(seed);
    Terms& terms = generator.terms;
    const Term steps = terms.symbol("steps", Sort::Shape, {1, 9});
    const Term share = terms.symbol("share", Sort::Shape, {1, 9});
    const Term block = generator.symbols[0];
    const Term tile = generator.symbols[3];
    const std::vector<Term> parts{block * share,
                                  tile * steps,
                                  block * share / steps * steps,
                                  tile * steps / share * share,
                                  block * share % steps + tile * steps,
                                  block * 8 + generator.symbols[1] % 8,
                                  tile * 8,
                                  generator.symbols[2]};
    const auto any_sum = [&] {
      return parts[generator.between(0, parts.size() - 1)] + generator.between(-1, 1) +
             (generator.between(0, 1) == 0 ? steps : share) * generator.between(-1, 1);
    };
    Ladders ladders(kDefaultCheckBudget, {});
    for (int query = 0; query < 40; ++query) {
      Valuation values = generator.values;
      for (const Term size : {steps, share}) values[size] = generator.between(1, 4);
      for (const Term index : {block, tile}) values[index] = generator.between(0, 3);
      Term holds = terms.truth(true);
      Term last;
      for (int nth = 0; nth < 12; ++nth) {
        const Term first = any_sum();
        const Term gap = first - any_sum();
        if (!last.empty()) holds = holds && last;
        last = generator.between(0, 3) == 0 ? equal(gap, 0) : gap <= 0;
        if (evaluate(last, values) == 0) last = !last;
      }
      ASSERT_FALSE(ladders.refute(terms.truth(true), holds && last)) << to_string(holds && last);
      refuted += ladders.refute(terms.truth(true), holds && !last) ? 1 : 0;
    }
  }
  EXPECT_GT(refuted, 50);
}

TEST(Solver, NeverRefutesWhatHasAModelAndItsModelsAreExact) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Generator generator(seed);
    Solver solver({});
    for (int query = 0; query < 15; ++query) {
      const auto [formula, holds] = generator.formula(2);
      const Term satisfiable = holds != 0 ? formula : !formula;
      const Solution& solution = solver.solve(generator.terms.truth(true), satisfiable, "test");
      ASSERT_NE(solution.answer, Answer::Impossible) << to_string(satisfiable);
      if (solution.answer != Answer::Possible) continue;
      ASSERT_TRUE(evaluate(satisfiable, solution.values) == 1) << to_string(satisfiable);
    }
  }
}

}  // namespace
}  // namespace croq::verifier
