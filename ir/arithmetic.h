#pragma once

#include <cstdint>

#include "ir/expr.h"

namespace croq::ir {

constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::GreaterEqual; }

struct IntegerResult {
  int64_t value = 0;
  /// Only `S32` arithmetic overflows; other types wrap silently.
  bool overflowed = false;
  bool divided_by_zero = false;
};

/// The one definition of the two-operand ops on integers and booleans of `type`.
IntegerResult apply_integer(Op op, Type type, int64_t left, int64_t right);

}  // namespace croq::ir
