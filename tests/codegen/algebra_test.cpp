#include "codegen/analysis/algebra.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "codegen/plan/plan.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"

namespace croq::codegen {
namespace {

constexpr int kVariables = 3;
constexpr int kPoints = 8;

/// A term, and the values that plain arithmetic gives it at each of some points.
struct Sample {
  Term term;
  std::array<int64_t, kPoints> values{};
};

class AlgebraTest : public ::testing::Test {
 protected:
  AlgebraTest() {
    for (int nth = 0; nth < kVariables; ++nth) {
      const int64_t step = int64_t{1} << nth;
      Sample& sample =
          leaves_.emplace_back(algebra_.term(algebra_.fresh("v", {0, 40 * step}, step)));
      for (int64_t& value : sample.values) value = below(41) * step;
      sample.values.back() = 40 * step;
    }
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  template <typename Operation>
  static Sample combined(const Sample& left, const Sample& right, Operation operation) {
    Sample result{operation(left.term, right.term)};
    for (int point = 0; point < kPoints; ++point) {
      result.values[point] = operation(left.values[point], right.values[point]);
    }
    return result;
  }

  static Sample constant(int64_t value) {
    Sample sample{value};
    sample.values.fill(value);
    return sample;
  }

  Sample random_sample(int depth) {
    using std::max;
    using std::min;
    if (depth == 0) return below(3) == 0 ? constant(below(40) - 8) : leaves_[below(kVariables)];
    const Sample left = random_sample(depth - 1);
    const Sample right = random_sample(static_cast<int>(below(depth)));
    const bool divisible = std::ranges::min(left.values) >= 0;
    const Sample divisor = constant(below(2) == 0 ? 1 << below(6) : 1 + below(24));
    switch (below(divisible ? 8 : 6)) {
      case 0: return combined(left, right, [](const auto& a, const auto& b) { return a + b; });
      case 1: return combined(left, right, [](const auto& a, const auto& b) { return a - b; });
      case 2:
        return combined(left, depth == 1 ? right : divisor,
                        [](const auto& a, const auto& b) { return a * b; });
      case 3: return combined(left, right, [](const auto& a, const auto& b) { return min(a, b); });
      case 4: return combined(left, right, [](const auto& a, const auto& b) { return max(a, b); });
      case 5: return combined(left, right, [](const auto& a, const auto& b) { return a ^ b; });
      case 6: return combined(left, divisor, [](const auto& a, const auto& b) { return a / b; });
      default: return combined(left, divisor, [](const auto& a, const auto& b) { return a % b; });
    }
  }

  int64_t evaluate(ir::ExprId id, int point) {
    return *ir::evaluate_integer(kernel_, id, [&](const ir::Expr& leaf) {
      return leaves_[leaf.variable.index()].values[point];
    });
  }

  ir::Kernel kernel_;
  Algebra algebra_{kernel_};
  std::vector<Sample> leaves_;
  std::minstd_rand random_{7};
};

TEST_F(AlgebraTest, SimplifiesWithoutChangingValuesAndStatesTrueFacts) {
  for (int trial = 0; trial < 3000; ++trial) {
    const Sample sample = random_sample(4);
    const Sample other = random_sample(1);
    const ir::ExprId value = algebra_.expr(sample.term);
    const ir::ExprId less = algebra_.expr(algebra_.less(sample.term, other.term));
    for (int point = 0; point < kPoints; ++point) {
      const int64_t expected = sample.values[point];
      ASSERT_EQ(evaluate(value, point), expected) << trial;
      ASSERT_GE(expected, sample.term.range().low) << trial;
      ASSERT_LE(expected, sample.term.range().high) << trial;
      ASSERT_EQ(expected % sample.term.alignment(), 0) << trial;
      ASSERT_EQ(evaluate(less, point) != 0, expected < other.values[point]) << trial;
    }
  }
}

TEST_F(AlgebraTest, TakesAFlatIndexApartAgain) {
  const Term row = leaves_[1].term;
  const Term column = leaves_[0].term;
  EXPECT_EQ((row * 48 + column) / 48, row);
  EXPECT_EQ((row * 48 + column) % 48, column);
  EXPECT_TRUE(algebra_.less(row + column, row + 41).always());
  EXPECT_TRUE(algebra_.multiple_of(row * 16 + 4, 16).refuted);
}

TEST(FragmentLayoutTest, TheStandardOneIsTheIrs) {
  const FragmentLayout layout{.rows = 128, .columns = 24, .warps = 4, .groups = 3};
  for (int thread = 0; thread < ir::kWarpgroupSize; ++thread) {
    std::set<int64_t> slots;
    for (int row = 0; row < layout.rows_per_thread(); ++row) {
      EXPECT_EQ(layout.row(thread, row), ir::nth_row(thread, row, 4));
      for (int column = 0; column < ir::columns_per_thread(24); ++column) {
        EXPECT_EQ(layout.column(thread, column), ir::nth_column(thread, column));
        slots.insert(*layout.slot(row, column).constant());
      }
    }
    EXPECT_EQ(slots.size(), layout.slots());
    EXPECT_EQ(*slots.rbegin(), layout.slots() - 1);
  }
}

TEST(SharedLayoutTest, PanelsAreSwizzledAsTheHardwareDoes) {
  constexpr int kRows = 16;
  constexpr int kColumns = 128;
  for (const int width : {16, 32, 64, 128}) {
    const Tile tile{.type = ir::Type::F16,
                    .layout = {kColumns, kRows, width},
                    .axes = {{.size = kRows, .stride = kColumns}, {.size = kColumns, .stride = 1}},
                    .visible = {0, 1}};
    for (int row = 0; row < kRows; ++row) {
      for (int byte = 0; byte < 2 * kColumns; byte += 2) {
        const int plain = (byte / width * kRows + row) * width + byte % width;
        ASSERT_EQ(tile.physical({row, byte / 2}) * 2, plain ^ (plain >> 3 & (width - 16)));
      }
    }
  }
}

}  // namespace
}  // namespace croq::codegen
