#include "ir/type.h"

#include <array>
#include <utility>

namespace croq::ir {
namespace {

struct TypeInfo {
  std::string_view name;
  int bits;
};

// In the order of the enumeration.
constexpr std::array<TypeInfo, static_cast<size_t>(Type::F64) + 1> kTypes{{
    {"bool", 1},    {"s2", 2},      {"s4", 4},       {"s6", 6},       {"s8", 8},
    {"s16", 16},    {"s32", 32},    {"s64", 64},     {"bin1", 1},     {"u1", 1},
    {"u2", 2},      {"u4", 4},      {"u6", 6},       {"u8", 8},       {"u16", 16},
    {"u32", 32},    {"u64", 64},    {"f4_e2m1", 4},  {"f6_e2m3", 6},  {"f6_e3m2", 6},
    {"f8_e4m3", 8}, {"f8_e5m2", 8}, {"f8_ue4m3", 8}, {"f8_ue8m0", 8}, {"f16", 16},
    {"bf16", 16},   {"tf32", 32},   {"f32", 32},     {"f64", 64},
}};

constexpr std::array<std::pair<std::string_view, Type>, 6> kAliases{{
    {"int", Type::S32},
    {"half", Type::F16},
    {"bfp16", Type::BF16},
    {"float", Type::F32},
    {"double", Type::F64},
    {"f8", Type::F8E4M3},
}};

}  // namespace

std::string_view name_of(Type type) { return kTypes[static_cast<size_t>(type)].name; }

std::optional<Type> type_named(std::string_view name) {
  for (size_t index = 0; index < kTypes.size(); ++index) {
    if (kTypes[index].name == name) return static_cast<Type>(index);
  }
  for (const auto& [alias, type] : kAliases) {
    if (alias == name) return type;
  }
  return std::nullopt;
}

int bit_width(Type type) { return kTypes[static_cast<size_t>(type)].bits; }

int64_t lowest(Type type) { return is_signed_integer(type) ? -highest(type) - 1 : 0; }

int64_t highest(Type type) {
  const int value_bits = bit_width(type) - (is_signed_integer(type) ? 1 : 0);
  return value_bits >= 63 ? INT64_MAX : (int64_t{1} << value_bits) - 1;
}

int64_t wrap(Type type, int64_t value) {
  if (type == Type::Bool) return value != 0 ? 1 : 0;
  const int spare = 64 - bit_width(type);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return is_signed_integer(type) ? static_cast<int64_t>(raised) >> spare
                                 : static_cast<int64_t>(raised >> spare);
}

}  // namespace croq::ir
