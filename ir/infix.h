#pragma once

#include <array>
#include <string_view>

#include "ir/expr.h"

namespace croq::ir {

// The language's own levels: the bitwise operators bind tighter than `*`.
enum Precedence { kSelect, kOr, kAnd, kEquality, kOrder, kShift, kSum, kProduct, kUnary, kBitwise };

struct Infix {
  Op op;
  std::string_view text;
  Precedence precedence;
};

inline constexpr std::array<Infix, 18> kInfix{{
    {Op::Or, "||", kOr},
    {Op::And, "&&", kAnd},
    {Op::Equal, "==", kEquality},
    {Op::NotEqual, "!=", kEquality},
    {Op::Less, "<", kOrder},
    {Op::LessEqual, "<=", kOrder},
    {Op::Greater, ">", kOrder},
    {Op::GreaterEqual, ">=", kOrder},
    {Op::ShiftLeft, "<<", kShift},
    {Op::ShiftRight, ">>", kShift},
    {Op::Add, "+", kSum},
    {Op::Sub, "-", kSum},
    {Op::Mul, "*", kProduct},
    {Op::Div, "/", kProduct},
    {Op::Rem, "%", kProduct},
    {Op::BitAnd, "&", kBitwise},
    {Op::BitOr, "|", kBitwise},
    {Op::BitXor, "^", kBitwise},
}};

}  // namespace croq::ir
