#include "frontend/dropped_results.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/analysis/effects.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

/// What becomes of a global buffer.
struct Fate {
  /// By a launch or a copy. An initial value is no result.
  bool computed = false;
  /// By a statement that does not also write it.
  bool read = false;
  bool returned = false;
};

struct Uses {
  std::vector<Fate> buffers;
  /// It prints, calls C++, or returns a scalar.
  bool has_other_effect = false;
};

Uses uses_of(const ir::Kernel& kernel) {
  Uses uses{std::vector<Fate>(kernel.buffers.size())};
  const auto fate = [&](ir::ViewId view) -> Fate& {
    return uses.buffers[kernel[view].buffer.index()];
  };
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    ir::Operands operands = ir::operands_of(stmt);
    ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.op == ir::Op::Load) operands.read.push_back(expr.view);
    });
    const ir::Effects effects = ir::effects_of(stmt);
    const bool is_opaque = effects.is_opaque;
    const auto* atomic = std::get_if<ir::Atomic>(&stmt.op);
    const bool hands_on = is_opaque || (atomic != nullptr && atomic->result);
    for (const ir::ViewId view : operands.read) {
      const auto is_same = [&](ir::ViewId other) { return &fate(other) == &fate(view); };
      if (hands_on || std::ranges::none_of(operands.written, is_same)) fate(view).read = true;
    }
    for (const ir::ViewId view : operands.written) {
      if (!is_opaque && !std::holds_alternative<ir::Fill>(stmt.op)) fate(view).computed = true;
    }
    const auto* result = std::get_if<ir::Return>(&stmt.op);
    if (result != nullptr && result->buffer) uses.buffers[result->buffer.index()].returned = true;
    if (is_opaque || effects.prints || (result != nullptr && result->value))
      uses.has_other_effect = true;
  });
  return uses;
}

const ir::Parameter* parameter_of(const ir::Kernel& kernel, ir::BufferId buffer) {
  const auto found = std::ranges::find(kernel.parameters, buffer, &ir::Parameter::buffer);
  return found == kernel.parameters.end() ? nullptr : &*found;
}

}  // namespace

void report_dropped_results(const ir::Kernel& kernel, bool lacks_return, Reporter& reporter) {
  const Uses uses = uses_of(kernel);
  bool has_effect = uses.has_other_effect;
  std::vector<ir::BufferId> unseen;
  for (size_t index = 0; index < uses.buffers.size(); ++index) {
    const ir::BufferId id(index);
    if (kernel[id].storage != ir::Storage::Global || !uses.buffers[index].computed) continue;
    const ir::Parameter* parameter = parameter_of(kernel, id);
    if (uses.buffers[index].returned ||
        (parameter != nullptr && parameter->passing != ir::Passing::Value)) {
      has_effect = true;
    } else {
      unseen.push_back(id);
    }
  }
  std::vector<ir::BufferId> dropped = unseen;
  std::erase_if(dropped, [&](ir::BufferId id) { return uses.buffers[id.index()].read; });
  if (dropped.empty() && !unseen.empty() && !has_effect) dropped = {unseen.back()};
  for (const ir::BufferId id : dropped) {
    const ir::Buffer& buffer = kernel[id];
    Finding& finding = reporter.report(
        codes::kResultDropped, buffer.location,
        fmt::format("`{}` is computed, but never reaches the caller", buffer.name),
        parameter_of(kernel, id) != nullptr
            ? fmt::format("a host tensor is copied back only if it is declared `&{}` or returned",
                          buffer.name)
            : fmt::format("end the kernel with `return {};`", buffer.name));
    // Beside a result that does arrive, it may be scratch that this configuration does not use.
    if (has_effect && !lacks_return) finding.severity = Severity::Note;
  }
}

}  // namespace croq::frontend
