// Some lines of the wide kernel are made to round again. Halving the set, and keeping the half that
// loses more, ends at one line. A subtraction that cancels comes before it, since that is what
// makes the small errors of earlier lines large.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "interp/probe.h"
#include "ir/analysis/effects.h"
#include "ir/print.h"
#include "ir/walk.h"
#include "verdict/value/explain/cause.h"
#include "verdict/value/explain/reruns.h"

namespace croq::verdict {
namespace {

using ir::ExprId;
using ir::Op;
using ir::Type;

/// As `ElementLog::work`.
constexpr int64_t kBudget = 120'000'000;
/// A line is to blame if it alone loses this share of what the kernel does.
constexpr double kShareToBlame = 1.0 / 8;
/// A cancellation rounds only once, and magnifies the errors of long sums before it.
constexpr double kShareOfCancellation = 1.0 / 512;
/// A sum cancels if it is smaller than its terms by this much.
constexpr double kCancelling = 64;
constexpr size_t kMaxCancellationsTried = 3;
constexpr int kVisitsWatched = 64;

bool rounds(Type type) { return ir::is_float(type) && type != Type::F64; }

/// The expression that an assignment or a store computes.
ExprId value_of(const ir::Stmt& stmt) {
  if (const auto* assign = std::get_if<ir::Assign>(&stmt.op)) return assign->value;
  const auto* store = std::get_if<ir::Store>(&stmt.op);
  return store != nullptr ? store->value : ExprId();
}

/// The buffer in whose type any other statement rounds.
ir::BufferId target_of(const ir::Kernel& kernel, const ir::Stmt& stmt) {
  ir::ViewId view;
  if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op)) view = atomic->view;
  if (const auto* mma = std::get_if<ir::Mma>(&stmt.op)) view = mma->accumulator;
  const auto* move = std::get_if<ir::MoveFragment>(&stmt.op);
  if (move != nullptr &&
      kernel.buffer_of(move->source).type != kernel.buffer_of(move->destination).type)
    view = move->destination;
  return view && rounds(kernel.buffer_of(view).type) ? kernel[view].buffer : ir::BufferId();
}

/// The statements of one line that round.
struct Line {
  std::vector<ir::StmtId> stmts;
  /// The narrowest that it computes in.
  Type type = Type::F64;
  /// Whether it reads what it writes.
  bool accumulates = false;
};

bool accumulates(const ir::Kernel& kernel, const ir::Stmt& stmt) {
  const auto* assign = std::get_if<ir::Assign>(&stmt.op);
  if (assign != nullptr) {
    return ir::any_node(kernel, assign->value, [&](const ir::Expr& expr) {
      return expr.op == Op::Variable && expr.variable == assign->variable;
    });
  }
  const ir::BufferUses uses = ir::buffers_of(kernel, stmt);
  return std::ranges::any_of(uses.writes, [&](ir::BufferId id) { return uses.reads.contains(id); });
}

std::vector<Line> lines_that_round(const ir::Kernel& kernel) {
  std::vector<Line> lines;
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    std::vector<Type> types;
    if (const ir::BufferId target = target_of(kernel, stmt)) types = {kernel[target].type};
    if (const ExprId value = value_of(stmt)) {
      ir::walk(kernel, value, [&](ExprId, const ir::Expr& expr) {
        if (rounds(expr.type) && expr.op != Op::Load && !expr.operands.empty())
          types.push_back(expr.type);
      });
    }
    if (types.empty()) return;
    if (lines.empty() || kernel[lines.back().stmts.back()].location.line != stmt.location.line)
      lines.emplace_back();
    Line& line = lines.back();
    line.stmts.push_back(id);
    types.push_back(line.type);
    line.type = std::ranges::min(types, {}, [](Type type) { return ir::byte_size(type); });
    line.accumulates = line.accumulates || accumulates(kernel, stmt);
  });
  return lines;
}

/// Adds to `wide` a copy of the expression that rounds wherever the original does.
ExprId with_rounding(const ir::Kernel& original, ir::Kernel& wide, ExprId id,
                     std::map<ExprId, ExprId>& done) {
  if (const auto known = done.find(id); known != done.end()) return known->second;
  ir::Expr expr = wide[id];
  for (ExprId& operand : expr.operands) {
    if (expr.op != Op::Load) operand = with_rounding(original, wide, operand, done);
  }
  ExprId copy = wide.exprs.add(std::move(expr));
  if (rounds(original[id].type)) {
    for (const Type type : {original[id].type, Type::F64})
      copy = wide.exprs.add({.op = Op::Cast, .type = type, .operands = {copy}});
  }
  return done[id] = copy;
}

ir::Kernel rounding_only(const ir::Kernel& kernel, std::span<const Line> lines) {
  std::vector<ir::BufferId> narrow;
  for (const Line& line : lines) {
    for (const ir::StmtId id : line.stmts) {
      if (const ir::BufferId target = target_of(kernel, kernel[id])) narrow.push_back(target);
    }
  }
  ir::Kernel wide = WideKernel(kernel, narrow).kernel;
  std::map<ExprId, ExprId> done;
  for (const Line& line : lines) {
    for (const ir::StmtId id : line.stmts) {
      if (auto* assign = std::get_if<ir::Assign>(&wide.stmts[id].op))
        assign->value = with_rounding(kernel, wide, assign->value, done);
      if (auto* store = std::get_if<ir::Store>(&wide.stmts[id].op))
        store->value = with_rounding(kernel, wide, store->value, done);
    }
  }
  return wide;
}

/// How the two sides of an addition or a subtraction compare with its result.
struct Addition {
  size_t line = 0;
  ir::StmtId stmt;
  ExprId expr;
  double sides = 0;
  double results = 0;
  /// The largest sides that were seen.
  double left = 0;
  double right = 0;
};

class AdditionWatch : public interp::Observer {
 public:
  AdditionWatch(const ir::Kernel& kernel, const std::vector<Line>& lines) {
    for (size_t nth = 0; nth < lines.size(); ++nth) {
      for (const ir::StmtId stmt : lines[nth].stmts) {
        const ExprId value = value_of(kernel[stmt]);
        if (!value) continue;
        const auto has = [&](ExprId root, Op op) {
          return ir::any_node(kernel, root, [&](const ir::Expr& expr) { return expr.op == op; });
        };
        ir::walk(kernel, value, [&](ExprId id, const ir::Expr& expr) {
          const bool adds = expr.op == Op::Add || expr.op == Op::Sub || expr.op == Op::Fma;
          // An arm that is not taken may read outside a tensor.
          if (adds && rounds(expr.type) && !(has(id, Op::Load) && has(value, Op::Select)))
            additions.push_back({nth, stmt, id});
        });
      }
    }
  }

  void on_statement(const interp::Step& step) override {
    if (++visits_[step.stmt] > kVisitsWatched) return;
    for (Addition& addition : additions) {
      if (addition.stmt != step.stmt) continue;
      const ir::Expr& expr = step.kernel()[addition.expr];
      const interp::Lanes results = interp::evaluate(step, addition.expr);
      const interp::Lanes rights = interp::evaluate(step, expr.operands.back());
      for (int lane = 0; lane < step.active.size(); ++lane) {
        const double result = results.real(lane);
        const double right = std::fabs(rights.real(lane));
        const double left =
            std::fabs(result + (expr.op == Op::Sub ? rights.real(lane) : -rights.real(lane)));
        if (!std::isfinite(left + right)) continue;
        addition.sides += std::max(left, right);
        addition.results += std::fabs(result);
        if (left <= addition.left) continue;
        addition.left = left;
        addition.right = right;
      }
    }
  }

  std::vector<Addition> additions;

 private:
  std::map<ir::StmtId, int> visits_;
};

Cause cause_of(const ir::Kernel& kernel, const Line& line, double loss) {
  const ir::Stmt& stmt = kernel[line.stmts.back()];
  const std::string_view type = ir::name_of(line.type);
  const std::string cost =
      std::isfinite(loss) ? fmt::format(", which alone makes an error of about {:.2g}", loss) : "";
  Cause cause{
      line.stmts.back(), 0,
      fmt::format("this {} `{}`{}", line.accumulates ? "accumulates in" : "rounds to", type, cost)};
  const bool is_narrow = ir::byte_size(line.type) < 4;
  const ExprId value = value_of(stmt);
  const auto is_exponential = [](const ir::Expr& expr) {
    return expr.op == Op::Math &&
           (expr.function == ir::MathFunction::Exp || expr.function == ir::MathFunction::Exp2);
  };
  if (is_narrow && std::holds_alternative<ir::Mma>(stmt.op)) {
    cause.hint = "make the accumulator `f32`, as with `mma.fill.f32`";
  } else if (is_narrow && std::holds_alternative<ir::Atomic>(stmt.op)) {
    cause.hint = "add into an `f32` tensor, and convert it once all blocks have finished";
  } else if (is_narrow && line.accumulates) {
    cause.hint = "accumulate in `f32`, and convert once at the end";
  } else if (value && ir::any_node(kernel, value, is_exponential)) {
    cause.hint = "keep the exponential in range, by subtracting the largest of its own arguments";
  } else if (line.accumulates) {
    cause.hint = "add up shorter parts and then their sums, or accumulate in `f64`";
  } else {
    cause.hint = fmt::format("keep this value in `{}`", is_narrow ? "f32" : "f64");
  }
  return cause;
}

class RoundingSearch {
 public:
  RoundingSearch(const Executor& executor, const ValueFault& fault, ir::TensorRef output,
                 const TrialInputs& inputs, const interp::Tensor& rounded)
      : executor_(executor),
        kernel_(executor.kernel()),
        lines_(lines_that_round(kernel_)),
        reruns_(executor, inputs, fault.scenario, output, fault.mismatch.element, kBudget),
        elements_(reruns_.covered(fault.mismatch.elements)),
        lost_(error_of(rounded)),
        explained_(fault.mismatch.allowed / fault.tolerance.margin),
        relative_(fault.tolerance.relative),
        size_(static_cast<double>(std::fabs(fault.mismatch.expected))) {}

  std::optional<Cause> run() {
    if (lines_.empty() || !(lost_ > 0)) return std::nullopt;
    if (std::optional<Cause> cause = cancellation()) return cause;
    std::span<const Line> left = lines_;
    double loss = left.size() == 1 ? loss_of(left) : 0;
    while (left.size() > 1) {
      const std::span<const Line> first = left.first(left.size() / 2);
      const std::span<const Line> second = left.subspan(first.size());
      const double early = loss_of(first);
      const double late = loss_of(second);
      left = early >= late ? first : second;
      loss = std::max(early, late);
    }
    if (loss < kShareToBlame * lost_) return std::nullopt;
    return cause_of(kernel_, left.front(), loss);
  }

 private:
  /// The root mean square over the wrong elements.
  double error_of(const interp::Tensor& output) const {
    long double squares = 0;
    for (const int64_t at : elements_) {
      const long double error =
          interp::number_at(output, at) - interp::number_at(reruns_.whole(), at);
      squares += error * error;
    }
    if (elements_.empty()) return 0;
    return std::isnan(squares) ? INFINITY
                               : static_cast<double>(std::sqrt(squares / elements_.size()));
  }

  double loss_of(std::span<const Line> lines) {
    return error_of(reruns_.output(rounding_only(kernel_, lines)));
  }

  std::optional<Cause> cancellation() {
    AdditionWatch watch(kernel_, lines_);
    reruns_.output(executor_.wide().kernel, &watch);
    std::vector<Addition>& found = watch.additions;
    std::erase_if(found,
                  [](const Addition& one) { return one.sides <= kCancelling * one.results; });
    found.resize(std::min(found.size(), kMaxCancellationsTried));
    for (const Addition& addition : found) {
      // One that the specification has too loses no more than its own inputs explain.
      const bool is_own = addition.sides * relative_ * size_ > 2 * explained_ * addition.results;
      const double loss = loss_of({&lines_[addition.line], 1});
      if (loss < (is_own ? kShareOfCancellation : kShareToBlame) * lost_) continue;
      return Cause{
          addition.stmt, 0,
          fmt::format("this subtracts nearly equal numbers, such as {:.9g} and {:.9g}, so "
                      "what `{}` rounded off them is much of the result",
                      addition.left, addition.right, ir::name_of(kernel_[addition.expr].type)),
          "take out the large common part first: for a variance, subtract the mean before "
          "squaring"};
    }
    return std::nullopt;
  }

  const Executor& executor_;
  const ir::Kernel& kernel_;
  std::vector<Line> lines_;
  Reruns reruns_;
  std::vector<int64_t> elements_;
  /// The kernel's own error, and what the precision of its inputs accounts for.
  double lost_;
  double explained_;
  /// That precision, and the size of the right value.
  double relative_;
  double size_;
};

}  // namespace

std::optional<Cause> find_rounding(const Executor& executor, const ValueFault& fault,
                                   const TrialInputs& inputs, const interp::Tensor& rounded) {
  if (!fault.mismatch.tensor) return std::nullopt;
  try {
    return RoundingSearch(executor, fault, *fault.mismatch.tensor, inputs, rounded).run();
  } catch (const Unanswered&) {
    return std::nullopt;
  }
}

}  // namespace croq::verdict
