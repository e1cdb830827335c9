#include "numerics/convert.h"

#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "numerics/simd/kernels.h"
#include "runtime/include/croq/formats.h"
#include "support/invariant.h"

namespace croq::numerics {
namespace {

using ir::Type;

struct Single {
  static float decode(uint32_t code) { return float_of(code); }
  /// An invalid operation gives this NaN on x86, and the other on a GPU. Other NaNs keep their
  /// bits, as they do when a GPU moves them.
  static uint32_t encode(float value) {
    return bits_of(value) == 0xFFC00000U ? 0x7FFFFFFFU : bits_of(value);
  }
};

/// Calls `use` with the format of a float type no wider than `F32`, and the integer that holds it.
template <typename Use>
auto with_format(Type type, const Use& use) {
  if (type == Type::F32) return use(Single{}, uint32_t{});
  if (type == Type::F16) return use(formats::F16{}, uint16_t{});
  if (type == Type::BF16) return use(formats::BF16{}, uint16_t{});
  if (type == Type::TF32) return use(formats::TF32{}, uint32_t{});
  if (type == Type::F8E4M3) return use(formats::E4M3{}, uint8_t{});
  if (type == Type::F8E5M2) return use(formats::E5M2{}, uint8_t{});
  if (type == Type::F8UE4M3) return use(formats::UE4M3{}, uint8_t{});
  if (type == Type::F8UE8M0) return use(formats::UE8M0{}, uint8_t{});
  if (type == Type::F6E2M3) return use(formats::E2M3{}, uint8_t{});
  if (type == Type::F6E3M2) return use(formats::E3M2{}, uint8_t{});
  CROQ_INVARIANT(type == Type::F4E2M1, "only float types up to 32 bits have a format");
  return use(formats::E2M1{}, uint8_t{});
}

template <typename Format>
const std::array<float, 256>& byte_table() {
  static const std::array<float, 256> table = [] {
    std::array<float, 256> values{};
    for (unsigned code = 0; code < values.size(); ++code) values[code] = Format::decode(code);
    return values;
  }();
  return table;
}

}  // namespace

double decode(Type type, uint64_t bits) {
  if (type == Type::F64) return std::bit_cast<double>(bits);
  return with_format(type, [bits]<typename Format, typename Code>(Format, Code) {
    return Format::decode(static_cast<Code>(bits));
  });
}

uint64_t encode(Type type, double value) {
  if (type == Type::F64) return std::bit_cast<uint64_t>(value);
  const float single = type == Type::F32 ? static_cast<float>(value) : formats::round_to_odd(value);
  return with_format(type, [single](auto format, auto) { return format.encode(single); });
}

double unit_roundoff(Type type) {
  double gap = 1;
  while (1 + gap / 2 != 1 && round_to(type, 1 + gap / 2) == 1 + gap / 2) gap /= 2;
  return gap / 2;
}

double largest_finite(Type type) {
  if (type == Type::F64) return std::numeric_limits<double>::max();
  if (type == Type::F32) return std::numeric_limits<float>::max();
  if (type == Type::BF16) return decode(type, 0x7F7F);
  if (type == Type::F16) return decode(type, 0x7BFF);
  double largest = 1;
  while (round_to(type, 2 * largest) == 2 * largest) largest *= 2;
  for (double step = largest / 2; round_to(type, largest + step) == largest + step; step /= 2)
    largest += step;
  return largest;
}

double smallest_positive(Type type) {
  double smallest = 1;
  while (smallest / 2 > 0 && round_to(type, smallest / 2) == smallest / 2) smallest /= 2;
  return smallest;
}

void decode_many(Type type, const std::byte* elements, float* values, size_t count) {
  size_t done = 0;
  if (type == Type::F16) done = simd::best().decode_f16(elements, values, count);
  if (type == Type::BF16) done = simd::best().decode_bf16(elements, values, count);
  with_format(type, [&]<typename Format, typename Code>(Format, Code code) {
    if constexpr (std::is_same_v<Format, Single>) {
      if (count > 0) std::memcpy(values, elements, count * sizeof code);
    } else if constexpr (sizeof code == 1) {
      const std::array<float, 256>& table = byte_table<Format>();
      for (size_t i = 0; i < count; ++i) values[i] = table[static_cast<size_t>(elements[i])];
    } else {
      for (size_t i = done; i < count; ++i) {
        std::memcpy(&code, elements + i * sizeof code, sizeof code);
        values[i] = Format::decode(code);
      }
    }
  });
}

void encode_many(Type type, const float* values, std::byte* elements, size_t count) {
  const size_t done = type == Type::F16 ? simd::best().encode_f16(values, elements, count) : 0;
  with_format(type, [=]<typename Format, typename Code>(Format, Code) {
    for (size_t i = done; i < count; ++i) {
      const auto code = static_cast<Code>(Format::encode(values[i]));
      std::memcpy(elements + i * sizeof code, &code, sizeof code);
    }
  });
}

}  // namespace croq::numerics
