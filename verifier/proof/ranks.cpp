// Nothing orders the ranks of an `mpi` level, and each has its own copy of every tensor. They are
// independent if no element that one writes is touched by another: neither atomics nor equal values
// are an excuse.

#include <fmt/core.h>

#include <algorithm>

#include "ir/ranks.h"
#include "verifier/proof/proofs.h"

namespace croq::verifier {
namespace {

class RankProof {
 public:
  RankProof(const ir::Kernel& kernel, Ledger& ledger) : kernel_(kernel), ledger_(ledger) {}

  void run(const Trace& trace) {
    std::map<std::pair<ir::StmtId, ir::BufferId>, std::vector<const Access*>> by_level;
    for (const ThreadClass* thread_class : trace.thread_classes()) {
      for (const Access& access : thread_class->accesses) {
        const size_t depth = level_depth(*access.point);
        if (depth < access.point->loops.size())
          by_level[{access.point->loops[depth].stmt, access.buffer}].push_back(&access);
      }
    }
    for (const auto& [key, accesses] : by_level) {
      const ir::Region& body = std::get<ir::For>(kernel_[key.first].op).body;
      if (!ir::written_outer_buffers(kernel_, body)[key.second.index()]) continue;
      for (size_t second = 0; second < accesses.size(); ++second) {
        for (size_t first = 0; first <= second && !ledger_.has_enough(Claim::RaceFree); ++first)
          check(*accesses[first], *accesses[second]);
      }
    }
  }

 private:
  bool is_over_ranks(const Level& level) const { return ir::is_over_ranks(kernel_[level.stmt]); }

  /// How many of the point's loops stand outside the level.
  size_t level_depth(const Point& point) const {
    return std::ranges::find_if(point.loops,
                                [&](const Level& level) { return is_over_ranks(level); }) -
           point.loops.begin();
  }

  /// Any execution of the access within the same execution of the level.
  static Instance on_any_rank(const Access& access, size_t depth) {
    const Point& point = *access.point;
    Instance instance{&point};
    const auto rename = [&](Term symbol) {
      instance.names.bind(symbol, symbol.terms().twin(symbol, 1));
    };
    for (size_t nth = depth; nth < point.loops.size(); ++nth) {
      if (!point.loops[nth].trips.empty()) rename(point.loops[nth].iteration);
    }
    for (const Term element : access.elements) rename(element);
    if (point.thread_class->launch == nullptr) return instance;
    rename(point.thread_class->thread);
    for (const Term block : point.thread_class->launch->blocks) rename(block);
    return instance;
  }

  void check(const Access& first, const Access& second) {
    if (first.mode == Access::Mode::Read && second.mode == Access::Mode::Read) return;
    const size_t depth = level_depth(*second.point);
    const Instance a{first.point};
    const Instance b = on_any_rank(second, depth);
    const auto agree = [&](size_t nth) {
      return equal(a.point->loops[nth].iteration, b(b.point->loops[nth].iteration));
    };
    Term one_execution = a.terms().truth(true);
    Term one_rank = one_execution;
    for (size_t nth = 0; nth < depth; ++nth) one_execution = one_execution && agree(nth);
    for (size_t nth = depth; nth < b.point->loops.size() && is_over_ranks(b.point->loops[nth]);
         ++nth)
      one_rank = one_rank && agree(nth);
    const Term collide = all_of(a.terms(), {one_execution, !one_rank, first.guard, b(second.guard),
                                            same_element(first, a, second, b)});
    ledger_.discharge({.claim = Claim::RaceFree,
                       .location = b.point->location,
                       .what = fmt::format("this access to `{}` and the one on line {} touch "
                                           "different elements on different ranks",
                                           kernel_[first.buffer].name, a.point->location.line),
                       .violation = collide});
  }

  const ir::Kernel& kernel_;
  Ledger& ledger_;
};

}  // namespace

void prove_rank_independence(const ir::Kernel& kernel, const Trace& trace, Ledger& ledger) {
  RankProof(kernel, ledger).run(trace);
}

}  // namespace croq::verifier
