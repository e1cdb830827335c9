#include "codegen/print/device_statements.h"

#include <algorithm>

#include "codegen/print/copies.h"
#include "codegen/print/fragments.h"
#include "codegen/print/mmas.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/analysis/threads.h"
#include "ir/fragment_layout.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

/// A wait with more groups than this behind it waits for some of those too.
constexpr int kMaxPendingGroups = 7;

struct AtomicForm {
  /// The function that the hardware has for 32- and 64-bit integers, or empty.
  std::string_view native;
  /// The new value, given `old` and the operand as `{0}` and the type as `{1}`.
  std::string_view change;
};

AtomicForm form_of(ir::AtomicOp op, bool integer) {
  switch (op) {
    case ir::AtomicOp::Add: return {"add", integer ? "cq::add<{1}>(old, {0})" : "old + {0}"};
    case ir::AtomicOp::Sub: return {"", integer ? "cq::sub<{1}>(old, {0})" : "old - {0}"};
    case ir::AtomicOp::Min: return {"min", "cq::min<{1}>(old, {0})"};
    case ir::AtomicOp::Max: return {"max", "cq::max<{1}>(old, {0})"};
    case ir::AtomicOp::And: return {"and", "{1}(old & {0})"};
    case ir::AtomicOp::Or: return {"or", "{1}(old | {0})"};
    case ir::AtomicOp::Xor: return {"xor", "{1}(old ^ {0})"};
    case ir::AtomicOp::Exchange: return {"exchange", "{0}"};
    case ir::AtomicOp::Load:
    case ir::AtomicOp::Store:
    case ir::AtomicOp::CompareAndSwap: break;
  }
  return {"", "{0}"};
}

class DevicePrinter : public StatementPrinter {
 public:
  DevicePrinter(Function& function, const ir::Launch& launch, DeviceNames names)
      : StatementPrinter(function),
        kernel_(function.kernel),
        plan_(*function.plan),
        launch_(launch),
        names_(std::move(names)),
        has_wgmma_(std::ranges::any_of(plan_.mmas, [](const auto& entry) {
          return entry.second.kind == MmaPlan::Kind::Warpgroup;
        })) {
    reserve_callees(launch.body);
  }

  void print(const ir::Region& region) override {
    for (size_t index = 0; index < region.size(); ++index) {
      function_.mark(kernel_[region[index]].location);
      fence(plan_.fences_before, region[index]);
      if (ir::is_one_of<ir::Role>(kernel_[region[index]])) {
        index = print_roles(region, index);
      } else {
        dispatch(region[index]);
      }
      fence(plan_.fences_after, region[index]);
    }
  }

 private:
  using StatementPrinter::emit;

  void dispatch(StmtId id) override {
    std::visit([&](const auto& op) { emit(id, op); }, kernel_[id].op);
  }

  void fence(const std::map<StmtId, ProxyFence>& fences, StmtId id) {
    const auto found = fences.find(id);
    if (found == fences.end()) return;
    out_.line("cq::fence_proxy{}();", found->second == ProxyFence::Shared ? "_shared" : "");
  }

  std::optional<ir::ThreadSet> threads_of(StmtId id) {
    const auto* role = std::get_if<ir::Role>(&kernel_[id].op);
    if (role == nullptr || !plan_.threads) return std::nullopt;
    return ir::ThreadValues(kernel_, *plan_.threads, function_.algebra.facts())
        .exactly(role->condition);
  }

  /// Whether the role can be an `else` of those before it, which have the threads of `taken`.
  bool excludes(StmtId id, std::optional<ir::ThreadSet>& taken) {
    if (plan_.features.lockstep_threads > 1) return false;
    const auto own = threads_of(id);
    if (!own || !taken || plan_.fences_before.contains(id)) return false;
    if ((*own & *taken).any()) return false;
    *taken |= *own;
    return true;
  }

  /// Roles that share no thread become one chain, which lets each have its own registers. Gives the
  /// index of the last one printed.
  size_t print_roles(const ir::Region& region, size_t index) {
    auto taken = threads_of(region[index]);
    const BarrierContext outside = names_.barriers;
    for (bool first = true;; first = false) {
      const auto& role = std::get<ir::Role>(kernel_[region[index]].op);
      const std::string test = fmt::format("if ({})", function_.value(role.condition));
      first ? out_.open(test) : out_.reopen("else " + test);
      const auto participants =
          fix_participants(function_.algebra, role.participants, plan_.threads);
      names_.barriers.in_role = true;
      names_.barriers.splits_warps = !participants || !participants->run.whole_warps();
      function_.algebra.facts().supposing(role.condition, [&] { print(role.body); });
      if (index + 1 == region.size() || !excludes(region[index + 1], taken)) break;
      ++index;
    }
    out_.close();
    if (plan_.features.lockstep_threads > 1) out_.line("cq::reconverge();");
    names_.barriers = outside;
    return index;
  }

  /// Keeps the names that a tile operation needs to itself.
  void in_block(const std::function<void()>& body) {
    out_.open();
    body();
    out_.close();
  }

  /// A wait for MMAs names no registers, so reads of their results are tied to it here.
  void pin_results(StmtId id) {
    std::set<ir::ViewId> views;
    ir::walk(kernel_, {id}, [&](StmtId, const ir::Stmt& stmt) {
      for (const ir::ViewId view : ir::operands_of(stmt).read) views.insert(view);
      ir::walk_exprs(kernel_, stmt, [&](ir::ExprId, const ir::Expr& expr) {
        if (expr.view) views.insert(expr.view);
      });
    });
    std::set<std::string> names;
    for (const ir::ViewId view : views) {
      const auto fragment = plan_.fragments.find(kernel_[view].buffer);
      if (fragment == plan_.fragments.end() || !fragment->second.asynchronous) continue;
      names.insert(is_chosen_already(view) ? fragment_of(function_, view).name
                                           : function_.name(fragment->first));
    }
    for (const std::string& name : names) out_.line("cq::pin({});", name);
  }

  /// Whether the variables that pick a fragment of an array have their values yet.
  bool is_chosen_already(ir::ViewId view) {
    bool known = true;
    for (const ir::Axis& axis : kernel_[view].axes) {
      ir::walk(kernel_, axis.origin, [&](ir::ExprId, const ir::Expr& expr) {
        known &= !expr.variable || function_.is_declared(expr.variable);
      });
    }
    return known;
  }

  std::string slot_of(const std::string& array, ir::ExprId slot) {
    const Term nth = function_.algebra.term(slot);
    return nth == 0 ? array : fmt::format("&{}[{}]", array, function_.index(nth));
  }
  std::string event(const ir::EventSlot& target) {
    return slot_of(names_.events.at(target.event), target.slot);
  }

  void emit(StmtId id, const ir::Store& op) {
    const std::string value = function_.value(op.value);
    out_.line("{} = {};", function_.checked_element(op.view, op.indices, kernel_[id].location),
              value);
  }

  void emit(StmtId id, const ir::Atomic& op) {
    const ir::Type type = kernel_.buffer_of(op.view).type;
    const std::string type_text = type_name(type);
    const std::string place =
        "&" + function_.checked_element(op.view, op.indices, kernel_[id].location);
    if (op.op == ir::AtomicOp::Load)
      return assign(op.result, fmt::format("cq::atomic_load<{}>({})", type_text, place));
    if (op.op == ir::AtomicOp::Store)
      return out_.line("cq::atomic_store<{}>({}, {});", type_text, place,
                       function_.value(op.value));
    const bool word = ir::is_integer(type) && ir::bit_width(type) >= 32;
    const bool adds = (word || type >= ir::Type::F32) && op.op <= ir::AtomicOp::Sub;
    const bool common = plan_.features.concurrent && ir::is_common(kernel_.buffer_of(op.view));
    const AtomicForm form = form_of(op.op, !ir::is_float(type));
    std::string value = function_.value(op.value);
    if (common && (adds || (word && !form.native.empty()))) {
      if (op.op == ir::AtomicOp::Sub) {
        value = word ? fmt::format("cq::sub<{}>(0, {})", type_text, value)
                     : fmt::format("-({})", value);
      }
      return assign(op.result, fmt::format("cq::atomic_{}<{}>({}, {})", adds ? "add" : form.native,
                                           type_text, place, value));
    }
    const auto named = [&](std::string_view wanted, const std::string& text) {
      const std::string name = out_.claim(wanted);
      out_.line("const {} {} = {};", type_text, name, text);
      return name;
    };
    const std::string operand = named("operand", value);
    std::string change = fmt::format(fmt::runtime(form.change), operand, type_text);
    // A launch on the host keeps the arithmetic of the program's GPU.
    if (adds && type == ir::Type::F32 &&
        function_.unit.options.target->vendor == ir::Vendor::Nvidia &&
        kernel_.buffer_of(op.view).storage == ir::Storage::Global) {
      change = fmt::format("cq::add_flushing(old, {}{})", op.op == ir::AtomicOp::Sub ? "-" : "",
                           operand);
    }
    if (op.expected) {
      change = fmt::format("cq::same_bits(old, {}) ? {} : old",
                           named("expected", function_.value(op.expected)), change);
    }
    assign(op.result, fmt::format("cq::update{}({}, [&]({} old) {{ return {}; }})",
                                  common ? "" : "_own", place, type_text, change));
  }

  /// Where lanes run in lockstep, the compiler must not move a spin loop ahead of what others do.
  void emit(StmtId id, const ir::While& op) {
    const bool may_spin =
        plan_.features.lockstep_threads > 1 && ir::contains<ir::Atomic>(kernel_, op.body);
    if (may_spin) out_.line("cq::reconverge();");
    StatementPrinter::emit(id, op);
  }

  void emit(StmtId, const ir::Exit&) {
    if (plan_.defers_stores) out_.line("cq::wait_store_sources();");
    out_.line("return;");
  }

  void emit(StmtId id, const ir::Fill& op) {
    if (kernel_.buffer_of(op.destination).storage != ir::Storage::Fragment) {
      require_inside(function_, op.destination, kernel_[id].location);
      return in_block([&] { print_fill(function_, op); });
    }
    print_fragment_fill(function_, op, plan_.implied_fills.contains(id));
  }

  void emit(StmtId id, const ir::Copy& op) {
    if (op.source_edge == ir::Edge::Fault)
      require_inside(function_, op.source, kernel_[id].location);
    if (op.destination_edge == ir::Edge::Fault)
      require_inside(function_, op.destination, kernel_[id].location);
    if (op.engine == ir::Engine::Tma) return print_tensor_copy(id, op);
    const bool asynchronous = plan_.copies_asynchronously(kernel_, op);
    in_block([&] {
      print_copy(function_, op, print_members(function_, op.participants),
                 asynchronous ? Moves::MayBeInFlight : Moves::Done);
    });
    if (!op.future) {
      if (asynchronous && !plan_.chained_copies.contains(id)) out_.line("cq::wait_all_copies();");
    } else if (names_.dma_futures.contains(op.future->future)) {
      // A copy whose own future is never waited for joins the group of the next.
      out_.line("cq::commit_copies();");
      out_.line("{}.set({}, ++{});", names_.dma_futures.at(op.future->future),
                function_.value(op.future->slot), names_.copy_groups);
    }
  }

  void print_tensor_copy(StmtId id, const ir::Copy& op) {
    if (op.multicast && launch_.cluster_size > 1 && !plan_.features.clusters) {
      throw Inexpressible{kernel_[id].location, "a multicast on a target without clusters"};
    }

    const std::string future =
        op.future ? slot_of(names_.tma_futures.at(op.future->future).first, op.future->slot) : "";

    print_tma(function_, id, op, names_.maps, op.event ? event(*op.event) : future,
              launch_.cluster_size);
    if (op.future) out_.line("cq::arrive({});", future);
  }

  void emit(StmtId id, const ir::MoveFragment& op) {
    pin_results(id);
    in_block([&] { print_fragment_move(function_, op); });
    // Another block may overwrite it after an event, which orders only shared memory.
    if (launch_.cluster_size > 1 && plan_.features.tma && !plan_.strong_cluster_events &&
        !launch_.events.empty() &&
        kernel_.buffer_of(op.destination).storage == ir::Storage::Global) {
      out_.line("cq::fence_cluster();");
    }
  }

  void emit(StmtId id, const ir::Mma& op) {
    // One that is done at once still takes its turn among those in flight.
    const bool interrupts = has_wgmma_ && op.completion == ir::MmaCompletion::AtWait &&
                            plan_.mmas.at(id).kind != MmaPlan::Kind::Warpgroup;
    if (interrupts) {
      out_.line("cq::wait_mmas<0>();");
      pin_results(id);
    }
    in_block([&] { print_mma(function_, id); });
  }

  void emit(StmtId id, const ir::Apply& op) {
    pin_results(id);
    print_apply(function_, op, [&](const ir::Region& body) { print(body); });
    // Sums of an MMA's results must be done before the next MMA, or both need registers at once.
    const ir::BufferUses uses = ir::buffers_in(kernel_, {id});
    const auto is_result = [&](ir::BufferId buffer) {
      return plan_.fragments.contains(buffer) && plan_.fragments.at(buffer).asynchronous;
    };
    if (std::ranges::none_of(uses.reads, is_result)) return;
    for (const ir::BufferId buffer : uses.writes) {
      if (plan_.fragments.contains(buffer) && uses.reads.contains(buffer) && !is_result(buffer) &&
          kernel_[buffer].shape.size() == 2 && kernel_[buffer].array_rank == 0) {
        out_.line("cq::pin({});", function_.name(buffer));
      }
    }
  }

  void emit(StmtId, const ir::CombineRows& op) { print_combine_rows(function_, op); }

  void emit(StmtId id, const ir::Barrier& op) {
    if (plan_.store_waits.contains(id)) out_.line("cq::wait_store_sources();");
    print_barrier(function_, op.participants, names_.barriers);
  }

  void emit(StmtId, const ir::NamedBarrier& op) {
    const std::string id = function_.value(op.id);
    out_.line("cq::{}_named({}{}, {});", op.blocking ? "sync" : "arrive",
              names_.barriers.gates_argument(), id, function_.value(op.count));
  }

  void emit(StmtId, const ir::Shuffle& op) {
    const std::string value = function_.value(op.value);
    if (op.op == ir::ShuffleOp::Ballot)
      return assign(op.result, fmt::format("cq::ballot({})", value));
    assign(op.result, fmt::format("cq::shuffle<{}>({}, {})", type_name(kernel_[op.result].type),
                                  value, function_.value(op.lane)));
  }

  void emit(StmtId, const ir::Fence& op) {
    out_.line("cq::fence_{}();", op.scope > ir::Scope::Block ? "device" : "block");
  }

  void emit(StmtId, const ir::InitEvent& op) {
    const ir::Event& declared = kernel_[op.event];
    out_.line("if ({} == 0) cq::{}_events({}, {}, {});", function_.thread_name,
              plan_.reused_events.contains(op.event) ? "reset" : "init", names_.events.at(op.event),
              declared.slots, function_.value(declared.count));
  }

  void emit(StmtId, const ir::Arrive& op) {
    if (!op.cluster || launch_.cluster_size == 1)
      return out_.line("cq::arrive({});", event(op.target));
    if (plan_.strong_cluster_events) out_.line("cq::fence_cluster();");
    out_.line("cq::arrive_in_cluster({}, {});", event(op.target), launch_.cluster_size);
  }

  void emit(StmtId, const ir::WaitEvent& op) {
    const std::string slot = event(op.target);
    if (op.arrives) {
      out_.line("cq::arrive_and_wait({});", slot);
    } else {
      out_.line("cq::wait({}, {});", slot, function_.value(op.phases));
    }
    if (plan_.strong_cluster_events) out_.line("cq::fence_cluster();");
  }

  void emit(StmtId, const ir::WaitFuture& op) {
    const ir::FutureId future = op.target.future;
    const std::string slot = function_.value(op.target.slot);
    if (op.engine == ir::Engine::Tma && names_.tma_futures.contains(future)) {
      const auto& [barriers, waits] = names_.tma_futures.at(future);
      out_.line("cq::wait({}, {}.next({}));", slot_of(barriers, op.target.slot), waits, slot);
    } else if (names_.dma_futures.contains(future)) {
      // Each group in flight has a slot of its own.
      int others = -1;
      for (const auto& [other, tickets] : names_.dma_futures) others += kernel_[other].slots;
      out_.line("cq::wait_copies<{}>({} - {}.get({}));", std::min(others, kMaxPendingGroups),
                names_.copy_groups, names_.dma_futures.at(future), slot);
    }
  }

  void emit(StmtId, const ir::WaitMma& op) {
    if (has_wgmma_) out_.line("cq::wait_mmas<{}>();", std::min(op.pending, kMaxPendingGroups));
  }

  void emit(StmtId, const ir::SetRegisters& op) {
    if (plan_.sets_registers)
      out_.line("cq::{}_registers<{}>();", op.increase ? "raise" : "lower", op.count);
  }

  /// Roles are printed in chains, and the rest belong to the host.
  template <typename Op>
    requires(std::is_same_v<Op, ir::Role> || std::is_same_v<Op, ir::Launch> ||
             std::is_same_v<Op, ir::Allocate> || std::is_same_v<Op, ir::DeviceSync> ||
             std::is_same_v<Op, ir::Return>)
  [[noreturn]] void emit(StmtId id, const Op&) {
    throw Inexpressible{kernel_[id].location, "a statement of the host inside a launch"};
  }

  const ir::Kernel& kernel_;
  const LaunchPlan& plan_;
  const ir::Launch& launch_;
  DeviceNames names_;
  bool has_wgmma_;
};

}  // namespace

void print_device_statements(Function& function, const ir::Launch& launch, DeviceNames names) {
  DevicePrinter(function, launch, std::move(names)).print(launch.body);
  if (function.plan->defers_stores) function.out.line("cq::wait_store_sources();");
}

}  // namespace croq::codegen
