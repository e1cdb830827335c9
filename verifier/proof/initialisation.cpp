// Every element that is read, the returned tensor's included, must have a write that happens before
// the read. Which block, thread and iteration wrote it is guessed by inverting the write's indices;
// the solver then checks that one of the guesses is right for every read. By induction, nothing
// that is used derives from an unwritten element. A read whose value `liveness.h` shows to be
// dropped needs no write.
//
// What it can miss: a write whose indices `invert.h` cannot undo, such as a scatter through loaded
// indices, and any write past the first `kMaxWrites` that might supply the read.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/walk.h"
#include "support/invariant.h"
#include "verifier/proof/handoffs.h"
#include "verifier/proof/invert.h"
#include "verifier/proof/liveness.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/reuse.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

/// Tells the unknowns of an inversion from every other copy of their symbols.
constexpr int kUnknownGeneration = 2;
constexpr size_t kMaxWrites = 64;

/// Which of a write's iterations are taken from another execution instead of being solved for.
struct Anchor {
  const Instance* instance = nullptr;
  /// The innermost loop that they share is one iteration behind.
  bool previous = false;
};

/// By launch. The host has none, and any launch may lack one.
using Orders = std::map<const LaunchTrace*, Order*>;

Order* order_of(const Orders& orders, const Access& access) {
  const auto found = orders.find(access.point->thread_class->launch);
  return found == orders.end() ? nullptr : found->second;
}

/// The statements around the `Allocate` of each local buffer that has one, as the arrays of a
/// summarised call do. Such a buffer is new in each iteration of those that are loops.
using Scopes = std::map<ir::BufferId, std::set<ir::StmtId>>;

void find_scopes(const ir::Kernel& kernel, const ir::Region& region, std::set<ir::StmtId>& around,
                 Scopes& scopes) {
  for (const ir::StmtId id : region) {
    const auto* made = std::get_if<ir::Allocate>(&kernel[id].op);
    if (made != nullptr && is_private(kernel[made->buffer])) scopes[made->buffer] = around;
    around.insert(id);
    for (const ir::Region* inner : ir::operands_of(kernel[id]).regions)
      find_scopes(kernel, *inner, around, scopes);
    around.erase(id);
  }
}

class ReadProof {
 public:
  ReadProof(const ir::Buffer& buffer, const Trace& trace, const Orders& orders, const Access& read,
            std::set<ir::StmtId> scope = {})
      : buffer_(buffer),
        scope_(std::move(scope)),
        trace_(trace),
        orders_(orders),
        order_(order_of(orders, read)),
        read_(read),
        r_{read.point},
        life_(order_ != nullptr ? depth_of_life(order_->launch(), read.buffer) : 0) {}

  /// The formula that could not be refuted, or empty.
  Term run(const Oracle& oracle, const std::vector<const Access*>& writes) {
    const auto violation = [&](int hops) {
      const Past past = order_ != nullptr ? order_->past_of(start_of(read_.issue, r_), hops)
                                          : Past{.given = read_.used};
      Term unwritten = read_.guard && read_.used && past.given;
      if (order_ != nullptr) unwritten = unwritten && order_->in_slots_of(r_, r_);
      size_t tried = 0;
      for (const Access* write : writes) {
        if (!can_supply(*write)) continue;
        const Term without = unwritten && !written_by(*write, past);
        if (without == std::exchange(unwritten, without)) continue;
        // The first write is usually the one, so ask again only each time their number doubles.
        ++tried;
        if (tried == kMaxWrites) break;
        if ((tried & (tried - 1)) == 0 && oracle.refutes(unwritten, name_of(Claim::Initialised)))
          break;
      }
      return unwritten;
    };
    if (order_ != nullptr) return order_->attempt(oracle, Claim::Initialised, violation);
    return violation(1);
  }

 private:
  bool in_one_launch(const Access& write) const {
    return write.point->thread_class->launch == r_.thread_class().launch;
  }

  bool can_supply(const Access& write) const {
    if (is_private(buffer_)) return write.point->thread_class == &r_.thread_class();
    return buffer_.storage == ir::Storage::Global || in_one_launch(write);
  }

  Term in_one_life(const Instance& w) const {
    Term same = r_.terms().truth(true);
    const std::vector<Level>& own = read_.point->loops;
    const std::vector<Level>& other = w.point->loops;
    for (size_t nth = 0; nth < std::min(own.size(), other.size()); ++nth) {
      if (scope_.contains(own[nth].stmt))
        same = same && equal(w(other[nth].iteration), own[nth].iteration);
    }
    return same;
  }

  Term written_by(const Access& write, const Past& past) {
    std::vector<Anchor> anchors{{&r_}, {}};
    if (shared_depth(*write.point, *read_.point) > 0) anchors.push_back({&r_, true});
    for (size_t nth = 1; nth < past.points.size(); ++nth) {
      const Instance& point = past.points[nth].instance;
      if (&point.thread_class() == write.point->thread_class) anchors.push_back({&point});
    }
    std::vector<Term> ways;
    std::vector<TermMap<Term>> tried;
    for (const Anchor& anchor : anchors) {
      const Instance w = guess(write, anchor);
      if (std::find(tried.begin(), tried.end(), w.names.values()) != tried.end()) continue;
      tried.push_back(w.names.values());
      const auto supplies = [&](const Instance& at) {
        const Term writes_it = at.names.in_range(at.terms()) && at(write.guard) &&
                               same_element(write, at, read_, r_) && in_one_life(at);
        return writes_it.is_false() ? writes_it : writes_it && is_before(write, at, past);
      };
      ways.push_back(supplies(w));
      const Order* own = order_of(orders_, write);
      if (own == nullptr || in_one_launch(write) || !write.guard->has_calls) continue;
      for (const Handoffs::InLastBlock& last : own->handoffs->in_last_block(w))
        ways.push_back(!last.known || supplies(last.instance));
    }
    return any_of(r_.terms(), ways);
  }

  Instance guess(const Access& write, const Anchor& anchor) const {
    Terms& terms = r_.terms();
    const ThreadClass& thread_class = *write.point->thread_class;
    const Term zero = terms.literal(0);
    Substitution names;
    TermMap<Term> defaults;
    const auto set = [&](Term symbol, Term value, bool is_fixed) {
      const Term unknown = terms.twin(symbol, kUnknownGeneration);
      names.bind(symbol, is_fixed ? value : unknown);
      if (!is_fixed) defaults[unknown] = value;
    };
    const bool is_global = buffer_.storage == ir::Storage::Global;
    const bool nearby = in_one_launch(write);

    const std::vector<Level>& loops = write.point->loops;
    size_t shared = anchor.instance ? shared_depth(*write.point, *anchor.instance->point) : 0;
    if (!is_global) shared = std::max(shared, host_depth(*write.point));
    for (size_t nth = 0; nth < loops.size(); ++nth) {
      if (loops[nth].trips.empty()) continue;
      if (nearby && nth < life_) {
        set(loops[nth].iteration, read_.point->loops[nth].iteration, /*is_fixed=*/true);
        continue;
      }
      Term value =
          anchor.instance ? (*anchor.instance)(loops[nth].iteration) : loops[nth].iteration;
      if (anchor.previous && nth + 1 == shared) value = value - 1;
      set(loops[nth].iteration, nth < shared ? value : zero, nth < shared);
    }
    if (thread_class.launch != nullptr) {
      for (const Term block : thread_class.launch->blocks) {
        set(block, nearby ? block : zero, nearby && (!is_global || anchor.instance != nullptr));
      }
    }
    const bool own = &thread_class == &r_.thread_class();
    set(thread_class.thread, own ? r_.thread() : terms.literal(thread_class.threads.front()),
        is_private(buffer_));
    for (const Term element : write.elements) set(element, zero, /*is_fixed=*/false);

    std::vector<Equation> equations = equations_for(write.place, read_.place);
    for (const Term condition : conjuncts_of(write.point->when)) {
      if (condition.is(Kind::IsZero)) equations.push_back({condition[0], zero});
    }
    for (Equation& equation : equations) equation.pattern = names(equation.pattern);
    const Substitution solution = invert(std::move(equations), defaults, names(write.point->when));
    Instance w{write.point};
    for (const auto& [symbol, value] : names.values()) w.names.bind(symbol, solution(value));
    return w;
  }

  Term is_before(const Access& write, const Instance& w, const Past& past) {
    if (!in_one_launch(write) || order_ == nullptr) return before(w, r_);
    Term earlier_launch = r_.terms().truth(false);
    Term this_launch = !earlier_launch;
    for (size_t nth = 0; nth < host_depth(*w.point); ++nth) {
      const Term iteration = w.point->loops[nth].iteration;
      earlier_launch = earlier_launch || (this_launch && w(iteration) < iteration);
      this_launch = this_launch && equal(w(iteration), iteration);
    }
    for (size_t nth = host_depth(*w.point); nth < life_; ++nth) {
      this_launch =
          this_launch && equal(w(w.point->loops[nth].iteration), r_.point->loops[nth].iteration);
    }
    if (buffer_.storage != ir::Storage::Global) earlier_launch = r_.terms().truth(false);
    const bool by_one_thread = write.participants.scope == ir::Scope::Thread || is_private(buffer_);
    return earlier_launch ||
           (this_launch && (by_one_thread ? order_->precedes(write, w, past)
                                          : participants_are_done(write, w, past)));
  }

  /// Any participant may have had this element as its share.
  Term participants_are_done(const Access& write, const Instance& w, const Past& past) {
    Terms& terms = r_.terms();
    std::vector<Term> parts;
    for (const auto& thread_class : order_->launch().thread_classes) {
      const Term thread = terms.symbol("participant", Sort::Thread, thread_class->thread->range);
      std::vector<Term> ways{!Substitution(thread_class->thread, thread)(thread_class->domain),
                             !participates(trace_, write.participants, w, thread)};
      for (const Access* peer : thread_class->accesses_of(write.point->stmt)) {
        if (peer->mode != write.mode) continue;
        Term aligned;
        const Instance same = counterpart(w, *peer->point, thread, aligned);
        if (!aligned.is_false()) ways.push_back(aligned && order_->precedes(*peer, same, past));
      }
      parts.push_back(any_of(terms, ways));
    }
    return all_of(terms, parts);
  }

  const ir::Buffer& buffer_;
  const std::set<ir::StmtId> scope_;
  const Trace& trace_;
  const Orders& orders_;
  Order* order_;
  const Access& read_;
  const Instance r_;
  /// A write counts only in the read's own iteration of this many loops.
  size_t life_;
};

/// A condition on the coordinates of a buffer's elements, for the one at this place.
Term at_element(Term condition, const Place& place, const ir::Buffer& buffer) {
  if (place.frame != ir::Frame::Direct) return condition.terms().truth(true);
  Substitution coordinates;
  for (size_t axis = 0; axis < buffer.shape.size(); ++axis)
    coordinates.bind(condition.terms().parameter(axis), place.coordinates[axis]);
  return coordinates(condition);
}

bool reads_value(const ir::Kernel& kernel, const Access& access) {
  if (access.mode != Access::Mode::Atomic) return access.mode != Access::Mode::Write;
  return std::get<ir::Atomic>(kernel[access.point->stmt].op).op != ir::AtomicOp::Store;
}

std::vector<std::vector<const Access*>> writes_by_buffer(const ir::Kernel& kernel,
                                                         const Trace& trace) {
  std::vector<std::vector<const Access*>> writes(kernel.buffers.size());
  for (const ThreadClass* thread_class : trace.thread_classes()) {
    for (const Access& access : thread_class->accesses) {
      if (!reads_value(kernel, access)) writes[access.buffer.index()].push_back(&access);
    }
  }
  return writes;
}

/// Whether a table decides the size of its tile.
bool is_ragged(const Access* write) {
  return std::ranges::any_of(write->elements,
                             [](Term element) { return element->limit->has_calls; });
}

/// Whether the element that it leaves can depend on the one that was there.
bool updates(const Access& write) {
  return std::ranges::any_of(
      write.point->thread_class->accesses_of(write.point->stmt), [&](const Access* other) {
        return other->buffer == write.buffer && other->mode != Access::Mode::Write;
      });
}

/// Answers `IsFresh`.
class Freshness {
 public:
  Freshness(const ir::Kernel& kernel, const Trace& trace, const Orders& orders,
            const Oracle& oracle)
      : kernel_(kernel), trace_(trace), orders_(orders), oracle_(oracle) {}

  bool operator()(const Access& read, size_t loops) {
    const auto [entry, is_new] = known_.try_emplace({&read, loops});
    if (!is_new) return entry->second;
    std::vector<const Access*> writes;
    for (const auto& thread_class : read.point->thread_class->launch->thread_classes) {
      for (const Access& write : thread_class->accesses) {
        if (write.buffer == read.buffer && write.mode == Access::Mode::Write && !updates(write) &&
            common_loops(*write.point, *read.point) >= loops)
          writes.push_back(&write);
      }
    }
    if (writes.empty()) return false;
    std::set<ir::StmtId> scope;
    for (size_t nth = 0; nth < loops; ++nth) scope.insert(read.point->loops[nth].stmt);
    const Term open =
        ReadProof(kernel_[read.buffer], trace_, orders_, read, scope).run(oracle_, writes);
    return entry->second = open.empty() || oracle_.refutes(open, name_of(Claim::Initialised));
  }

 private:
  const ir::Kernel& kernel_;
  const Trace& trace_;
  const Orders& orders_;
  const Oracle& oracle_;
  std::map<std::pair<const Access*, size_t>, bool> known_;
};

}  // namespace

Obligation coverage_of(const ir::Kernel& kernel, const Trace& trace, const Access& output,
                       const Oracle& oracle) {
  const ir::Buffer& buffer = kernel[output.buffer];
  const Term open = ReadProof(buffer, trace, {}, output)
                        .run(oracle, writes_by_buffer(kernel, trace)[output.buffer.index()]);
  Obligation obligation = about(Claim::Coverage, {output.point},
                                fmt::format("all of `{}` is written", buffer.name), open);
  obligation.read = &output;
  return obligation;
}

void prove_initialisation(const ir::Kernel& kernel, const Trace& trace,
                          const std::vector<Order*>& orders, Ledger& ledger) {
  std::vector<bool> is_input(kernel.buffers.size());
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind == ir::ParameterKind::Tensor) is_input[parameter.buffer.index()] = true;
  }
  const auto writes = writes_by_buffer(kernel, trace);
  Scopes scopes;
  std::set<ir::StmtId> around;
  find_scopes(kernel, kernel.body, around, scopes);
  Orders by_launch;
  for (Order* order : orders) by_launch[&order->launch()] = order;
  CROQ_INVARIANT(by_launch.size() == trace.launches.size(), "every launch has an order");
  std::set<ir::BufferId> has_garbage;
  const IsFresh is_fresh = Freshness(kernel, trace, by_launch, ledger.oracle());
  for (const ThreadClass* thread_class : trace.thread_classes()) {
    for (const Access& read : thread_class->accesses) {
      const auto unset = trace.contract.unset.find(read.buffer);
      const bool has_unset = unset != trace.contract.unset.end();
      if (!reads_value(kernel, read) || (is_input[read.buffer.index()] && !has_unset)) continue;
      if (ledger.has_enough(Claim::Initialised)) return;
      const ir::Buffer& buffer = kernel[read.buffer];
      Access of_garbage = read;
      if (has_unset) of_garbage.used = read.used && at_element(unset->second, read.place, buffer);
      const auto attempt = [&] {
        return ReadProof(buffer, trace, by_launch, of_garbage, scopes[read.buffer])
            .run(ledger.oracle(), writes[read.buffer.index()]);
      };
      const auto leave_out_dropped = [&] {
        const Term used = may_be_used(kernel, read, is_fresh);
        of_garbage.used = of_garbage.used && used;
        return !used.is_true();
      };
      // Following the value costs more than most proofs, but less than one that fails.
      if (buffer.storage == ir::Storage::Shared &&
          std::ranges::any_of(writes[read.buffer.index()], is_ragged))
        has_garbage.insert(read.buffer);
      if (has_garbage.contains(read.buffer)) leave_out_dropped();
      Term open = attempt();
      if (!open.empty() && has_garbage.insert(read.buffer).second && leave_out_dropped())
        open = attempt();
      if (open.empty()) continue;
      const bool returned = std::holds_alternative<ir::Return>(kernel[read.point->stmt].op);
      const std::string what = returned
                                   ? fmt::format("all of `{}` is written", buffer.name)
                                   : fmt::format("`{}` is written before this read", buffer.name);
      Obligation obligation = about(Claim::Initialised, {read.point}, what, open);
      obligation.read = &read;
      ledger.discharge(std::move(obligation));
    }
  }
}

}  // namespace croq::verifier
