#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace croq::ir {

/// Scalar and element types. Sub-byte types take one byte an element, in its low bits.
enum class Type : uint8_t {
  // clang-format off
  Bool,
  S2, S4, S6, S8, S16, S32, S64,
  Bin1, U1, U2, U4, U6, U8, U16, U32, U64,
  F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E5M2, F8UE4M3, F8UE8M0, F16, BF16, TF32, F32, F64,
  // clang-format on
};

/// The language's spelling, such as `f8_e4m3`.
std::string_view name_of(Type type);
/// Accepts the aliases too: `int`, `half`, `bfp16`, `float`, `double`, `f8`.
std::optional<Type> type_named(std::string_view name);

int bit_width(Type type);
inline int byte_size(Type type) { return (bit_width(type) + 7) / 8; }

constexpr bool is_float(Type type) { return type >= Type::F4E2M1; }
constexpr bool is_integer(Type type) { return type != Type::Bool && !is_float(type); }
constexpr bool is_signed_integer(Type type) { return type >= Type::S2 && type <= Type::S64; }

/// The range of an integer type or `Bool`. `U64` is held in the bits of an `int64_t`, and its
/// `highest` is that of `S64`.
int64_t lowest(Type type);
int64_t highest(Type type);
/// Reduces a value modulo the width of an integer type; for `Bool`, whether it is non-zero.
int64_t wrap(Type type, int64_t value);

}  // namespace croq::ir
