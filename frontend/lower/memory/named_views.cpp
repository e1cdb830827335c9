// A statement holds only the view that it finally works on, so the author's names for views are
// kept apart, for the debugger.
#include <cstdint>
#include <utility>

#include "frontend/lower/context.h"

namespace croq::frontend {
namespace {

constexpr Position kEndOfKernel{UINT32_MAX, 0};

void add_name(Context& cx, Context::Scope& scope, const ast::Name& name, const Tile& tile) {
  scope.named_views.push_back(cx.kernel.named_views.size());
  cx.kernel.named_views.push_back(
      {name.text,
       name.location,
       kEndOfKernel,
       {tile.cases, tile.selector ? tile.selector : cx.build.integer(0)}});
}

}  // namespace

void Context::name_view(const ast::Name& name, const Value& value) {
  if (const auto* tile = std::get_if<Tile>(&value); tile != nullptr && !tile->view().name.empty())
    add_name(*this, scopes.back(), name, *tile);
  const auto* ref = std::get_if<FragmentRef>(&value);
  if (ref != nullptr && !fragments[ref->fragment].buffer && fragments[ref->fragment].source)
    add_name(*this, scopes.back(), name, *fragments[ref->fragment].source);
}

void Context::name_destinations() {
  named_transfers.resize(handles.size());
  auto named = named_transfers.begin();
  for (const Handle& handle : handles) {
    if (std::exchange(*named++, handle.issue.transfer) == handle.issue.transfer || !handle.data)
      continue;
    auto scope = scopes.rbegin();
    while (scope + 1 != scopes.rend() && !scope->symbols.contains(handle.name.text)) ++scope;
    add_name(*this, *scope, {handle.name.text + ".data", place.location}, *handle.data);
  }
}

void Context::close_scope() {
  Scope& scope = scopes.back();
  // Only now are all the destinations of futures that are swapped known.
  for (const auto& [text, symbol] : scope.symbols) {
    const auto* id = std::get_if<HandleId>(&symbol.value);
    if (id == nullptr || !handles[*id].destination) continue;
    const Handle& handle = handles[*id];
    add_name(*this, scope, {text + ".data", symbol.location},
             {groups[handle.group].destinations, handle.destination});
  }
  for (const size_t named : scope.named_views) kernel.named_views[named].last_use = last_statement;
  scopes.pop_back();
}

}  // namespace croq::frontend
