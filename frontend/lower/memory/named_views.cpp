// A statement holds only the view that it finally works on, so the author's names for views are kept
// apart, as entries of `Kernel::views` that nothing refers to. Only this file knows their form: one
// entry for each case, with a marked name, the scope as its range, and a leading axis whose origin is
// the selector.
#include "frontend/named_views.h"

#include <cstdint>

#include "frontend/lower/context.h"
#include <utility>

namespace croq::frontend {
namespace {

constexpr char kMark = '=';
constexpr Position kEndOfKernel{UINT32_MAX, 0};

void add_entries(Context& cx, Context::Scope& scope, const ast::Name& name, const Tile& tile) {
  const ExprId zero = cx.build.integer(0);
  const ExprId one = cx.build.integer(1);
  for (ir::View entry : tile.cases) {
    entry.name = kMark + name.text;
    entry.location = name.location;
    entry.location.range = {{name.location.line, name.location.column}, kEndOfKernel};
    // Regular shapes follow from the views that cut a frame, and a mere name must not add to them.
    for (ir::Axis& axis : entry.axes) axis.size = axis.extent;
    entry.axes.insert(entry.axes.begin(),
                      {tile.selector ? tile.selector : zero, one, zero, one, one, zero});
    scope.named_views.push_back(cx.kernel.views.add(std::move(entry)));
  }
}

}  // namespace

void Context::name_view(const ast::Name& name, const Value& value) {
  if (const auto* tile = std::get_if<Tile>(&value); tile != nullptr && !tile->view().name.empty())
    add_entries(*this, scopes.back(), name, *tile);
  const auto* ref = std::get_if<FragmentRef>(&value);
  if (ref != nullptr && !fragments[ref->fragment].buffer && fragments[ref->fragment].source)
    add_entries(*this, scopes.back(), name, *fragments[ref->fragment].source);
}

void Context::name_destinations() {
  named_transfers.resize(handles.size());
  auto named = named_transfers.begin();
  for (const Handle& handle : handles) {
    if (std::exchange(*named++, handle.issue.transfer) == handle.issue.transfer || !handle.data)
      continue;
    auto scope = scopes.rbegin();
    while (scope + 1 != scopes.rend() && !scope->symbols.contains(handle.name.text)) ++scope;
    add_entries(*this, *scope, {handle.name.text + ".data", place.location}, *handle.data);
  }
}

void Context::close_scope() {
  Scope& scope = scopes.back();
  // Only now are all the destinations of futures that are swapped known.
  for (const auto& [text, symbol] : scope.symbols) {
    const auto* id = std::get_if<HandleId>(&symbol.value);
    if (id == nullptr || !handles[*id].destination) continue;
    const Handle& handle = handles[*id];
    add_entries(*this, scope, {text + ".data", symbol.location},
                {groups[handle.group].destinations, handle.destination});
  }
  for (const ir::ViewId entry : scope.named_views)
    kernel.views[entry].location.range.end = last_statement;
  scopes.pop_back();
}

std::vector<NamedView> named_views(const ir::Kernel& kernel) {
  std::vector<NamedView> found;
  for (ir::View view : kernel.views) {
    if (!view.name.starts_with(kMark)) continue;
    view.name.erase(0, 1);
    const ExprId selector = view.axes.front().origin;
    view.axes.erase(view.axes.begin());
    if (found.empty() || found.back().view.selector != selector || found.back().name != view.name)
      found.push_back({view.name, view.location, view.location.range.end, {{}, selector}});
    found.back().view.cases.push_back(std::move(view));
  }
  return found;
}

}  // namespace croq::frontend
