#pragma once

#include <functional>
#include <map>
#include <utility>

#include <string_view>
#include "debugger/expression/value.h"

namespace croq::debugger {

/// Evaluates IR for one thread in the interpreter's arithmetic, and changes nothing in the run. A
/// result carries the worst mark of its operands. Each function throws `UsageError` where the
/// kernel would fault.
class Calculator {
 public:
  /// Variables that the running kernel does not have, each with the way to compute it. One is
  /// computed only if it is needed, so `i < 8 ? x[i] : 0` never reads outside `x`.
  using Definitions = std::map<ir::VariableId, std::function<Number(Calculator&)>>;

  /// `kernel` is the running one, or an extension of it. All must outlive the calculator.
  Calculator(const ir::Kernel& kernel, const Viewpoint& viewpoint,
             const Definitions* definitions = nullptr)
      : kernel_(kernel), viewpoint_(viewpoint), definitions_(definitions) {}

  const Viewpoint& viewpoint() const { return viewpoint_; }

  Number number(ir::ExprId id);
  /// An integer that places something, and so must have been written. `view` names what it places.
  int64_t index(ir::ExprId id, std::string_view view = {});
  Slice slice(const ir::View& view);
  Slice slice(const ir::SelectedView& selected);
  /// Which of `count` cases a selector picks; the last stands for any other number.
  size_t choice(ir::ExprId selector, size_t count);

  static Number cast(const Number& operand, ir::Type type);
  /// The operands must have one type.
  static Number binary(ir::Op op, const Number& left, const Number& right);

 private:
  Number variable(ir::VariableId id);
  Number of_floats(const ir::Expr& expr);

  const ir::Kernel& kernel_;
  const Viewpoint& viewpoint_;
  const Definitions* definitions_;
  std::map<ir::VariableId, Number> computed_;
};

}  // namespace croq::debugger
