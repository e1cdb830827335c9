#include "verifier/logic/solver.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "verifier/logic/ladders.h"
#include "verifier/logic/minima.h"
#include "verifier/logic/shortcuts.h"
#include "verifier/logic/summation.h"
#include "verifier/logic/z3_problem.h"
#include "verifier/proof/invert.h"

namespace croq::verifier {
namespace {

class SolverTest : public testing::Test {
 protected:
  Term dimension(const char* name) { return terms_.symbol(name, Sort::Shape, {1, INT32_MAX}); }
  Term index(const char* name) { return terms_.symbol(name, Sort::Iteration, {0, INT32_MAX}); }

  Terms terms_;
  Solver solver_{{}};
  Oracle oracle_{solver_, terms_.truth(true)};
};

TEST_F(SolverTest, ProvesThatATileNumberSplitsIntoRowAndColumn) {
  const Term down = dimension("down");
  const Term across = dimension("across");
  const Term a = index("a");
  const Term b = index("b");
  EXPECT_TRUE(oracle_.refutes(a < down * across && a / across >= down, "test"));
  EXPECT_TRUE(oracle_.refutes(
      !equal(a, b) && equal(a / across, b / across) && equal(a % across, b % across), "test"));
}

TEST_F(SolverTest, ProvesThatFlooredChunksFitAndFindsThatTheyLeaveARest) {
  const Term size = dimension("size");
  const Term parts = (size + 63) / 64;
  const Term part = index("part");
  EXPECT_TRUE(oracle_.refutes(part < parts && (part + 1) * (size / parts) > size, "test"));
  const auto smallest = oracle_.cheapest(!equal(size % parts, 0), {size});
  ASSERT_TRUE(smallest);
  EXPECT_TRUE(smallest->at(size) == 65);
}

TEST_F(SolverTest, RefutesOverTheRealsOnlyWhatIsFalseOfTheIntegers) {
  const Term total = dimension("rows") * dimension("columns");
  const Term share = dimension("share");
  const Term block = index("block");
  const Term last = (total - 1) / share;
  Relaxer relaxer(kDefaultCheckBudget, {});
  EXPECT_EQ(relaxer.attempt(block <= last, block * share >= total), Relaxer::Result::Refuted);
  EXPECT_EQ(relaxer.attempt(block <= last, block * share >= total - 1), Relaxer::Result::Open);
}

TEST_F(SolverTest, KnowsThatOneShareOfTheStepsHasTheLastOfATile) {
  const Term steps = dimension("steps");
  const Term share = dimension("share");
  const Term tile = index("tile");
  const Term block = (tile * steps + steps - 1) / share;
  const Term first_tile = block * share / steps;
  Ladders ladders(kDefaultCheckBudget, {});
  EXPECT_TRUE(ladders.refute(terms_.truth(true), first_tile > tile));
  EXPECT_FALSE(ladders.refute(terms_.truth(true), first_tile >= tile));
}

TEST_F(SolverTest, ASolutionAtATrialShapeSatisfiesTheWholeFormula) {
  const Term size = dimension("size");
  const Term at = index("at");
  const Term formula = size * size * size > 1000 && equal(at / size, 3) && at % size > 5;
  const auto values = solve_at_some_shape(formula, [&](Term rest) -> std::optional<Valuation> {
    EXPECT_FALSE(rest.mentions(size));
    if (!oracle_.finds(rest, "test")) return std::nullopt;
    return oracle_.solve(rest, "test").values;
  });
  ASSERT_TRUE(values);
  EXPECT_TRUE(evaluate(formula, *values) == 1);
}

TEST_F(SolverTest, UsesTheSizeOfATensorToBoundAFlatIndex) {
  const Term rows = dimension("rows");
  const Term columns = dimension("columns");
  const Term row = index("row");
  const Term column = index("column");
  const Term overflows = row < rows && column < columns && row * columns + column > INT32_MAX;
  EXPECT_TRUE(oracle_.finds(overflows, "test"));
  EXPECT_TRUE(Oracle(solver_, rows * columns <= INT32_MAX).refutes(overflows, "test"));
}

TEST_F(SolverTest, UsesTheSizeOfATensorToBoundItsTiles) {
  const Term rows = dimension("rows");
  const Term columns = dimension("columns");
  const Term tiles = (rows + 63) / 64 * ((columns + 15) / 16);
  const Oracle sized(solver_, rows * columns <= 1 << 20);
  const Solution& found = sized.solve(tiles > 1 << 16, "test");
  EXPECT_EQ(found.answer, Answer::Impossible);
  EXPECT_FALSE(found.was_hard);
  EXPECT_TRUE(sized.finds(tiles >= 1 << 16, "test"));
}

TEST_F(SolverTest, SettlesAMinimumOnlyUnderTheGuardThatDecidesIt) {
  const Term tiles = dimension("tiles");
  const Term steps = dimension("steps");
  const Term turn = index("turn");
  const Term done = min(turn, (tiles + 2) / 3) * steps;
  const Term guard = turn * 3 < tiles;
  const auto settled = [&](Term formula) {
    return settle_minima(formula, [&](Term other) { return oracle_.refutes(other, "test"); });
  };
  EXPECT_EQ(settled(guard && done > 7), guard && turn * steps > 7);
  EXPECT_EQ(settled(guard || done > 7), guard || (tiles + 2) / 3 * steps > 7);
  EXPECT_EQ(settled((guard && steps > 9) || done > 7), (guard && steps > 9) || done > 7);
}

TEST_F(SolverTest, KnowsThatASumWithoutClosedFormAscends) {
  const Term tile = index("tile");
  const Term steps = tile % 3 + tile / 5;
  const Term a = index("a");
  const Term b = index("b");
  const Term step = index("step");
  const Term first = sum_over(tile, a, steps) + step;
  EXPECT_TRUE(first->has_calls);
  EXPECT_TRUE(oracle_.refutes(
      a < b && step < Substitution(tile, a)(steps) && first >= sum_over(tile, b, steps), "test"));
}

TEST_F(SolverTest, FindsALargeThresholdExactly) {
  const Term size = dimension("size");
  const Term at = index("at");
  EXPECT_TRUE(oracle_.cheapest(at < size && at * 147 > INT32_MAX, {size})->at(size) == 14'608'734);
}

TEST_F(SolverTest, RunningOutOfBudgetDecidesNothing) {
  const Term a = index("a");
  const Term b = index("b");
  const Term impossible = equal(a * 6 + b * 10, 13 * 2) && a > 1 && b > 0;
  EXPECT_TRUE(oracle_.refutes(impossible, "test"));
  for (const SolverOptions& options :
       {SolverOptions{.check_budget = 1}, SolverOptions{.task_budget = 0}}) {
    Solver starved(options);
    EXPECT_EQ(starved.solve(terms_.truth(true), impossible, "test").answer, Answer::Undecided);
  }
}

/// Asks Z3 to seat more pigeons than there are holes, which it cannot settle in any budget.
void expect_interruption(Terms& terms, const Cancellation& cancellation) {
  constexpr int kHoles = 24;
  constexpr unsigned kBudget = 2'000'000'000;
  Z3Problem problem(Z3Problem::Numbers::Integers, kBudget, cancellation);
  std::vector<Term> seats;
  for (int pigeon = 0; pigeon <= kHoles; ++pigeon) {
    const Term seat = terms.symbol("seat", Sort::Other, {1, kHoles});
    for (const Term other : seats) problem.add(!equal(seat, other));
    seats.push_back(seat);
  }
  EXPECT_EQ(problem.check(), Answer::Undecided);
  EXPECT_LT(problem.spent(), kBudget / 8);
}

TEST_F(SolverTest, ADeadlineEndsARunningCheck) {
  expect_interruption(terms_,
                      {.deadline = Cancellation::Clock::now() + std::chrono::milliseconds(300)});
}

TEST_F(SolverTest, AStopTokenEndsARunningCheck) {
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    stop.request_stop();
  });
  expect_interruption(terms_, {.token = stop.get_token()});
}

TEST_F(SolverTest, AnswersAsUsualUntilCancelled) {
  std::stop_source stop;
  Solver solver({.cancellation = {.token = stop.get_token()}});
  const Oracle oracle(solver, terms_.truth(true));
  const Term a = index("a");
  EXPECT_TRUE(oracle.refutes(a < 3 && a > 5, "test"));
  stop.request_stop();
  EXPECT_EQ(oracle.solve(a < 4 && a > 5, "test").answer, Answer::Undecided);
  EXPECT_THROW(oracle.throw_if_cancelled(), OutOfTime);
}

TEST_F(SolverTest, InversionReadsAMixedRadixIndex) {
  const Term block = index("block");
  const Term step = terms_.symbol("step", Sort::Iteration, {0, 3});
  const Term thread = terms_.symbol("thread", Sort::Thread, {0, 255});
  const Term row = index("row");
  const Term column = terms_.symbol("column", Sort::Other, {0, 31});
  const std::vector<Equation> equations = {{block * 32 + step * 8 + thread / 32, row},
                                           {-(thread % 32) + 31, column}};
  const Term zero = terms_.literal(0);
  const Substitution guess =
      invert(equations, {{block, zero}, {step, zero}, {thread, zero}}, terms_.truth(true));
  for (const Equation& equation : equations) {
    const Term right = guess.in_range(terms_) && equal(guess(equation.pattern), equation.value);
    EXPECT_TRUE(oracle_.refutes(!right, "test"));
  }
}

}  // namespace
}  // namespace croq::verifier
