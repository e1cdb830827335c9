// A barrier orders what its participant set did since it last met against what the participant set
// does until it next meets. Both are found by searching the control-flow graph from the barrier,
// and it can go if no pair from the two sides needs an order. Other synchronisation makes orders
// transitive, so it counts as a conflict with everything, with two exceptions. A wait that the
// whole participant set executes alike has already told each thread whatever the barrier could pass
// on, and an arrival says nothing about the accesses that follow it.
//
// All that holds only while a participant set meets at one statement. A barrier whose participant
// set reaches beyond its role pairs with whichever the other threads come to next, so every barrier
// after it stays.
//
// Barriers are judged one at a time, each with the earlier verdicts applied.

#include <algorithm>
#include <bitset>
#include <map>

#include "codegen/analysis/uniformity.h"
#include "codegen/passes/passes.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

constexpr size_t kMaxThreads = 1024;

/// What happens on one side of a barrier.
struct Side {
  Effects memory;
  bool prints = false;
  bool waits = false;
  bool arrives = false;
  bool signals = false;

  bool any() const { return !memory.empty() || prints || waits || arrives || signals; }
  bool needs_order_with(const Side& after) const {
    return memory.conflicts_with(after.memory) || (prints && after.prints) ||
           (signals && after.any()) || ((after.signals || after.arrives) && any()) ||
           (arrives && after.waits);
  }
};

class Eliminator {
 public:
  Eliminator(Algebra& algebra, const ir::Region& body)
      : algebra_(algebra),
        kernel_(algebra.kernel()),
        body_(body),
        block_size_(static_cast<int>(algebra.thread().range().high + 1)) {
    const ir::Kernel& kernel = kernel_;
    ir::walk(kernel, body, [&](StmtId id, const ir::Stmt& stmt) {
      Effects effects = own_effects(kernel, stmt);
      const auto is_private = [&](ir::BufferId buffer) { return !is_common(kernel[buffer]); };
      std::erase_if(effects.reads, is_private);
      std::erase_if(effects.writes, is_private);
      const auto* copy = std::get_if<ir::Copy>(&stmt.op);
      if (copy != nullptr && copy->future) in_copies_.add(effects);
      if (is_warpgroup_mma(kernel, stmt)) in_mmas_.add(effects);
      nodes_[id].effects = std::move(effects);
      order_.push_back(id);
    });
    link(body, {}, {.threads = std::vector<bool>(block_size_, true)});
  }

  std::set<StmtId> run() {
    for (const StmtId id : order_) {
      if (pairs_elsewhere(id)) pin_from(id);
    }
    for (const StmtId id : order_) {
      if (!is_candidate(id)) continue;
      uniformity_.reset();
      if (!search(id, &Node::before).needs_order_with(search(id, &Node::after)))
        dropped_.insert(id);
    }
    return dropped_;
  }

 private:
  struct Node {
    std::vector<StmtId> before;
    std::vector<StmtId> after;
    Effects effects;
    /// The regions around it, outermost first.
    std::vector<const ir::Region*> nest;
    bool in_role = false;
    /// Those that the roles around it let through.
    std::bitset<kMaxThreads> threads;
  };
  struct Context {
    std::vector<const ir::Region*> nest;
    bool in_role = false;
    StmtId loop;
    StmtId after_loop;
    std::vector<bool> threads;
  };

  void connect(StmtId from, StmtId to) {
    if (!to) return;
    nodes_[from].after.push_back(to);
    nodes_[to].before.push_back(from);
  }

  /// Gives the statement with which the region begins, or `next` if it is empty.
  StmtId link(const ir::Region& region, StmtId next, Context context) {
    context.nest.push_back(&region);
    std::bitset<kMaxThreads> threads;
    for (size_t thread = 0; thread < context.threads.size(); ++thread)
      threads[thread] = context.threads[thread];
    for (size_t index = region.size(); index-- > 0; next = region[index]) {
      const StmtId id = region[index];
      const ir::Stmt& stmt = kernel_[id];
      nodes_[id].nest = context.nest;
      nodes_[id].in_role = context.in_role;
      Context inner = context;
      nodes_[id].threads = threads;
      if (const auto* role = std::get_if<ir::Role>(&stmt.op)) {
        inner.in_role = true;
        inner.threads = possible_threads(algebra_, role->condition, context.threads);
      }
      const bool loops = is_one_of<ir::For, ir::While, ir::Apply>(stmt);
      if (loops) {
        inner.loop = id;
        inner.after_loop = next;
      }
      for (const ir::Region* nested : ir::operands_of(stmt).regions) {
        connect(id, link(*nested, loops ? id : next, inner));
      }
      if (is_one_of<ir::Break>(stmt)) connect(id, context.after_loop);
      if (is_one_of<ir::Continue>(stmt)) connect(id, context.loop);
      connect(id, next);
    }
    return next;
  }

  bool is_candidate(StmtId id) {
    const auto* barrier = std::get_if<ir::Barrier>(&kernel_[id].op);
    if (barrier == nullptr || barrier->origin == ir::Origin::Written) return false;
    if (barrier->participants.scope > ir::Scope::Block) return false;
    return !pinned_.contains(id);
  }

  /// Whether it is a barrier whose participant set has threads that the roles around it keep out.
  bool pairs_elsewhere(StmtId id) {
    const auto* barrier = std::get_if<ir::Barrier>(&kernel_[id].op);
    const Node& node = nodes_[id];
    if (barrier == nullptr || !node.in_role) return false;
    const auto members = threads_where(algebra_, barrier->participants.mask, block_size_);
    if (!members) return true;
    const int unit =
        ir::unit_size(std::min(barrier->participants.scope, ir::Scope::Block), block_size_);
    for (int first = 0; first < block_size_; first += unit) {
      bool present = false;
      bool absent = false;
      for (int thread = first; thread < std::min(first + unit, block_size_); ++thread)
        (node.threads[thread] ? present : absent) |= (*members)[thread];
      if (present && absent) return true;
    }
    return false;
  }

  void pin_from(StmtId start) {
    for (std::vector<StmtId> pending = {start}; !pending.empty();) {
      const StmtId id = pending.back();
      pending.pop_back();
      if (pinned_.insert(id).second)
        std::ranges::copy(nodes_[id].after, std::back_inserter(pending));
    }
  }

  bool covers(const ir::Participants& outer, const ir::Participants& inner) const {
    if (outer.scope < inner.scope) return false;
    return !outer.mask || (inner.mask && ir::same_value(kernel_, outer.mask, inner.mask));
  }

  bool executed_by_all_participants(StmtId id, StmtId barrier) {
    const auto& nest = nodes_[barrier].nest;
    if (std::ranges::find(nest, nodes_[id].nest.back()) == nest.end()) return false;
    if (!uniformity_) {
      std::vector<bool> threads(block_size_);
      for (int thread = 0; thread < block_size_; ++thread)
        threads[thread] = nodes_[barrier].threads[thread];
      uniformity_.emplace(algebra_, body_, std::move(threads),
                          std::get<ir::Barrier>(kernel_[barrier].op).participants.scope);
    }
    return uniformity_->is_uniform(id);
  }

  void record(StmtId id, StmtId barrier, Side& side) {
    const ir::Stmt& stmt = kernel_[id];
    side.memory.add(nodes_[id].effects);
    side.arrives |= is_one_of<ir::Arrive>(stmt);
    side.prints |= is_one_of<ir::Print>(stmt);
    side.signals |= is_one_of<ir::Barrier, ir::NamedBarrier, ir::Fence, ir::InitEvent, ir::Atomic,
                              ir::Call, ir::Exit, ir::Unsupported>(stmt);
    if (is_one_of<ir::WaitMma>(stmt)) side.memory.add(in_mmas_);
    if (const auto* copy = std::get_if<ir::Copy>(&stmt.op)) {
      side.signals |= copy->engine == ir::Engine::Tma;
    }
    const auto* future = std::get_if<ir::WaitFuture>(&stmt.op);
    const auto* event = std::get_if<ir::WaitEvent>(&stmt.op);
    if (future != nullptr && future->engine == ir::Engine::Dma) {
      side.memory.add(in_copies_);
    } else if (future != nullptr || event != nullptr) {
      side.waits = true;
      side.signals |=
          (event != nullptr && !event->phases) || !executed_by_all_participants(id, barrier);
    }
  }

  Side search(StmtId barrier, std::vector<StmtId> Node::* direction) {
    const ir::Participants& participants = std::get<ir::Barrier>(kernel_[barrier].op).participants;
    Side side;
    std::set<StmtId> seen;
    std::vector<StmtId> pending = nodes_[barrier].*direction;
    while (!pending.empty()) {
      const StmtId id = pending.back();
      pending.pop_back();
      if (!seen.insert(id).second) continue;
      // The search runs on through the barrier itself, which will not be there in any iteration.
      if (id != barrier && !dropped_.contains(id) &&
          (nodes_[id].threads & nodes_[barrier].threads).any()) {
        const auto* other = std::get_if<ir::Barrier>(&kernel_[id].op);
        if (other != nullptr && covers(other->participants, participants)) continue;
        record(id, barrier, side);
      }
      const std::vector<StmtId>& neighbours = nodes_[id].*direction;
      pending.insert(pending.end(), neighbours.begin(), neighbours.end());
    }
    return side;
  }

  Algebra& algebra_;
  const ir::Kernel& kernel_;
  const ir::Region& body_;
  int block_size_;
  std::map<StmtId, Node> nodes_;
  std::vector<StmtId> order_;
  Effects in_copies_;
  Effects in_mmas_;
  std::set<StmtId> pinned_;
  std::set<StmtId> dropped_;
  /// Among the participant set of the barrier that is being judged.
  std::optional<Uniformity> uniformity_;
};

/// A loop of MMAs that ends with an added barrier often needs it only once, afterwards. Repeating
/// it there changes nothing, and lets the search drop whichever of the two it can.
ir::Region repeat_barriers_after_loops(ir::Kernel& kernel, const ir::Region& region) {
  ir::Region result;
  for (const StmtId id : region) {
    result.push_back(id);
    const auto* loop = std::get_if<ir::For>(&kernel[id].op);
    if (loop == nullptr || loop->body.empty() || !contains<ir::Mma>(kernel, loop->body)) continue;
    const ir::Stmt last = kernel[loop->body.back()];
    const auto* barrier = std::get_if<ir::Barrier>(&last.op);
    if (barrier == nullptr || barrier->origin != ir::Origin::Added) continue;
    if (contains<ir::Exit>(kernel, loop->body)) continue;
    // The mask must mean the same outside the loop.
    std::set<ir::VariableId> set_inside;
    ir::walk(kernel, {id}, [&](StmtId, const ir::Stmt& stmt) {
      for (const auto variable : ir::operands_of(stmt).defined) set_inside.insert(variable);
    });
    bool portable = true;
    ir::walk_exprs(kernel, last, [&](ir::ExprId, const ir::Expr& expr) {
      portable &= !set_inside.contains(expr.variable);
    });
    if (portable) result.push_back(kernel.stmts.add(last));
  }
  return result;
}

}  // namespace

void drop_redundant_barriers(ir::Kernel& kernel) {
  for (const StmtId launch : launches_of(kernel)) {
    rewrite_regions(kernel, launch, [&](const ir::Region& region) {
      return repeat_barriers_after_loops(kernel, region);
    });
    Algebra algebra(kernel);
    algebra.facts().enter(launch);
    const auto dropped = Eliminator(algebra, std::get<ir::Launch>(kernel[launch].op).body).run();
    rewrite_regions(kernel, launch, [&](ir::Region region) {
      std::erase_if(region, [&](StmtId id) { return dropped.contains(id); });
      return region;
    });
  }
}

}  // namespace croq::codegen
