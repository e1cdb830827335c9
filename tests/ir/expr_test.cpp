#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "ir/arithmetic.h"
#include "ir/builder.h"
#include "ir/fragment_layout.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/validate.h"

namespace croq::ir {
namespace {

TEST(Arithmetic, DividesTowardZero) {
  EXPECT_EQ(apply_integer(Op::Div, Type::S32, -7, 2).value, -3);
  EXPECT_EQ(apply_integer(Op::Rem, Type::S32, -7, 2).value, -1);
  EXPECT_EQ(apply_integer(Op::CeilDiv, Type::S32, INT32_MAX, 128).value, 1 << 24);
  EXPECT_TRUE(apply_integer(Op::Rem, Type::S32, 1, 0).divided_by_zero);
}

TEST(Arithmetic, OnlySigned32BitResultsOverflow) {
  EXPECT_TRUE(apply_integer(Op::Mul, Type::S32, 65536, 32768).overflowed);
  EXPECT_TRUE(apply_integer(Op::Div, Type::S32, INT32_MIN, -1).overflowed);
  EXPECT_FALSE(apply_integer(Op::Sub, Type::U32, 0, 1).overflowed);
  EXPECT_EQ(apply_integer(Op::Sub, Type::U32, 0, 1).value, UINT32_MAX);
  EXPECT_EQ(apply_integer(Op::Div, Type::S64, INT64_MIN, -1).value, INT64_MIN);
}

TEST(Arithmetic, ClampsShiftsAndComparesUnsigned64BitValues) {
  EXPECT_EQ(apply_integer(Op::ShiftLeft, Type::U32, 1, 40).value, 0);
  EXPECT_EQ(apply_integer(Op::ShiftRight, Type::S32, -8, -1).value, -1);
  EXPECT_EQ(apply_integer(Op::Less, Type::U64, 1, -1).value, 1);
  EXPECT_EQ(wrap(Type::S4, 9), -7);
}

class Expressions : public testing::Test {
 protected:
  ExprId named(const char* name) {
    kernel.dimensions.push_back(
        kernel.variables.add({.name = name, .kind = VariableKind::Dimension}));
    return build.variable(kernel.dimensions.back());
  }

  Kernel kernel;
  Builder build{kernel};
  ExprId m = named("M");
  ExprId n = named("N");
};

TEST_F(Expressions, FoldsLiteralsButKeepsTheirFaults) {
  EXPECT_EQ(literal_value(kernel, build.binary(Op::Mul, build.integer(6), build.integer(7))), 42);
  EXPECT_FALSE(
      literal_value(kernel, build.binary(Op::Add, build.integer(INT32_MAX), build.integer(1))));
  EXPECT_EQ(literal_value(kernel, build.binary(Op::Mul, m, build.integer(0))), 0);
  EXPECT_FALSE(
      literal_value(kernel, build.binary(Op::Mul, build.binary(Op::Div, m, n), build.integer(0))));
}

TEST_F(Expressions, PrintsWhatCanBePastedBack) {
  const ExprId sum = build.wide(Op::Add, m, n);
  const ExprId whole =
      build.wide(Op::Equal, build.wide(Op::Rem, sum, build.integer(64)), build.integer(0));
  EXPECT_EQ(to_string(kernel, whole), "(M + N) % 64 == 0");
  EXPECT_EQ(to_string(kernel, build.binary(Op::Sub, m, build.binary(Op::Sub, n, m))),
            "M - (N - M)");
  EXPECT_EQ(to_string(kernel, build.binary(Op::BitAnd, build.binary(Op::Add, m, n), n)),
            "(M + N) & N");
  EXPECT_EQ(to_string(kernel, build.real(2, Type::F32)), "2.0f");
}

TEST_F(Expressions, ValidatorNamesMixedTypesAndUndefinedVariables) {
  const VariableId target = kernel.variables.add({.name = "x", .type = Type::F32});
  const VariableId unset = kernel.variables.add({.name = "y"});
  kernel.body = {kernel.stmts.add({Assign{target, build.variable(unset)}, {.line = 3}})};
  EXPECT_THAT(validate(kernel), testing::ElementsAre("line 3: y is used before it is defined",
                                                     "line 3: `y` is s32, not f32"));
}

TEST(FragmentLayout, GivesEachElementOneOwner) {
  constexpr int kRows = 128;
  constexpr int kColumns = 24;
  constexpr int kWarps = 4;
  std::multiset<std::pair<int, int>> held;
  for (int thread = 0; thread < kWarpgroupSize; ++thread) {
    for (int row = 0; row < rows_per_thread(kRows, kWarps); ++row) {
      for (int column = 0; column < columns_per_thread(kColumns); ++column) {
        held.emplace(nth_row(thread, row, kWarps), nth_column(thread, column));
      }
    }
  }
  EXPECT_EQ(held.size(), kRows * kColumns);
  for (int at = 0; at < kRows * kColumns; ++at)
    ASSERT_EQ(held.count({at / kColumns, at % kColumns}), 1);
}

}  // namespace
}  // namespace croq::ir
