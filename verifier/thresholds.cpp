#include "verifier/thresholds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ir/arithmetic.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::verifier {
namespace {

constexpr double kHuge = 1e30;

class Finder {
 public:
  Finder(const ir::Kernel& kernel, const Flow& flow) : kernel_(kernel), flow_(flow) {
    ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
      if (const auto* assign = std::get_if<ir::Assign>(&stmt.op))
        assigned_[assign->variable].push_back(assign->value);
    });
    ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) { visit(stmt); });
    for (const ir::Buffer& buffer : kernel.buffers) {
      if (buffer.storage == ir::Storage::Fragment) continue;
      for (const ir::ExprId extent : buffer.shape) {
        if (const auto size = ir::literal_value(kernel, extent)) sizes.insert(*size);
      }
    }
  }

  std::vector<double> values;
  std::set<int64_t> sizes;

 private:
  void visit(const ir::Stmt& stmt) {
    // Nothing lies past the limits of a precondition.
    if (const auto* check = std::get_if<ir::Assert>(&stmt.op); check && check->precondition) return;
    ir::walk_exprs(kernel_, stmt, [&](ir::ExprId id, const ir::Expr& expr) {
      if (expr.op == ir::Op::Math && expr.function == ir::MathFunction::IsFinite)
        values.insert(values.end(), {INFINITY, NAN});
      if ((expr.op == ir::Op::Equal || expr.op == ir::Op::NotEqual) &&
          ir::is_float(kernel_[expr.operands[0]].type) &&
          are_alike(expr.operands[0], expr.operands[1]))
        values.push_back(NAN);
      if (!ir::is_comparison(expr.op) && expr.op != ir::Op::Min && expr.op != ir::Op::Max) return;
      for (const ir::ExprId side : expr.operands) add_constants(side, flow_.is_data(id));
    });
    const auto* store = std::get_if<ir::Store>(&stmt.op);
    if (store != nullptr && flow_.of(kernel_[store->view].buffer) != Reach::Nothing)
      add_constants(store->value, /*meets_data=*/true);
    const auto* fill = std::get_if<ir::Fill>(&stmt.op);
    if (fill != nullptr && flow_.of(kernel_[fill->destination].buffer) != Reach::Nothing)
      add_constants(fill->value, /*meets_data=*/true);
  }

  /// As in `v != v`, which asks whether it is NaN.
  bool are_alike(ir::ExprId left, ir::ExprId right) const {
    return ir::to_string(kernel_, left) == ir::to_string(kernel_, right);
  }

  /// The literals that the expression may simply be, through casts, choices and variables.
  void add_constants(ir::ExprId root, bool meets_data) {
    for (std::vector<ir::ExprId> pending{root}; !pending.empty();) {
      const ir::ExprId id = pending.back();
      pending.pop_back();
      if (!seen_.insert({id, meets_data}).second) continue;
      const ir::Expr& expr = kernel_[id];
      if (expr.op == ir::Op::Literal) add(expr, meets_data);
      if (expr.op == ir::Op::Cast || expr.op == ir::Op::Select)
        pending.insert(pending.end(), expr.operands.begin(), expr.operands.end());
      if (const auto found = assigned_.find(expr.variable); found != assigned_.end())
        pending.insert(pending.end(), found->second.begin(), found->second.end());
    }
  }

  void add(const ir::Expr& literal, bool meets_data) {
    const bool is_float = ir::is_float(literal.type);
    if (!is_float) sizes.insert(literal.integer);
    const double value = is_float ? literal.real : static_cast<double>(literal.integer);
    if (meets_data && !std::isnan(value) && std::ranges::count(values, value) == 0)
      values.push_back(value);
  }

  const ir::Kernel& kernel_;
  const Flow& flow_;
  std::map<ir::VariableId, std::vector<ir::ExprId>> assigned_;
  std::set<std::pair<ir::ExprId, bool>> seen_;
};

/// One unit in the last place of 1, or more for the formats of a byte or less.
double precision_of(ir::Type type) {
  if (type == ir::Type::F64) return 0x1p-52;
  if (type == ir::Type::F32) return 0x1p-23;
  if (type == ir::Type::F16 || type == ir::Type::TF32) return 0x1p-10;
  return type == ir::Type::BF16 ? 0x1p-7 : 0.5;
}

}  // namespace

Thresholds::Thresholds(const ir::Kernel& kernel, const Flow& flow) {
  Finder finder(kernel, flow);
  values = std::move(finder.values);
  // Data may be scaled before it is compared. A loop that counts up to it would not end, though.
  const auto is_while = [](const ir::Stmt& stmt) {
    return std::holds_alternative<ir::While>(stmt.op);
  };
  if (!values.empty() && std::none_of(kernel.stmts.begin(), kernel.stmts.end(), is_while))
    values.insert(values.end(), {kHuge, -kHuge});
  sizes.assign(finder.sizes.upper_bound(1), finder.sizes.end());
}

std::vector<double> values_around(double value, ir::Type type) {
  if (!std::isfinite(value)) return ir::is_float(type) ? std::vector{value} : std::vector<double>();
  if (!ir::is_float(type)) {
    std::vector<double> near{std::floor(value), std::floor(value) + 1, std::floor(value) - 1};
    std::erase_if(near, [&](double one) {
      // A range of data needs one value above its own.
      return one < static_cast<double>(ir::lowest(type)) ||
             one > static_cast<double>(std::min<int64_t>(ir::highest(type), INT64_MAX / 2));
    });
    return near;
  }
  const double step = precision_of(type) * (value == 0 ? 1 : std::abs(value));
  return {value, value + step, value - step};
}

}  // namespace croq::verifier
