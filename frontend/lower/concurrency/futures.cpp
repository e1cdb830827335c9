#include "frontend/lower/concurrency/futures.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/fragment_layout.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

using ir::Op;
using ir::VariableKind;

std::vector<Node> members_with(const Facts& facts, Node node) {
  for (const std::vector<Node>& group : facts.future_groups) {
    if (std::ranges::count(group, node) > 0) return group;
  }
  return {node};
}

void join(Facts& facts, Node first, Node second) {
  std::vector<Node> joined = members_with(facts, first);
  if (std::ranges::count(joined, second) > 0) return;
  const std::vector<Node> other = members_with(facts, second);
  std::erase(facts.future_groups, joined);
  std::erase(facts.future_groups, other);
  joined.insert(joined.end(), other.begin(), other.end());
  facts.future_groups.push_back(std::move(joined));
  facts.changed = true;
}

/// Puts futures in one group, and counts them as waited for: which is waited for varies.
std::vector<HandleId> gather(Context& cx, const std::vector<Value>& values) {
  std::vector<HandleId> ids;
  for (const Value& value : values) {
    if (!std::holds_alternative<HandleId>(value))
      fail_kind(cx, cx.place.location, "a future", value);
    ids.push_back(std::get<HandleId>(value));
    Handle& handle = cx.handles[ids.back()];
    const Handle& first = cx.handles[ids.front()];
    handle.awaited = true;
    if (handle.mma_number) throw NotModelled{"an MMA future that is swapped or selected"};
    if (cx.groups[handle.group].engine != cx.groups[first.group].engine) {
      throw NotModelled{"`dma` and `tma` futures that are swapped or selected together"};
    }
    join(cx.facts, first.node, handle.node);
  }
  return ids;
}

int unit_count(Context& cx, ir::Scope scope) {
  return static_cast<int>(split_by_unit(cx.block_threads(), scope).size());
}

/// Whether a view is the same wherever in the launch it is evaluated.
bool is_invariant(Context& cx, const ir::View& view) {
  bool invariant = true;
  for (const ExprId part : ir::exprs_of(view)) {
    ir::walk(cx.kernel, cx.know.expand(part), [&](ExprId, const ir::Expr& expr) {
      invariant = invariant && (expr.op != Op::Variable || cx.know[expr.variable].on_host ||
                                cx.kernel[expr.variable].kind == VariableKind::BlockIndex);
    });
  }
  return invariant;
}

bool same_view(Context& cx, const ir::View& left, const ir::View& right) {
  return left.buffer == right.buffer && same_shape(cx, ir::exprs_of(left), ir::exprs_of(right));
}

Tile slot_tile(Context& cx, const Handle& handle) {
  Tile tile = *cx.groups[handle.group].buffer;
  if (tile.open_axes > 0) subscript_tile(cx, tile, handle.slot, cx.place.location);
  return tile;
}

void rotate_values(Context& cx, const ExprIds& variables) {
  const ExprId first = cx.hold(variables.front(), "swapped");
  for (size_t nth = 0; nth < variables.size(); ++nth) {
    const ir::VariableId variable = cx.kernel[variables[nth]].variable;
    cx.emit(ir::Assign{variable, nth + 1 < variables.size() ? variables[nth + 1] : first});
  }
}

void wait_for_mma(Context& cx, size_t number) {
  if (number == 0) return;
  // Only MMAs of the scopes still open are sure to have been issued since.
  int pending = 0;
  for (const Context::Scope& scope : cx.scopes) {
    pending +=
        static_cast<int>(std::ranges::count_if(scope.mmas, [&](size_t n) { return n > number; }));
  }
  cx.emit(ir::WaitMma{pending});
}

}  // namespace

HandleId declare_handle(Context& cx, const ast::Name& name, Node node, ir::Engine engine) {
  const std::vector<Node> members = members_with(cx.facts, node);
  auto& group = cx.group_of_leader[members.front()];
  if (!group)
    group = cx.groups.add({name.text, name.location, static_cast<int>(members.size()), engine});
  Handle handle{name, node, group,
                cx.build.integer(std::ranges::find(members, node) - members.begin())};
  if (members.size() > 1) {
    handle.slot = cx.hold(handle.slot, name.text + "_slot", VariableKind::Mutable);
    if (std::ranges::any_of(members, [&](Node n) { return cx.facts.aimed_futures.contains(n); })) {
      handle.destination = cx.hold(cx.build.integer(0), name.text + "_tile", VariableKind::Mutable);
    }
  }
  const HandleId id = cx.handles.add(std::move(handle));
  cx.declare(name, id);
  return id;
}

HandleId handle_for(Context& cx, const ast::Transfer& transfer) {
  const ast::Name& name = *transfer.future;
  const Symbol* symbol = cx.find(name.text);
  if (const auto* id = symbol != nullptr ? std::get_if<HandleId>(&symbol->value) : nullptr) {
    const Handle& handle = cx.handles[*id];
    const HandleGroup& group = cx.groups[handle.group];
    const bool idle =
        handle.issue.transfer == nullptr || !cx.declared_here(name.text) || handle.awaited;
    const bool reusable = handle.placeholder || group.size > 1 || (handle.async && transfer.async);
    if (idle && reusable && !handle.mma_number) {
      if (group.engine == transfer.engine) return *id;
      if (handle.placeholder && group.size == 1 && !group.future) {
        cx.groups[handle.group].engine = transfer.engine;
        return *id;
      }
      throw NotModelled{"a future that both `dma` and `tma` issue on"};
    }
  }
  return declare_handle(cx, name, &transfer, transfer.engine);
}

Tile allocate_destination(Context& cx, std::optional<HandleId> handle, ir::Buffer buffer) {
  check_storage(cx, buffer.storage, buffer.name);
  for (ExprId& extent : buffer.shape) extent = buffer_extent(cx, extent, buffer.name);
  if (!handle) return whole_tile(cx, cx.add_buffer(std::move(buffer)));
  HandleGroup& group = cx.groups[cx.handles[*handle].group];
  if (!group.destinations.empty()) {
    throw NotModelled{"futures that are swapped together, only some with a declared destination"};
  }
  const auto in_reach = [&](const Tile& tile) {
    return buffer_of(cx, tile).storage == ir::Storage::Global ||
           (cx.launch && std::ranges::count(cx.launch->launch.buffers, tile.view().buffer) > 0);
  };
  if (group.buffer && in_reach(*group.buffer)) {
    const ir::BufferId wanted = cx.kernel.buffers.add(std::move(buffer));
    check_alike(cx, *group.buffer, whole_tile(cx, wanted));
  } else {
    if (group.size > 1) {
      buffer.shape.insert(buffer.shape.begin(), cx.build.integer(group.size));
      buffer.array_rank = 1;
    }
    group.buffer = whole_tile(cx, cx.add_buffer(std::move(buffer)));
  }
  cx.handles[*handle].data.reset();
  return slot_tile(cx, cx.handles[*handle]);
}

void aim(Context& cx, HandleId id, Tile destination) {
  Handle& handle = cx.handles[id];
  HandleGroup& group = cx.groups[handle.group];
  if (group.size == 1) {
    // A handle that outlives this scope must not keep this scope's variables.
    const bool outlives = !cx.declared_here(handle.name.text);
    const auto fixed = [&](const ir::View& view) { return is_invariant(cx, view); };
    handle.data_escapes =
        outlives && (destination.selector || !std::ranges::all_of(destination.cases, fixed));
    handle.data_scope = cx.scopes.back().serial;
    pin(cx, destination);
    handle.data = std::move(destination);
    return;
  }
  cx.facts.learn(cx.facts.aimed_futures, handle.node);
  if (!handle.destination) return;
  ExprIds numbers;
  for (const ir::View& view : destination.cases) {
    const auto found = std::ranges::find_if(group.destinations,
                                            [&](auto& old) { return same_view(cx, old, view); });
    numbers.push_back(cx.build.integer(found - group.destinations.begin()));
    if (found != group.destinations.end()) continue;
    if (group.data_used || group.buffer) {
      throw NotModelled{"a swapped future that gets a new destination after its data is used"};
    }
    group.destinations.push_back(view);
  }
  cx.emit(
      ir::Assign{cx.kernel[handle.destination].variable, pick(cx, destination.selector, numbers)});
}

ir::FutureSlot slot_of(Context& cx, HandleId id) {
  const Handle& handle = cx.handles[id];
  HandleGroup& group = cx.groups[handle.group];
  if (group.launch != cx.launch->node) {
    group.launch = cx.launch->node;
    group.future = cx.kernel.futures.add({group.name, group.size, group.location});
    cx.launch->launch.futures.push_back(group.future);
  }
  if (group.scope == ir::Scope::Block) return {group.future, handle.slot};
  cx.kernel.futures[group.future].slots = group.size * unit_count(cx, group.scope);
  const ExprId first = arithmetic(cx, Op::Mul, unit_number(cx, group.scope), group.size);
  return {group.future, cx.build.binary(Op::Add, first, handle.slot)};
}

void split_slots(Context& cx, HandleId handle, ir::Scope scope) {
  ir::Scope& current = cx.groups[cx.handles[handle].group].scope;
  current = std::min(current, scope);
}

Tile data_of(Context& cx, HandleId id, Location location) {
  const Handle& handle = cx.handles[id];
  HandleGroup& group = cx.groups[handle.group];
  if (handle.data) {
    const bool open = std::ranges::count(cx.scopes, handle.data_scope, &Context::Scope::serial) > 0;
    if (handle.data_escapes && !open)
      throw NotModelled{"the data of a future issued in an inner scope"};
    return as_tile(cx, *handle.data, location);
  }
  if (group.buffer) {
    const ir::BufferId buffer = group.buffer->view().buffer;
    if (cx.kernel[buffer].storage != ir::Storage::Global &&
        (!cx.launch || std::ranges::count(cx.launch->launch.buffers, buffer) == 0)) {
      cx.fail(
          codes::kFutureMisuse, location,
          fmt::format("the data of `{}` ended with the launch that copied it", handle.name.text));
    }
    return as_tile(cx, slot_tile(cx, handle), location);
  }
  if (group.destinations.empty() || !handle.destination) {
    cx.fail(codes::kFutureMisuse, location, fmt::format("`{}` has no data here", handle.name.text),
            "a future has data once a transfer is issued on it");
  }
  group.data_used = true;
  Tile tile{group.destinations, handle.destination};
  for (ir::View& view : tile.cases) {
    if (!is_invariant(cx, view))
      throw NotModelled{"the data of swapped futures whose destinations move"};
    check_alike(cx, {{tile.view()}}, {{view}});
    for (ir::Axis& axis : view.axes) {
      for (ExprId* part : {&axis.origin, &axis.extent, &axis.low, &axis.high})
        *part = cx.know.expand(*part);
    }
    for (ir::Enclosure& enclosure : view.enclosures) {
      for (ir::Enclosure::Side& side : enclosure.sides) {
        for (ExprId* part : {&side.low, &side.high}) *part = cx.know.expand(*part);
      }
    }
  }
  return as_tile(cx, tile, location);
}

HandleId select_future(Context& cx, ExprId index, const std::vector<Value>& choices) {
  const std::vector<HandleId> ids = gather(cx, choices);
  Handle selected = cx.handles[ids.front()];
  const auto chosen = [&](ExprId Handle::* part) {
    ExprIds values;
    for (const HandleId id : ids) values.push_back(cx.handles[id].*part);
    if (std::ranges::count(values, ExprId()) > 0) return ExprId();
    return cx.hold(pick(cx, index, values), "selected", VariableKind::Mutable);
  };
  selected.slot = chosen(&Handle::slot);
  selected.destination = chosen(&Handle::destination);
  selected.issue = {};
  return cx.handles.add(std::move(selected));
}

void wait_for(Context& cx, HandleId id) {
  Handle& handle = cx.handles[id];
  handle.awaited = handle.waited_explicitly = true;
  if (handle.mma_number) return wait_for_mma(cx, *handle.mma_number);
  if (handle.bound) {
    cx.fail(codes::kFutureMisuse, cx.place.location,
            fmt::format("`{}` completes on an event, so it cannot be waited for", handle.name.text),
            "wait for the event");
  }
  const HandleGroup& group = cx.groups[handle.group];
  const bool idle = !group.has_async && !handle.placeholder;
  if (!cx.launch || idle || !group.may_be_in_flight) return;
  cx.need_launch("`wait`");
  cx.emit(ir::WaitFuture{slot_of(cx, id), group.engine});
  if (group.engine == ir::Engine::Dma) cx.order(group.meeting, group.meeting_origin);
}

void check_all_awaited(Context& cx) {
  Finding* finding = nullptr;
  for (const Handle& handle : cx.handles) {
    if (!handle.async || handle.awaited) continue;
    const std::string& name = handle.name.text;
    if (finding != nullptr) {
      finding->related.push_back({handle.name.location, fmt::format("nor for `{}`", name)});
      continue;
    }
    const char* remedy = handle.issue.is_tma_load ? "add `wait {0};` or `trigger ... after {0};`"
                                                  : "add `wait {0};` before its data is used";
    finding = &cx.report(codes::kFutureNeverWaited, handle.name.location,
                         fmt::format("nothing waits for the future `{}`", name),
                         fmt::format(fmt::runtime(remedy), name));
  }
  if (finding != nullptr) finding->related.push_back({cx.kernel.location, "in this kernel"});
}

ExprId unit_number(Context& cx, ir::Scope scope) {
  return arithmetic(cx, Op::Div, cx.build.thread_id(), ir::unit_size(scope, kMaxBlockThreads));
}

ExprId is_leader(Context& cx, ir::Scope scope) {
  if (scope == ir::Scope::Thread || cx.place.threads.count() <= 1) return cx.build.boolean(true);
  std::vector<int> leaders;
  for (const ThreadSet& unit : split_by_unit(cx.place.threads, scope))
    leaders.push_back(lowest_thread(unit));
  const int size = ir::unit_size(scope, kMaxBlockThreads);
  const ExprId thread = cx.build.thread_id();
  const auto like_first = [&](int leader) { return leader % size == leaders.front() % size; };
  if (leaders.size() > 1 && std::ranges::all_of(leaders, like_first)) {
    return arithmetic(cx, Op::Equal, arithmetic(cx, Op::Rem, thread, size), leaders.front() % size);
  }
  ExprId any = cx.build.boolean(false);
  for (const int leader : leaders)
    any = cx.build.binary(Op::Or, any, arithmetic(cx, Op::Equal, thread, leader));
  return any;
}

void lower(Context& cx, const ast::Rotate& rotate) {
  std::vector<Value> values;
  values.reserve(rotate.futures.size());
  for (const ast::Expr& future : rotate.futures) values.push_back(evaluate(cx, future));
  const std::vector<HandleId> ids = gather(cx, values);
  for (ExprId Handle::* part : {&Handle::slot, &Handle::destination}) {
    ExprIds variables;
    for (const HandleId id : ids) variables.push_back(cx.handles[id].*part);
    // Until a round knows the group, there are no variables to exchange.
    const auto is_variable = [&](ExprId id) { return id && cx.kernel[id].op == Op::Variable; };
    if (std::ranges::all_of(variables, is_variable)) rotate_values(cx, variables);
  }
}

}  // namespace croq::frontend
