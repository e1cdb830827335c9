#include "frontend/lower/concurrency/events.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/fragment_layout.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

using ir::Op;
using ir::Origin;
using ir::Scope;

EventRef event_of(Context& cx, const ast::Expr& expr) {
  const Value value = evaluate(cx, expr);
  if (!std::holds_alternative<EventRef>(value)) fail_kind(cx, expr.location, "an event", value);
  return std::get<EventRef>(value);
}

EventArray& shared_event(Context& cx, const EventRef& ref) {
  EventArray& array = cx.events[ref.array];
  if (!array.event) throw NotModelled{"a `global` or `local` event"};
  cx.need_launch("an event operation");
  return array;
}

/// Every slot that the reference names.
std::vector<ir::EventSlot> slots_of(Context& cx, const EventRef& ref) {
  const EventArray& array = shared_event(cx, ref);
  const int slots = cx.kernel[array.event].slots;
  if (ref.order) return {{array.event, arithmetic(cx, Op::Rem, ref.order, slots)}};
  ExprId first = cx.build.integer(0);
  int64_t count = slots;
  for (size_t d = 0; d < ref.subscripts.size(); ++d) {
    // The first subscript is in range if the others and the slot are.
    if (d > 0 && !cx.literal(ref.subscripts[d])) {
      cx.require(is_below(cx, ref.subscripts[d], array.extents[d]), codes::kIndexOutOfBounds,
                 fmt::format("index {{}} is outside dimension {} of `{}`, whose extent is {{}}", d,
                             array.name.text),
                 {ref.subscripts[d], array.extents[d]});
    }
    count /= *cx.literal(array.extents[d]);
    const ExprId offset = arithmetic(cx, Op::Mul, ref.subscripts[d], count);
    first = arithmetic(cx, Op::Add, first, offset, cx.place.location);
  }
  std::vector<ir::EventSlot> named;
  named.reserve(count);
  for (int64_t nth = 0; nth < count; ++nth)
    named.push_back({array.event, arithmetic(cx, Op::Add, first, nth)});
  return named;
}

void note_use(Context& cx, EventArray& array, ThreadSet& users) {
  if (cx.place.in_role) {
    users |= cx.place.threads;
  } else if (&users == &array.triggerers || cx.legacy()) {
    array.used_outside_roles = true;
    array.used_by_some = array.used_by_some || cx.place.conditional_on_thread;
  }
}

/// The generation that a wait in the current dialect means.
ExprId generation_of(Context& cx, const EventRef& ref) {
  const EventArray& array = cx.events[ref.array];
  const int slots = cx.kernel[array.event].slots;
  if (ref.order) return arithmetic(cx, Op::Div, ref.order, slots);
  if (ref.subscripts.empty()) return array.waits;
  ExprId step = cx.place.loop_variable ? cx.place.loop_variable : cx.build.integer(0);
  if (ref.chosen) step = arithmetic(cx, Op::Max, arithmetic(cx, Op::Sub, step, 1), 0);
  return arithmetic(cx, Op::Div, step, slots);
}

/// A legacy wait on a cluster's event does not arrive, and counts its phases slot by slot.
void wait_counted(Context& cx, const EventArray& array, const ir::EventSlot& slot) {
  const ExprId seen = cx.build.load(array.slot_waits, {slot.slot}, cx.place.location);
  const ExprId phases = cx.hold(arithmetic(cx, Op::Add, seen, 1), "phases");
  cx.emit(ir::WaitEvent{slot, phases});
  cx.emit(ir::Store{array.slot_waits, {slot.slot}, phases});
}

void wait_for_event(Context& cx, const EventRef& ref) {
  cx.events[ref.array].waited = true;
  const std::vector<ir::EventSlot> slots = slots_of(cx, ref);
  EventArray& array = cx.events[ref.array];
  note_use(cx, array, array.waiters);
  for (const ir::EventSlot& slot : slots) {
    if (array.slot_waits) {
      wait_counted(cx, array, slot);
    } else if (cx.legacy()) {
      cx.emit(ir::WaitEvent{.target = slot, .arrives = true});
    } else {
      cx.emit(ir::WaitEvent{slot,
                            arithmetic(cx, Op::Add, generation_of(cx, ref), array.ready ? 0 : 1)});
    }
  }
  if (!cx.legacy() && !ref.order && ref.subscripts.empty()) {
    cx.emit(ir::Assign{cx.kernel[array.waits].variable, arithmetic(cx, Op::Add, array.waits, 1)});
  }
}

void wait_for_future(Context& cx, HandleId id, Location location) {
  const Handle& handle = cx.handles[id];
  const HandleGroup& group = cx.groups[handle.group];
  if (!group.has_async && !handle.async && !handle.placeholder && group.size == 1) {
    cx.fail(codes::kFutureMisuse, location,
            fmt::format("`{}` is synchronous, so there is nothing to wait for", handle.name.text),
            "drop the wait, or make the transfer `.async`");
  }
  wait_for(cx, id);
}

Issue bindable_load(Context& cx, const ast::Expr& expr) {
  const Value value = evaluate(cx, expr);
  if (!std::holds_alternative<HandleId>(value)) fail_kind(cx, expr.location, "a future", value);
  Handle& handle = cx.handles[std::get<HandleId>(value)];
  const std::string& name = handle.name.text;
  if (!handle.issue.is_tma_load || !handle.async || handle.waited_explicitly || handle.bound) {
    const char* reason = handle.waited_explicitly ? "has been waited for"
                         : handle.bound           ? "already completes on an event"
                                                  : "is no asynchronous TMA load";
    cx.fail(codes::kFutureMisuse, expr.location,
            fmt::format("`{}` {}, so it cannot complete on this event", name, reason),
            fmt::format("write `wait {};` and then a plain `trigger`", name));
  }
  handle.awaited = handle.bound = true;
  cx.facts.learn(cx.facts.bound_loads, handle.issue.transfer);
  return handle.issue;
}

/// The slot as it can be computed at a load, before the variables that were declared since.
ExprId slot_at(Context& cx, ExprId slot, const Issue& load) {
  const auto is_late = [&](ExprId id) {
    return cx.kernel[id].op == Op::Variable &&
           cx.kernel[id].variable.index() >= load.variables_before;
  };
  slot =
      cx.know.rewrite(slot, [&](ExprId id) { return is_late(id) ? cx.know.expand(id) : ExprId(); });
  ir::walk(cx.kernel, slot, [&](ExprId id, const ir::Expr&) {
    if (is_late(id))
      throw NotModelled{"an event slot that is computed after the load that it completes"};
  });
  return slot;
}

void bind_loads(Context& cx, const ast::Trigger& trigger) {
  std::vector<Issue> loads;
  loads.reserve(trigger.after.size());
  for (const ast::Expr& future : trigger.after) loads.push_back(bindable_load(cx, future));
  const EventRef ref = event_of(cx, trigger.events.front());
  const std::vector<ir::EventSlot> slots = slots_of(cx, ref);
  if (trigger.events.size() != 1 || slots.size() != 1 || trigger.cluster) {
    cx.fail(codes::kEventMisuse, cx.place.location,
            "loads complete on one slot of one event of their block",
            "write `trigger full.at(k) after a, b;`");
  }
  EventArray& array = cx.events[ref.array];
  array.completes_loads = true;
  if (!array.first_trigger) array.first_trigger = cx.place.location;
  std::ranges::sort(loads, {}, &Issue::guard);
  ir::EventSlot slot = slots.front();
  for (const Issue& load : loads) {
    slot.slot = slot_at(cx, slots.front().slot, load);
    ir::walk(cx.kernel, {load.guard}, [&](ir::StmtId id, const ir::Stmt&) {
      if (auto* copy = std::get_if<ir::Copy>(&cx.kernel.stmts[id].op)) copy->event = slot;
    });
  }
  const ir::StmtId arrival = cx.kernel.stmts.add({ir::Arrive{slot}, cx.place.location});
  std::get<ir::If>(cx.kernel.stmts[loads.back().guard].op).then_body.push_back(arrival);
}

void arrive(Context& cx, const EventRef& ref, bool cluster) {
  const std::vector<ir::EventSlot> slots = slots_of(cx, ref);
  EventArray& array = cx.events[ref.array];
  if (!array.first_trigger) array.first_trigger = cx.place.location;
  const auto emit_all = [&] {
    for (const ir::EventSlot& slot : slots) cx.emit(ir::Arrive{slot, cluster});
  };
  if (!cluster) {
    note_use(cx, array, array.triggerers);
    return emit_all();
  }
  array.cluster_triggerers |= cx.place.threads;
  cx.launch->reaches_peers = true;
  cx.hazard(Hazard::ClusterStart);
  cx.order(Scope::Warpgroup, Origin::Added);
  cx.emit(ir::If{is_leader(cx, Scope::Warpgroup), cx.region(emit_all)});
}

bool is_cluster_event(Context& cx, const std::string& name) {
  return ast::contains<ast::Trigger>(cx.launch->node->body, [&](const ast::Trigger& trigger) {
    return trigger.cluster && std::ranges::any_of(trigger.events, [&](const ast::Expr& event) {
             return ast::base_name(event) == name;
           });
  });
}

void add_counters(Context& cx, EventArray& array, int slots) {
  const std::string name = array.name.text + "_waits";
  const ExprId zero = cx.build.integer(0);
  if (!cx.legacy()) {
    array.waits = cx.hold(zero, name, ir::VariableKind::Mutable);
  } else if (is_cluster_event(cx, array.name.text)) {
    const ir::BufferId buffer = cx.add_buffer({.name = name,
                                               .type = ir::Type::S32,
                                               .storage = ir::Storage::Local,
                                               .shape = {cx.build.integer(slots)},
                                               .location = array.name.location});
    array.slot_waits = cx.kernel.views.add(cx.build.whole(buffer, array.name.location));
    cx.emit(ir::Fill{array.slot_waits, zero, {Scope::Thread}});
  }
}

/// Removes the barrier that ends the events declared just before, so that they share one.
bool continues_declarations(Context& cx) {
  ir::Region& region = *cx.place.region;
  if (region.size() < 2 ||
      !std::holds_alternative<ir::InitEvent>(cx.kernel[region.rbegin()[1]].op)) {
    return false;
  }
  const auto* barrier = std::get_if<ir::Barrier>(&cx.kernel[region.back()].op);
  if (barrier == nullptr || barrier->origin == Origin::Written) return false;
  region.pop_back();
  return true;
}

ExprId arrival_count(Context& cx, const EventArray& array) {
  const ir::Launch& launch = cx.launch->launch;
  const auto count = [&](size_t number) { return cx.build.integer(static_cast<int64_t>(number)); };
  if (array.stated_count) return array.stated_count;
  if (array.completes_loads) return count(1);
  if (array.cluster_triggerers.any()) {
    return count(split_by_unit(array.cluster_triggerers, Scope::Warpgroup).size() *
                 launch.cluster_size);
  }
  const ThreadSet counted = cx.legacy() ? array.triggerers | array.waiters : array.triggerers;
  const bool whole_block = array.used_outside_roles && !array.used_by_some;
  if (counted.any() && !(cx.legacy() && whole_block)) {
    const bool open_ended = cx.launch->known.threads == 0 && counted[kMaxBlockThreads - 1];
    const int64_t left_out = kMaxBlockThreads - static_cast<int64_t>(counted.count());
    return open_ended ? arithmetic(cx, Op::Sub, launch.threads, left_out) : count(counted.count());
  }
  // Under an `if`, the language assumes that all but one warpgroup take part.
  const bool spares_one = array.used_by_some && cx.launch->known.threads > ir::kWarpgroupSize &&
                          (array.extents.empty() || cx.launch->has_async_roles);
  return spares_one ? arithmetic(cx, Op::Sub, launch.threads, ir::kWarpgroupSize) : launch.threads;
}

/// Choreo counts only roles under a `group` or `group-4` level, and guesses from the block's size.
bool miscounted_by_choreo(Context& cx, const EventArray& array) {
  const OpenLaunch& open = *cx.launch;
  const bool by_roles = array.triggerers.any() && open.launch.unit != Scope::Thread;
  if (array.stated_count || array.completes_loads || by_roles || open.known.threads == 0)
    return false;
  const bool specialised = open.has_async_roles && open.launch.unit == Scope::Warpgroup;
  int guess = open.known.threads - (array.extents.empty() || specialised ? ir::kWarpgroupSize : 0);
  if (array.cluster_triggerers.any() && !array.extents.empty()) {
    guess = (open.known.threads / ir::kWarpgroupSize - 1) * open.launch.cluster_size;
  }
  return cx.literal(cx.kernel[array.event].count) != guess;
}

}  // namespace

void subscript_event(Context& cx, EventRef& event, ExprId index, const ast::Expr& syntax) {
  const EventArray& array = cx.events[event.array];
  if (event.order || event.subscripts.size() == array.extents.size()) {
    cx.fail(codes::kRankMismatch, syntax.location,
            fmt::format("`{}` has one subscript too many", array.name.text));
  }
  check_index(cx, index, array.extents[event.subscripts.size()], array.name.text, syntax.location);
  event.subscripts.push_back(index);
  event.chosen = syntax.kind == ast::ExprKind::Conditional;
}

EventRef event_at(Context& cx, EventRef event, const ast::Expr& at) {
  const EventArray& array = cx.events[event.array];
  if (array.extents.size() != 1 || !event.subscripts.empty() || event.order ||
      at.operands.size() != 2) {
    cx.fail(codes::kEventMisuse, at.location,
            fmt::format("`.at` takes one step number on a ring of events, which `{}` is not here",
                        array.name.text),
            "a ring is declared as `shared event full[4];`");
  }
  event.order = integer_of(cx, at.operands[1]);
  return event;
}

ir::EventSlot completion_slot(Context& cx, const ast::Expr& event) {
  const std::vector<ir::EventSlot> slots = slots_of(cx, event_of(cx, event));
  if (slots.size() != 1) {
    cx.fail(codes::kEventMisuse, event.location, "a load completes on one slot of an event",
            "write `.async<full[stage]>`");
  }
  return slots.front();
}

void finish_events(Context& cx) {
  for (const Id<EventArray> id : cx.launch->events) {
    const EventArray& array = cx.events[id];
    cx.kernel.events[array.event].count = convert(cx, arrival_count(cx, array), ir::Type::S32);
    if (!cx.legacy() && array.first_trigger && miscounted_by_choreo(cx, array))
      cx.hazards.add(Hazard::EventCount, array.name.location);
    if (!array.first_trigger || array.waited || cx.incomplete) continue;
    cx.report(codes::kEventNeverWaited, *array.first_trigger,
              fmt::format("`{}` is triggered, but nothing waits for it", array.name.text),
              "add the `wait`, or remove the event")
        .related.push_back({array.name.location, "declared here"});
  }
}

void lower(Context& cx, const ast::EventDeclaration& declaration) {
  const bool shared =
      declaration.storage.value_or(cx.launch ? ir::Storage::Shared : ir::Storage::Global) ==
      ir::Storage::Shared;
  if (declaration.storage)
    check_storage(cx, *declaration.storage, declaration.declarators[0].name.text);
  if (shared && cx.place.in_role) {
    cx.fail(codes::kMisplacedStatement, cx.place.location,
            "an event cannot be declared inside `inthreads`",
            "declare it where the whole block can set it up");
  }
  const int64_t count =
      declaration.count ? constant_of(cx, *declaration.count, "an arrival count") : 1;
  if (count < 1 || count > ir::kMaxEventArrivals) {
    cx.fail(codes::kEventMisuse, declaration.count->location,
            fmt::format("an event cannot wait for {} arrivals", count),
            fmt::format("the count is from 1 to {}", ir::kMaxEventArrivals));
  }
  const Scope users = shared && cx.launch->launch.cluster_size > 1 ? Scope::Cluster : Scope::Block;
  if (shared && !continues_declarations(cx) && cx.place.loops > 0) cx.order(users, Origin::Added);
  for (const ast::Declarator& declarator : declaration.declarators) {
    EventArray array{.name = declarator.name,
                     .extents = array_extents(cx, declarator),
                     .ready = declarator.initial.has_value()};
    if (declaration.count) array.stated_count = cx.build.integer(count);
    if (shared) {
      const int slots = static_cast<int>(*cx.literal(product(cx, array.extents)));
      array.event = cx.kernel.events.add({array.name.text, slots, {}, array.name.location});
      cx.launch->launch.events.push_back(array.event);
      add_counters(cx, array, slots);
      cx.emit(ir::InitEvent{array.event});
    }
    const Id<EventArray> id = cx.events.add(std::move(array));
    if (shared) cx.launch->events.push_back(id);
    cx.declare(declarator.name, EventRef{id});
  }
  if (shared) cx.order(users, users == Scope::Cluster ? Origin::Added : Origin::Implicit);
}

void lower(Context& cx, const ast::Wait& wait) {
  for (const ast::Expr& target : wait.targets) {
    const Value value = evaluate(cx, target);
    if (const auto* handle = std::get_if<HandleId>(&value)) {
      wait_for_future(cx, *handle, target.location);
    } else if (const auto* event = std::get_if<EventRef>(&value)) {
      wait_for_event(cx, *event);
    } else {
      fail_kind(cx, target.location, "a future or an event", value);
    }
    flush_postponed(cx);
  }
}

void lower(Context& cx, const ast::Trigger& trigger) {
  if (!trigger.after.empty()) return bind_loads(cx, trigger);
  for (const ast::Expr& event : trigger.events) {
    arrive(cx, event_of(cx, event), trigger.cluster);
    flush_postponed(cx);
  }
}

}  // namespace croq::frontend
