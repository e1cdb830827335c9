#include "numerics/convert.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <vector>

namespace croq::numerics {
namespace {

using ir::Type;

TEST(Convert, KnowsEachFormatsRange) {
  const struct {
    Type type;
    double least;
    double overflowed;
  } cases[] = {{Type::F16, 0x1p-24, INFINITY},    {Type::BF16, 0x1p-133, INFINITY},
               {Type::F8E4M3, 0x1p-9, 448},       {Type::F8E5M2, 0x1p-16, 57344},
               {Type::F8UE4M3, 0x1p-9, 448},      {Type::F6E2M3, 0.125, 7.5},
               {Type::F6E3M2, 0.0625, 28},        {Type::F4E2M1, 0.5, 6},
               {Type::F8UE8M0, 0x1p-126, 0x1p127}};
  for (const auto& [type, least, overflowed] : cases) {
    EXPECT_EQ(decode(type, 1), least) << name_of(type);
    EXPECT_EQ(round_to(type, 1e300), overflowed) << name_of(type);
    EXPECT_EQ(round_to(type, INFINITY), overflowed) << name_of(type);
  }
}

TEST(Convert, RoundsEveryMidpointToEvenAndOnlyOnce) {
  for (const Type type : {Type::F16, Type::BF16, Type::F8E4M3, Type::F8E5M2, Type::F6E2M3,
                          Type::F6E3M2, Type::F4E2M1}) {
    const uint64_t sign = uint64_t{1} << (bit_width(type) - 1);
    for (uint64_t code = 0; code + 1 < sign && std::isfinite(decode(type, code + 1)); ++code) {
      const double middle = (decode(type, code) + decode(type, code + 1)) / 2;
      ASSERT_EQ(encode(type, -decode(type, code)), code | sign) << name_of(type);
      ASSERT_EQ(encode(type, middle), code + code % 2) << name_of(type);
      ASSERT_EQ(encode(type, std::nextafter(middle, 0)), code) << name_of(type);
      ASSERT_EQ(encode(type, std::nextafter(middle, INFINITY)), code + 1) << name_of(type);
    }
  }
}

TEST(Convert, GivesTheGpusNan) {
  EXPECT_EQ(encode(Type::F16, -NAN), 0x7FFF);
  EXPECT_EQ(encode(Type::BF16, NAN), 0x7FFF);
  EXPECT_EQ(encode(Type::F8E4M3, -NAN), 0x7F);
  EXPECT_EQ(encode(Type::F32, -NAN), 0x7FFFFFFF);
  EXPECT_EQ(round_to(Type::F4E2M1, NAN), 6);
}

TEST(Convert, HandlesTheUnusualFormats) {
  EXPECT_EQ(round_to(Type::TF32, 1 + 0x1.8p-10), 1 + 0x1p-9);
  EXPECT_EQ(decode(Type::TF32, 0x3F801FFF), 1);
  EXPECT_EQ(round_to(Type::F8UE8M0, 2.01), 4);
  EXPECT_EQ(round_to(Type::F8UE8M0, 0), 0x1p-127);
  EXPECT_EQ(round_to(Type::F8UE4M3, -3), 3);
  EXPECT_EQ(decode(Type::F4E2M1, 0xF2), 1) << "the byte's spare bits do not count";
}

TEST(Convert, ManyAgreesWithOne) {
  for (const Type type : {Type::F16, Type::BF16, Type::F8E4M3, Type::F6E3M2}) {
    const size_t count = (size_t{1} << bit_width(type)) - 1;
    const size_t bytes = byte_size(type);
    std::vector<std::byte> elements(count * bytes);
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] = std::byte(i / bytes >> i % bytes * 8);
    std::vector<float> values(count);
    decode_many(type, elements.data(), values.data(), count);
    for (size_t code = 0; code < count; ++code) {
      ASSERT_EQ(std::bit_cast<uint32_t>(values[code]), encode(Type::F32, decode(type, code)));
      values[code] *= -1.3F;
    }
    encode_many(type, values.data(), elements.data(), count);
    for (size_t code = 0; code < count; ++code) {
      const uint64_t expected = encode(type, values[code]);
      ASSERT_EQ(memcmp(&elements[code * bytes], &expected, bytes), 0) << name_of(type) << code;
    }
  }
}

}  // namespace
}  // namespace croq::numerics
