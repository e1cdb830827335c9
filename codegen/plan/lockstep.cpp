// The threads of an AMD wave share one program counter, so branches run one after the other, and a
// thread that waits in one holds up its neighbours in the next. A wait is safe when the whole wave
// makes it, or when no other part of the wave has a signal still to give. Only conditions on the
// thread's id are followed; any other is taken to be the same for the whole wave.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/plan/planner.h"

namespace croq::codegen {
namespace {

using Threads = std::vector<bool>;

/// A statement through which threads wait for each other or let each other go.
struct Site {
  ir::StmtId id;
  Threads threads;
  /// The outermost loop around it, if any.
  ir::StmtId loop;
  bool waits = false;
  bool signals = false;
  ir::EventId event;
};

class LockstepChecker {
 public:
  explicit LockstepChecker(Planner& planner)
      : planner_(planner),
        wave_(planner.plan.features.lockstep_threads),
        threads_(static_cast<int>(planner.algebra.thread().range().high + 1)) {}

  void run() {
    collect(planner_.launch.body, Threads(threads_, true), {});
    for (size_t waiter = 0; waiter < sites_.size(); ++waiter) {
      if (!sites_[waiter].waits) continue;
      for (size_t other = 0; other < sites_.size(); ++other) {
        const bool in_one_loop = sites_[waiter].loop && sites_[waiter].loop == sites_[other].loop;
        if (sites_[other].signals && (other > waiter || in_one_loop))
          check(sites_[waiter], sites_[other]);
      }
    }
  }

 private:
  void collect(const ir::Region& region, const Threads& active, ir::StmtId loop) {
    for (const ir::StmtId id : region) {
      const ir::Stmt& stmt = planner_.kernel[id];
      add_site({id, active, loop});
      const ir::Operands operands = ir::operands_of(stmt);
      for (size_t nth = 0; nth < operands.regions.size(); ++nth) {
        const bool branches = is_one_of<ir::If, ir::Role>(stmt);
        collect(*operands.regions[nth],
                branches ? taking(operands.exprs.front(), nth == 0, active) : active,
                !loop && is_one_of<ir::For, ir::While>(stmt) ? id : loop);
      }
    }
  }

  Threads taking(ir::ExprId condition, bool holds, Threads active) {
    if (holds) return possible_threads(planner_.algebra, condition, std::move(active));
    const auto chosen = threads_where(planner_.algebra, condition, threads_);
    for (int thread = 0; chosen && thread < threads_; ++thread)
      active[thread] = active[thread] && !(*chosen)[thread];
    return active;
  }

  void add_site(Site site) {
    const auto& op = planner_.kernel[site.id].op;
    if (const auto* barrier = std::get_if<ir::Barrier>(&op)) {
      site.waits = site.signals = reaches_beyond(barrier->participants, site.threads);
    } else if (const auto* named = std::get_if<ir::NamedBarrier>(&op)) {
      site.waits = named->blocking;
      site.signals = true;
    } else if (const auto* wait = std::get_if<ir::WaitEvent>(&op)) {
      site.waits = true;
      site.signals = !wait->phases;
      site.event = wait->target.event;
    } else if (const auto* arrive = std::get_if<ir::Arrive>(&op)) {
      site.signals = true;
      site.event = arrive->target.event;
    } else if (const auto* future = std::get_if<ir::WaitFuture>(&op)) {
      site.waits = future->engine == ir::Engine::Tma;
    } else if (const auto* copy = std::get_if<ir::Copy>(&op)) {
      site.signals = copy->engine == ir::Engine::Tma && copy->future;
    }
    if (site.waits || site.signals) sites_.push_back(std::move(site));
  }

  /// Whether the participant set may have threads that are not at this statement. Those that are
  /// depend on nobody else, and meet like any others that run the same code.
  bool reaches_beyond(const ir::Participants& participants, const Threads& active) {
    if (participants.scope > ir::Scope::Block) return true;
    const auto fixed = fix_participants(planner_.algebra, participants, threads_);
    if (!fixed) return false;
    return std::ranges::any_of(fixed->units, [&](int unit) {
      const ThreadRun run = fixed->run_in(unit);
      const auto first = active.begin() + run.first;
      const auto last = active.begin() + std::min(run.first + run.size, threads_);
      return std::find(first, last, true) != last && std::find(first, last, false) != last;
    });
  }

  void check(const Site& waiter, const Site& other) const {
    for (int first = 0; first < threads_; first += wave_) {
      bool some_wait = false;
      bool held_up = false;
      bool shared = false;
      for (int thread = first; thread < std::min(first + wave_, threads_); ++thread) {
        some_wait |= waiter.threads[thread];
        held_up |= other.threads[thread] && !waiter.threads[thread];
        shared |= other.threads[thread] && waiter.threads[thread];
      }
      // What the waiters also take part in later cannot be what they wait for, unless it counts
      // towards the same event.
      if (!some_wait || !held_up || (shared && !(waiter.event && waiter.event == other.event)))
        continue;
      throw Inexpressible{
          planner_.kernel[waiter.id].location,
          fmt::format("a wait by part of a wave: on {}, threads {} to {} run in lockstep, so the "
                      "others among them could not reach line {}; give each role whole waves",
                      planner_.target.name, first, first + wave_ - 1,
                      planner_.kernel[other.id].location.line)};
    }
  }

  Planner& planner_;
  int wave_;
  int threads_;
  std::vector<Site> sites_;
};

}  // namespace

void check_lockstep(Planner& planner) {
  if (planner.plan.features.lockstep_threads > 1) LockstepChecker(planner).run();
}

}  // namespace croq::codegen
