#include "verifier/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/target.h"
#include "support/codes/language.h"
#include "verifier/derived.h"
#include "verifier/proof/handoffs.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/reuse.h"
#include "verifier/reference.h"

namespace croq::verifier {
namespace {

/// An assert that allows more than this only keeps indices within 32 bits, and means no real size.
constexpr Wide kLargestStatedSize = Wide{1} << 26;

std::string describe(const UnprovedObligation& unproved) {
  const Obligation& obligation = unproved.obligation;
  return fmt::format(unproved.answer == Answer::Undecided
                         ? fmt::runtime("line {}: the solver ran out of budget on whether {}")
                         : fmt::runtime("line {}: it could not be shown that {}"),
                     obligation.location.line, obligation.what);
}

std::string describe(const Gap& gap) {
  return fmt::format("line {}: proofs do not cover {}", gap.location.line, gap.what);
}

/// A failed check only reports; it does not change what the kernel goes on to do.
bool undermines_proofs(const UnprovedObligation& unproved) {
  return unproved.obligation.claim != Claim::Rule &&
         property_of(unproved.obligation) == Property::Bounds;
}

bool breaks_rule_on_shape(const Trace& trace, const Oracle& oracle) {
  const auto is_broken = [&](const Obligation& obligation) {
    return obligation.claim == Claim::Rule && obligation.goal.depends_only_on_shape() &&
           oracle.finds(obligation.violation, name_of(Claim::Rule));
  };
  return std::ranges::any_of(trace.thread_classes(), [&](const ThreadClass* thread_class) {
    return std::ranges::any_of(thread_class->obligations, is_broken);
  });
}

bool has_waits(const Trace& trace) {
  return std::ranges::any_of(trace.thread_classes(), [](const ThreadClass* thread_class) {
    return std::ranges::any_of(thread_class->flag_operations, &FlagOperation::is_wait);
  });
}

bool has_forwarded_loads(const Trace& trace) {
  return std::ranges::any_of(trace.thread_classes(), [](const ThreadClass* thread_class) {
    return !thread_class->forwarded_loads.empty();
  });
}

}  // namespace

struct Analysis::Concurrency {
  std::deque<Channels> channels;
  std::deque<Order> orders;
  std::deque<Handoffs> handoffs;
};

Analysis::Analysis(SymbolicKernel& symbolic, Requirements requirements, Stage stage)
    : symbolic_(symbolic),
      kernel_(symbolic.kernel),
      flow_(symbolic.flow),
      requirements_(std::move(requirements)),
      domain_(symbolic, requirements_),
      setting_{.follows_values = symbolic.follows_values},
      ledger_(Oracle(symbolic.solver, domain_.facts())),
      trace_(std::make_unique<Trace>()) {
  symbolic.solver.begin_task();
  try {
    for (const Input& input : symbolic.inputs) {
      setting_.values[input.variable] = domain_.lower(input.symbol);
    }
    add_derived_dimensions(kernel_, symbolic.terms, setting_.values);
    for (const Requirement& requirement : requirements_) {
      if (requirement.tensor == nullptr) continue;
      setting_.data_ranges[requirement.tensor->buffer] = {requirement.least,
                                                          domain_.lower(requirement.limit)};
    }
    if (kernel_.contract)
      setting_.contract = facts_of(kernel_, symbolic.terms, setting_.values, oracle());
    settle_trace(stage);
    check_grid_limits();
  } catch (const TooComplex& error) {
    give_up(Property::Bounds, error.what());
    give_up(Property::Divisibility, error.what());
  }
}

Analysis::Analysis(const Analysis& original, const ir::Kernel& reference, const Flow& flow)
    : symbolic_(original.symbolic_),
      kernel_(reference),
      flow_(flow),
      domain_(original.domain_),
      setting_(setting_for_reference(original, reference)),
      ledger_(Oracle(symbolic_.solver, domain_.facts() && allowed_by_reference(original, reference,
                                                                               flow, setting_))) {
  symbolic_.solver.begin_task();
  settle_trace(Stage::Final);
}

Analysis::~Analysis() = default;

void Analysis::settle_trace(Stage stage) {
  trace_ = make_trace(kernel_, flow_, symbolic_.terms, oracle(), setting_);
  const Effort effort = stage == Stage::Draft && breaks_rule_on_shape(*trace_, oracle())
                            ? Effort::Quick
                            : Effort::Full;
  for (const ThreadClass* thread_class : trace_->thread_classes()) {
    for (const Gap& gap : thread_class->gaps) ledger_.add_gap(gap);
    for (const Obligation& obligation : thread_class->obligations)
      ledger_.discharge(obligation, effort);
  }
  is_rough_ =
      effort == Effort::Quick && std::ranges::count(unproved_obligations(), Answer::Undecided,
                                                    &UnprovedObligation::answer) > 0;
}

std::vector<Order*> Analysis::orders() const {
  std::vector<Order*> all;
  all.reserve(concurrency_->orders.size());
  for (Order& order : concurrency_->orders) all.push_back(&order);
  return all;
}

/// Generated code refuses a grid that is too long. That is a fault of the kernel where its author
/// has said which sizes it is for, or the user which size to check.
void Analysis::check_grid_limits() {
  const Domain asserted(symbolic_, {});
  const auto is_stated = [&](Term extent) {
    return !extent->has_calls && std::ranges::all_of(symbolic_.inputs, [&](const Input& input) {
      const auto in_extent = [&](Term symbol) { return extent.mentions(symbol); };
      return std::ranges::none_of(domain_.lower(input.symbol)->symbols, in_extent) ||
             asserted.lower(input.symbol)->range.high <= kLargestStatedSize;
    });
  };
  for (const LaunchTrace& launch : trace_->launches) {
    for (size_t axis = 1; axis < launch.extents.size(); ++axis) {
      const Term fits = launch.extents[axis] <= ir::kMaxMinorGridExtent;
      if (launch.op->device != ir::Device::Gpu || !is_stated(launch.extents[axis])) continue;
      ledger_.discharge(
          {.claim = Claim::Rule,
           .location = launch.point->location,
           .what = fmt::format("dimension {} of this grid is within its limit", axis + 1),
           .violation = launch.domain && !fits,
           .goal = fits,
           .code = &codes::kGridLimit,
           .blocks = {launch.indices}});
    }
  }
}

void Analysis::give_up(Property property, const std::string& what) {
  ledger_.add_gap({property, kernel_.location, what});
}

void Analysis::prove_concurrency() {
  if (!std::exchange(proved_concurrency_, true)) check_concurrency(AfterBarriers::Stop);
}

void Analysis::look_past_barriers() {
  // Whatever has defeated the solver would cost several times as much at each later stage.
  if (!ledger_.is_clear(Property::Barrier) && !ledger_.has_enough(Claim::Pairing))
    check_concurrency(AfterBarriers::GoOn);
}

void Analysis::check_concurrency(AfterBarriers if_unproved) {
  symbolic_.solver.begin_task();
  const ir::Kernel& kernel = kernel_;
  concurrency_ = std::make_unique<Concurrency>();
  auto& [channels, orders, handoffs] = *concurrency_;
  Property stage = Property::Barrier;
  const auto is_undecided = [&](Claim claim) {
    return std::ranges::any_of(unproved_obligations(), [&](const UnprovedObligation& unproved) {
      return unproved.obligation.claim == claim && unproved.answer == Answer::Undecided;
    });
  };
  try {
    for (const LaunchTrace& launch : trace_->launches) {
      add_barriers(*trace_, launch, ledger_, channels.emplace_back());
      add_events(kernel, launch, ledger_, channels.back());
      orders.emplace_back(kernel, *trace_, launch, channels.back());
    }
    const bool goes_on = if_unproved == AfterBarriers::GoOn;
    const bool is_numbered = goes_on || ledger_.is_clear(Property::Barrier);
    for (size_t nth = 0; nth < orders.size() && is_numbered; ++nth) {
      prove_phases(kernel, orders[nth], ledger_);
    }
    // With only the phases unproved, a deadlock is still worth looking for as a witness.
    for (size_t nth = 0; nth < orders.size() && is_numbered; ++nth) {
      prove_progress(orders[nth], channels[nth], ledger_);
    }
    if (!goes_on && !ledger_.is_clear(Property::Barrier)) return;
    stage = Property::Race;
    const size_t before = unproved_obligations().size();
    for (Order& order : orders) prove_forwarding(kernel, order, ledger_);
    why_not_forwarded_.reset();
    if (unproved_obligations().size() > before)
      why_not_forwarded_ = describe(unproved_obligations()[before]);
    if (ledger_.has_enough(Claim::Pairing) || is_undecided(Claim::Progress)) throw TooComplex();
    for (Order& order : orders) {
      handoffs.emplace_back(kernel, order, oracle());
      prove_race_freedom(kernel, *trace_, order, ledger_);
      prove_reuses(kernel, order, ledger_);
    }
    prove_rank_independence(kernel, *trace_, ledger_);
    stage = Property::Uninit;
    if (is_undecided(Claim::RaceFree)) throw TooComplex();
    prove_initialisation(kernel, *trace_, this->orders(), ledger_);
    stage = Property::Deadlock;
    symbolic_.solver.begin_task();
    for (size_t nth = 0; nth < orders.size(); ++nth)
      prove_waits_end(kernel, orders[nth], channels[nth], ledger_);
  } catch (const TooComplex& error) {
    give_up(stage, error.what());
    if (has_waits(*trace_)) give_up(Property::Deadlock, error.what());
  }
}

std::vector<std::pair<ir::BufferId, UnprovedObligation>> Analysis::uncovered_outputs(
    Effort effort) const {
  std::vector<std::pair<ir::BufferId, UnprovedObligation>> uncovered;
  for (const Access& output : trace_->outputs) {
    Obligation obligation = coverage_of(kernel_, *trace_, output, oracle());
    const Answer answer =
        oracle().solve(obligation.violation, name_of(obligation.claim), effort).answer;
    if (answer != Answer::Impossible)
      uncovered.push_back({output.buffer, {std::move(obligation), answer}});
  }
  return uncovered;
}

bool Analysis::is_exact(const UnprovedObligation& unproved) const {
  const Obligation& obligation = unproved.obligation;
  bool exact = unproved.answer == Answer::Possible && obligation.code != nullptr &&
               !has_forwarded_loads(*trace_) &&
               !(obligation.claim == Claim::Overflow && trace_->suspects_overflow) &&
               std::ranges::none_of(unproved_obligations(), [](const UnprovedObligation& other) {
                 return other.obligation.claim == Claim::Summary;
               });
  visit(obligation.violation && domain_.facts(), [&](Term part) {
    const auto input = trace_->inputs.find(part->function);
    // The solver is told only part of what a contract says.
    exact =
        exact && (!part.is(Kind::Call) || (input != trace_->inputs.end() && input->second.indexed &&
                                           !ir::is_constrained(kernel_, *input->second.parameter)));
  });
  return exact;
}

Term Analysis::contract_can_be_met() const {
  const Term condition = trace_->contract.can_be_met;
  return condition.empty() ? symbolic_.terms.truth(true) : condition;
}

bool Analysis::termination_is_unproved(Location loop) const {
  // A bounds gap at the kernel itself means that nothing was traced.
  const auto is_its_gap = [&](const Gap& gap) {
    return gap.property == Property::Deadlock
               ? gap.location == loop
               : gap.property == Property::Bounds && gap.location == kernel_.location;
  };
  const auto is_its_obligation = [&](const UnprovedObligation& unproved) {
    const Claim claim = unproved.obligation.claim;
    return (claim == Claim::Summary || claim == Claim::Overflow) &&
           unproved.obligation.location == loop;
  };
  return std::ranges::any_of(gaps(), is_its_gap) ||
         std::ranges::any_of(unproved_obligations(), is_its_obligation);
}

bool Analysis::all_loops_end() const {
  return std::ranges::none_of(gaps(), [](const Gap& gap) {
    return gap.property == Property::Deadlock || gap.property == Property::Bounds;
  });
}

bool Analysis::indices_are_unproved() const {
  return std::any_of(unproved_obligations().begin(), unproved_obligations().end(),
                     undermines_proofs);
}

std::optional<std::string> Analysis::own_reason(Property property) const {
  for (const Gap& gap : gaps()) {
    if (gap.property == property) return describe(gap);
  }
  for (const UnprovedObligation& unproved : unproved_obligations()) {
    if (property_of(unproved.obligation) == property && !unproved.is_note())
      return describe(unproved);
  }
  return std::nullopt;
}

std::optional<std::string> Analysis::why_not_proved(Property property) const {
  if (has_forwarded_loads(*trace_)) {
    if (auto reason = own_reason(Property::Barrier)) return reason;
    if (why_not_forwarded_) return why_not_forwarded_;
  }
  if (property == Property::Divisibility) {
    for (const UnprovedObligation& unproved : unproved_obligations()) {
      if (unproved.obligation.claim == Claim::Summary) return describe(unproved);
    }
    return own_reason(property);
  }
  for (const Gap& gap : gaps()) {
    if (gap.property == Property::Bounds) return describe(gap);
  }
  if (property >= Property::Deadlock) {
    if (auto reason = own_reason(Property::Barrier)) return reason;
  }
  if (auto reason = own_reason(property)) return reason;
  if (property == Property::Bounds && !trace_->trusts_copies) return std::nullopt;
  for (const UnprovedObligation& unproved : unproved_obligations()) {
    if (undermines_proofs(unproved)) return describe(unproved);
  }
  if (!proved_concurrency_) return "the proof was not attempted";
  // A hang may be put down to arrivals that never come, which is a fault of the barrier class.
  for (const UnprovedObligation& unproved : unproved_obligations()) {
    if (property == Property::Barrier && unproved.obligation.claim == Claim::Progress)
      return describe(unproved);
  }
  for (const Gap& gap : gaps()) {
    if (property == Property::Barrier && gap.is_of_progress) return describe(gap);
  }
  std::vector<Property> premises{Property::Barrier};
  if (property == Property::Uninit || trace_->trusts_copies) premises.push_back(Property::Race);
  if (trace_->trusts_copies) premises.push_back(Property::Uninit);
  for (const Property premise : premises) {
    if (auto reason = own_reason(premise)) return reason;
  }
  return std::nullopt;
}

}  // namespace croq::verifier
