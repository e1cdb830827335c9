#include "interp/check/outputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/walk.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

template <typename Test>
int64_t first_where(const Allocation& allocation, Test holds) {
  int64_t element = 0;
  while (!holds(allocation.taint(element))) ++element;
  return element;
}

/// Points at each statement that writes the buffer, and at the launch that it is in.
void add_writers(const Context& context, ir::BufferId buffer, Finding& finding) {
  const ir::Kernel& kernel = context.kernel;
  ir::StmtId launch;
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    if (std::holds_alternative<ir::Launch>(stmt.op)) launch = id;
    for (const ir::ViewId view : ir::operands_of(stmt).written) {
      if (kernel[view].buffer != buffer) continue;
      if (launch) finding.related.push_back({kernel[launch].location, "the grid"});
      launch = {};
      finding.related.push_back({stmt.location, "the rest is written here"});
    }
  });
}

void check_output(Context& context, const Allocation& allocation, Location end) {
  if (allocation.poisoned() > 0) {
    const int64_t element =
        first_where(allocation, [](Taint taint) { return taint > kNeverWritten; });
    context.reporter.tainted_use(allocation.taint(element), end,
                                 "reaches the caller in " + allocation.describe(element));
  }
  const bool is_partial = !context.options.blocks.empty();
  const std::optional<Element>& known = context.options.never_written;
  // What was `unset` may stay so.
  if (std::ranges::count(context.kernel.parameters, allocation.buffer, &ir::Parameter::buffer) > 0)
    return;
  if (allocation.unwritten() == 0 || (is_partial && !(known && known->buffer == allocation.buffer)))
    return;
  const int64_t element =
      first_where(allocation, [](Taint taint) { return taint == kNeverWritten; });
  Finding finding(
      codes::kOutputNotWritten, end,
      fmt::format("`{}` is returned with {}{} of its {} elements never written", allocation.name,
                  is_partial ? "at least " : "", allocation.unwritten(), allocation.size()));
  finding.label = (is_partial ? "one is " : "the first is ") + allocation.describe(element);
  finding.related.push_back({allocation.declared, "declared here, with no initial value"});
  add_writers(context, allocation.buffer, finding);
  finding.hint =
      "cover every element (round grids and loops up with `cdiv`, and guard the edge), or "
      "give the tensor an initial value";
  context.reporter.add(std::move(finding));
}

}  // namespace

void check_outputs(Context& context, const Allocation* returned, Location end) {
  if (returned != nullptr) check_output(context, *returned, end);
  for (const ir::Parameter& parameter : context.kernel.parameters) {
    if (parameter.kind != ir::ParameterKind::Tensor || parameter.passing == ir::Passing::Value)
      continue;
    check_output(context, *context.globals[parameter.buffer.index()], parameter.location);
  }
}

}  // namespace croq::interp
