#pragma once

#include <string_view>

#include "frontend/lower/context.h"

/// The author's arithmetic: promotion, conversion and contraction.
namespace croq::frontend {

/// The type in which values of this type are computed.
ir::Type promoted(ir::Type type);
ir::Type common_type(ir::Type left, ir::Type right);

ExprId convert(Context& cx, ExprId value, ir::Type type);
/// As `convert`, for a conversion that the author did not ask for.
ExprId convert_implicitly(Context& cx, ExprId value, ir::Type type);
ExprId truth(Context& cx, ExprId value);

ExprId negate(Context& cx, ExprId value, Location location);
/// Converts both operands to their common type first.
ExprId arithmetic(Context& cx, ir::Op op, ExprId left, ExprId right, Location location);
/// The same with a constant on the right, at the current statement.
ExprId arithmetic(Context& cx, ir::Op op, ExprId left, int64_t right);
/// An infix operator or `cdiv`, as it is spelled. It keeps track of bounds.
Scalar combine(Context& cx, std::string_view op, const Scalar& left, const Scalar& right,
               Location location);
ExprId choose(Context& cx, ExprId condition, ExprId if_true, ExprId if_false, Location location);
/// The `index`-th of the choices; the last stands for every index that is not listed.
ExprId pick(Context& cx, ExprId index, const ExprIds& choices);
/// `0 <= index < count`.
ExprId is_below(Context& cx, ExprId index, ExprId count);
ExprId product(Context& cx, const ExprIds& factors);
/// The same in `S64`, for counts that the author did not write.
ExprId wide_product(Context& cx, const ExprIds& factors);
ExprId divides(Context& cx, ExprId divisor, ExprId value);

}  // namespace croq::frontend
