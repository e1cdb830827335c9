#include "host/device_printf.h"

#include <gtest/gtest.h>

#include <bit>
#include <vector>

namespace croq::host {
namespace {

std::string printed(std::string_view format, const std::vector<uint64_t>& values) {
  size_t next = 0;
  return format_device_printf(
      format, {[&](size_t) { return values.at(next++); }, [](uint64_t) { return "text"; }});
}

TEST(DevicePrintf, FollowsC) {
  EXPECT_EQ(printed("%d|%-4u|%03x|%lld|%c|%hhd", {0xFFFFFFFF, 7, 255, 1ULL << 40, 'a', 257}),
            "-1|7   |0ff|1099511627776|a|1");
  EXPECT_EQ(printed("%f %*.*e", {std::bit_cast<uint64_t>(0.5), 9, 1, std::bit_cast<uint64_t>(8.0)}),
            "0.500000   8.0e+00");
  EXPECT_EQ(printed("%.2s %p 100%%", {1, 16}), "te 0x10 100%");
}

TEST(DevicePrintf, CopiesWhatItDoesNotKnow) { EXPECT_EQ(printed("%n %5", {}), "%n %5"); }

}  // namespace
}  // namespace croq::host
