// Each index expression is printed once more, over intervals: a loop's index becomes its whole
// range and a loaded value becomes anything. Conditions are ignored, so the result can only be too
// large.

#include "codegen/mpi/footprint.h"

#include <algorithm>

#include "ir/analysis/regions.h"
#include "ir/ranks.h"
#include "ir/walk.h"
#include "support/text.h"

namespace croq::codegen::mpi {
namespace {

using ir::ExprId;
using ir::Op;

constexpr std::string_view kAny = "croq::mpi::Span::any()";

std::string point(const std::string& value) {
  return fmt::format("croq::mpi::Span::of({})", value);
}

std::string apply(std::string_view function, const std::vector<std::string>& operands) {
  return fmt::format("croq::mpi::{}({})", function, joined(operands));
}

/// The function of `span.h` for an operation on two integers, or nothing.
std::string_view function_for(Op op) {
  constexpr std::pair<Op, std::string_view> kFunctions[] = {
      {Op::Add, "add"}, {Op::Sub, "sub"},      {Op::Mul, "mul"}, {Op::Div, "div"},
      {Op::Rem, "rem"}, {Op::CeilDiv, "cdiv"}, {Op::Min, "min"}, {Op::Max, "max"}};
  const auto* found = std::ranges::find(kFunctions, op, &std::pair<Op, std::string_view>::first);
  return found != std::end(kFunctions) ? found->second : "";
}

class FootprintPrinter {
 public:
  FootprintPrinter(Function& function, const std::vector<ir::BufferId>& tensors, std::string tiles)
      : function_(function),
        kernel_(function.kernel),
        tensors_(tensors),
        tiles_(std::move(tiles)) {}

  void print(const Level& level, const std::string& indices) {
    for (size_t axis = 0; axis < level.loops.size(); ++axis)
      variables_[level.loops[axis]->index] = point(fmt::format("{}[{}]", indices, axis));
    ir::walk(kernel_, *level.body, [&](ir::StmtId, const ir::Stmt& stmt) {
      for (const ir::VariableId id : ir::operands_of(stmt).defined) set_inside_.insert(id);
      const auto* mma = std::get_if<ir::Mma>(&stmt.op);
      // This layout is read by its place in the whole buffer, whatever the view.
      leaves_views_ |= mma != nullptr && mma->metadata_layout == ir::MetadataLayout::PrepackedV2;
    });
    ir::walk(kernel_, *level.body, [&](ir::StmtId, const ir::Stmt& stmt) { visit(stmt); });
  }

 private:
  void visit(const ir::Stmt& stmt) {
    if (const auto* launch = std::get_if<ir::Launch>(&stmt.op)) {
      // Launches may share expressions, but not the range of a thread's id.
      spans_.clear();
      threads_ = launch->threads;
      for (const ir::GridAxis& axis : launch->grid) counts_[axis.index] = {{}, axis.extent};
    } else if (const auto* loop = std::get_if<ir::For>(&stmt.op)) {
      counts_[loop->index] = {loop->begin, loop->end};
    } else if (const auto* elements = std::get_if<ir::Apply>(&stmt.op)) {
      variables_[elements->row] =
          fmt::format("croq::mpi::Span::between(0, {})", elements->rows - 1);
      if (elements->columns > 0)
        variables_[elements->column] =
            fmt::format("croq::mpi::Span::between(0, {})", elements->columns - 1);
    }
    ir::walk_exprs(kernel_, stmt, [&](ExprId, const ir::Expr& expr) {
      if (expr.op == Op::Load) touch(expr.view, expr.operands);
    });
    if (const auto* store = std::get_if<ir::Store>(&stmt.op))
      return touch(store->view, store->indices);
    if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op))
      return touch(atomic->view, atomic->indices);
    const ir::Operands operands = ir::operands_of(stmt);
    for (const auto* views : {&operands.read, &operands.written}) {
      // C++ gets a pointer, and may go anywhere from it.
      for (const ir::ViewId view : *views) touch(view, {}, ir::is_one_of<ir::Call>(stmt));
    }
  }

  /// With no `indices`, the whole view.
  void touch(ir::ViewId id, const std::vector<ExprId>& indices, bool anywhere = false) {
    const ir::View& view = kernel_[id];
    const auto tensor = std::ranges::find(tensors_, view.buffer);
    if (tensor == tensors_.end()) return;
    const std::string tile = fmt::format("{}[{}]", tiles_, tensor - tensors_.begin());
    if (anywhere || leaves_views_) return function_.out.line("{}.add_run({});", tile, kAny);
    std::vector<std::string> box;
    size_t next_index = 0;
    for (const ir::Axis& axis : view.axes) {
      const bool indexed = !axis.squeezed && next_index < indices.size();
      const std::string within = indexed ? span(indices[next_index++]) : counting({}, axis.extent);
      box.push_back(named(apply("clipped", {apply("add", {span(axis.origin), within}),
                                            span(axis.low), span(axis.high)})));
    }
    if (view.frame == ir::Frame::Direct)
      return function_.out.line("{}.add({{{}}});", tile, joined(box));
    std::string element = span(view.offset);
    for (size_t nth = 0; nth < box.size(); ++nth) {
      const std::string along =
          fmt::format("croq::mpi::Span::between({0}.low, {0}.high)", box[nth]);
      element = apply("add", {element, apply("mul", {along, span(view.axes[nth].stride)})});
    }
    function_.out.line("{}.add_run({});", tile, element);
  }

  /// One name for each distinct text.
  std::string named(const std::string& value) {
    std::string& name = names_[value];
    if (name.empty()) {
      name = function_.out.claim(fmt::format("span{}", names_.size()));
      function_.out.line("const croq::mpi::Span {} = {};", name, value);
    }
    return name;
  }

  std::string counting(ExprId begin, ExprId end) {
    return named(apply("counting", {span(begin), span(end)}));
  }

  /// No expression means zero.
  std::string span(ExprId id) {
    if (!id) return point("0");
    if (const auto found = spans_.find(id); found != spans_.end()) return found->second;
    std::string value = derive(id);
    return spans_[id] = std::move(value);
  }

  std::string derive(ExprId id) {
    const ir::Expr expr = kernel_[id];
    if (!ir::is_integer(expr.type)) return std::string(kAny);
    if (expr.op == Op::Literal) return typed(point(function_.value(id)), expr.type);
    if (expr.op == Op::ThreadId) return counting({}, threads_);
    if (expr.op == Op::Variable) return variable(expr.variable);
    if (expr.op == Op::Cast) return cast(span(expr.operands[0]), expr.type);
    if (expr.op == Op::Select)
      return named(apply("hull", {span(expr.operands[1]), span(expr.operands[2])}));
    const std::string_view function = function_for(expr.op);
    if (function.empty()) return std::string(kAny);
    return typed(named(apply(function, {span(expr.operands[0]), span(expr.operands[1])})),
                 expr.type);
  }

  /// `S32` arithmetic that wraps on its way to an index is a fault; a cast to it is not.
  std::string typed(const std::string& value, ir::Type type) {
    return type == ir::Type::S32 ? value : cast(value, type);
  }

  std::string cast(const std::string& value, ir::Type type) {
    if (type == ir::Type::S64) return value;
    return named(fmt::format("{}.within({}ll, {}ll)", value, ir::lowest(type), ir::highest(type)));
  }

  std::string variable(ir::VariableId id) {
    if (const auto found = variables_.find(id); found != variables_.end()) return found->second;
    if (const auto found = counts_.find(id); found != counts_.end())
      return counting(found->second.first, found->second.second);
    if (!set_inside_.contains(id)) return typed(point(function_.name(id)), kernel_[id].type);
    const ExprId value = function_.algebra.facts().definition(id);
    return value && kernel_[id].kind != ir::VariableKind::Mutable ? span(value) : std::string(kAny);
  }

  Function& function_;
  const ir::Kernel& kernel_;
  const std::vector<ir::BufferId>& tensors_;
  std::string tiles_;
  bool leaves_views_ = false;
  ExprId threads_;
  std::set<ir::VariableId> set_inside_;
  std::map<ir::VariableId, std::string> variables_;
  /// The bounds of loops and grids.
  std::map<ir::VariableId, std::pair<ExprId, ExprId>> counts_;
  std::map<ExprId, std::string> spans_;
  std::map<std::string, std::string> names_;
};

}  // namespace

Level level_of(const ir::Kernel& kernel, const ir::For& outermost) {
  Level level;
  for (const ir::For* loop = &outermost; loop != nullptr && ir::is_over_ranks(*loop);) {
    level.loops.push_back(loop);
    level.body = &loop->body;
    loop = loop->body.size() == 1 ? std::get_if<ir::For>(&kernel[loop->body[0]].op) : nullptr;
  }
  return level;
}

void print_footprint(Function& function, const Level& level,
                     const std::vector<ir::BufferId>& tensors, const std::string& indices,
                     const std::string& tiles) {
  FootprintPrinter(function, tensors, tiles).print(level, indices);
}

}  // namespace croq::codegen::mpi
