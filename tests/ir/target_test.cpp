#include "ir/target.h"

#include <gtest/gtest.h>

namespace croq::ir {
namespace {

// As `ptxas -v` 13.0 reports them for sm_90a, of a kernel with `setmaxnreg`.
TEST(Target, GivesTheEntryRegistersOfPtxas) {
  const auto registers = [](RegisterLimits limits) {
    return entry_registers(default_target(), limits);
  };
  EXPECT_EQ(registers({384}), 168);
  EXPECT_EQ(registers({385}), 128);
  EXPECT_EQ(registers({416}), 128);
  EXPECT_EQ(registers({544}), 96);
  EXPECT_EQ(registers({1024}), 64);
  EXPECT_EQ(registers({160, 2}), 168);
  EXPECT_EQ(registers({288, 3}), 72);
  EXPECT_EQ(registers({384, 0, 104}), 104);
}

}  // namespace
}  // namespace croq::ir
