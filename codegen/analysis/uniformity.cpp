#include "codegen/analysis/uniformity.h"

#include <algorithm>

#include "ir/fragment_layout.h"
#include "ir/walk.h"

namespace croq::codegen {

using ir::ExprId;
using ir::Op;

Uniformity::Uniformity(Algebra& algebra, const ir::Region& body, std::vector<bool> threads,
                       ir::Scope scope)
    : algebra_(algebra),
      kernel_(algebra.kernel()),
      threads_(std::move(threads)),
      unit_(ir::unit_size(scope, static_cast<int>(threads_.size()))),
      written_(effects_of(kernel_, body).writes) {
  // What varies is set by a divergent statement, so this ends when no more of those turn up.
  for (size_t known = SIZE_MAX; std::exchange(known, divergent_.size()) != divergent_.size();) {
    agreed_.clear();
    visit(body, true, {});
  }
}

bool Uniformity::agree_on(ExprId id) {
  if (const auto found = agreed_.find(id); found != agreed_.end()) return found->second;
  const auto all = [&](const std::vector<ExprId>& ids) {
    return std::ranges::all_of(ids, [&](ExprId part) { return agree_on(part); });
  };
  const ir::Expr& expr = kernel_[id];
  bool agree =
      expr.op != Op::ThreadId && !varying_variables_.contains(expr.variable) && all(expr.operands);
  if (expr.op == Op::Load) {
    const ir::BufferId buffer = kernel_[expr.view].buffer;
    const BufferSet& unsteady =
        kernel_[buffer].storage == ir::Storage::Local ? varying_buffers_ : written_;
    agree = agree && !unsteady.contains(buffer) && all(ir::exprs_of(kernel_[expr.view]));
  }
  const int count = static_cast<int>(threads_.size());
  if (const auto values = agree ? std::nullopt : values_by_thread(algebra_, id, count)) {
    agree = true;
    for (int thread = 0, previous = -1; thread < count; ++thread) {
      if (!threads_[thread]) continue;
      if (previous >= 0 && previous / unit_ == thread / unit_)
        agree &= (*values)[previous] == (*values)[thread];
      previous = thread;
    }
  }
  return agreed_[id] = agree;
}

void Uniformity::visit(const ir::Region& region, bool together, ir::StmtId loop) {
  for (const ir::StmtId id : region) {
    const ir::Stmt& stmt = kernel_[id];
    if (const auto* role = std::get_if<ir::Role>(&stmt.op)) {
      const std::vector<bool> inside = possible_threads(algebra_, role->condition, threads_);
      if (std::ranges::find(inside, true) == inside.end()) continue;
    }
    const ir::Operands operands = ir::operands_of(stmt);
    std::vector<ExprId> inputs = operands.exprs;
    for (const ir::ViewId view : operands.written)
      std::ranges::copy(ir::exprs_of(kernel_[view]), std::back_inserter(inputs));
    const bool opaque = !operands.read.empty() || is_one_of<ir::Call, ir::Apply>(stmt);
    const bool uniform = together && !opaque && is_uniform(id) &&
                         std::ranges::all_of(inputs, [&](ExprId input) { return agree_on(input); });
    if (!uniform) {
      divergent_.insert(id);
      varying_variables_.insert(operands.defined.begin(), operands.defined.end());
      for (const ir::ViewId view : operands.written) varying_buffers_.insert(kernel_[view].buffer);
      if (is_one_of<ir::Break, ir::Continue>(stmt)) divergent_.insert(loop);
    }
    for (const ir::Region* nested : operands.regions)
      visit(*nested, uniform, is_one_of<ir::For, ir::While>(stmt) ? id : loop);
  }
}

}  // namespace croq::codegen
