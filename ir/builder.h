#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace croq::ir {

/// Adds expressions and views to a kernel. Integer and boolean operations on literals are folded,
/// unless that would hide an overflow or a division by zero, and so are identities such as `x + 0`.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  ExprId integer(int64_t value, Type type = Type::S32);
  ExprId boolean(bool value) { return integer(value ? 1 : 0, Type::Bool); }
  /// `value` must be exact in `type`.
  ExprId real(double value, Type type);
  ExprId variable(VariableId id, Location location = {});
  ExprId thread_id();
  ExprId load(ViewId view, std::vector<ExprId> indices, Location location);
  ExprId cast(ExprId operand, Type type, Location location = {});
  /// `Not` or `BitNot`.
  ExprId unary(Op op, ExprId operand, Location location = {});
  /// The operands must have one type.
  ExprId binary(Op op, ExprId left, ExprId right, Location location = {});
  /// `binary` after widening both operands to `S64`: for arithmetic that the author did not write.
  ExprId wide(Op op, ExprId left, ExprId right, Location location = {});
  ExprId select(ExprId condition, ExprId if_true, ExprId if_false, Location location = {});
  ExprId fma(ExprId a, ExprId b, ExprId c, Location location = {});
  ExprId math(MathFunction function, std::vector<ExprId> operands, Location location = {});

  /// The axes of a dense row-major frame of this shape, each spanning it whole.
  std::vector<Axis> dense_axes(std::span<const ExprId> shape);
  /// The whole of a buffer, array dimensions included; not yet added to the kernel.
  View whole(BufferId buffer, Location location = {});

 private:
  std::optional<ExprId> simplify(Op op, ExprId left, ExprId right);

  Kernel& kernel_;
};

}  // namespace croq::ir
