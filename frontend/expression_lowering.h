#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "frontend/syntax/ast.h"
#include "ir/kernel.h"
#include "ir/target.h"

namespace croq::frontend {

/// Lowers expressions that stand outside a kernel, such as a debugger's, with the code that lowers
/// those inside it. The caller gives each name its meaning, and evaluates the IR that results.
class ExpressionLowering {
 public:
  struct Number {
    ir::ExprId value;
    /// Present for a bounded variable.
    ir::ExprId bound;
  };
  /// A shape or a tuple.
  struct Numbers {
    std::vector<Number> items;
    bool is_shape = false;
  };
  struct Views : ir::SelectedView {
    /// The leading axes that are dimensions of an array.
    int array_axes = 0;
  };
  using Operand = std::variant<Number, Numbers, Views>;

  struct Result {
    Operand value;
    /// New variables, which the value and the checks may use.
    std::vector<ir::Assign> definitions;
    /// The value has a meaning only where these hold.
    std::vector<ir::Assert> checks;
  };

  /// The target must outlive it.
  ExpressionLowering(const ir::Kernel& kernel, const ir::Target& target);
  ~ExpressionLowering();

  /// It has the variables, expressions and buffers of the given kernel, and whatever has been
  /// added.
  ir::Kernel& kernel();
  const ir::Kernel& kernel() const;
  /// Syntax that stands for the operand in the next `lower`.
  ast::Expr quote(const Operand& operand);
  /// Throws `UsageError` for what would be an error in a kernel.
  Result lower(const ast::Expr& expr);

  /// Whether a method, such as `.from`, means something only together with the method before it.
  static bool continues_view(const ast::Expr& method);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace croq::frontend
