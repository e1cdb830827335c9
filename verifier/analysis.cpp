#include "verifier/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/target.h"
#include "support/codes/language.h"
#include "verifier/proof/proofs.h"

namespace croq::verifier {
namespace {

/// An assert that allows more than this only keeps indices within 32 bits, and means no real size.
constexpr Wide kLargestStatedSize = Wide{1} << 26;

std::string describe(const Doubt& doubt) {
  const Obligation& obligation = doubt.obligation;
  return fmt::format(doubt.answer == Answer::Undecided
                         ? fmt::runtime("line {}: the solver ran out of budget on whether {}")
                         : fmt::runtime("line {}: it could not be shown that {}"),
                     obligation.location.line, obligation.what);
}

std::string describe(const Gap& gap) {
  return fmt::format("line {}: proofs do not cover {}", gap.location.line, gap.what);
}

/// A failed check only reports; it does not change what the kernel goes on to do.
bool undermines_proofs(const Doubt& doubt) {
  return doubt.obligation.claim != Claim::Rule && property_of(doubt.obligation) == Property::Bounds;
}

}  // namespace

Analysis::Analysis(Subject& subject, Requirements requirements)
    : subject_(subject),
      requirements_(std::move(requirements)),
      domain_(subject, requirements_),
      ledger_(Oracle(subject.solver, domain_.facts())),
      trace_(std::make_unique<Trace>()) {
  subject.solver.begin_task();
  try {
    Setting setting;
    for (const Input& input : subject.inputs) {
      setting.values[input.variable] = domain_.lower(input.symbol);
    }
    for (const Requirement& requirement : requirements_) {
      if (requirement.tensor == nullptr) continue;
      setting.data_ranges[requirement.tensor->buffer] = {requirement.least,
                                                         domain_.lower(requirement.limit)};
    }
    trace_ = make_trace(subject.kernel, subject.flow, subject.terms, oracle(), setting);
    for (const Strand* strand : trace_->strands()) {
      for (const Gap& gap : strand->gaps) ledger_.add_gap(gap);
      for (const Obligation& obligation : strand->obligations) ledger_.discharge(obligation);
    }
    check_grid_limits();
  } catch (const TooComplex& error) {
    give_up(Property::Bounds, error.what());
    give_up(Property::Divisibility, error.what());
  }
}

/// Generated code refuses a grid that is too long. That is a fault of the kernel where its author
/// has said which sizes it is for, or the user which size to check.
void Analysis::check_grid_limits() {
  const Domain asserted(subject_, {});
  const auto is_stated = [&](Term extent) {
    return !extent->has_calls && std::ranges::all_of(subject_.inputs, [&](const Input& input) {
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
  ledger_.add_gap({property, subject_.kernel.location, what});
}

void Analysis::prove_concurrency() {
  if (!std::exchange(proved_concurrency_, true)) check_concurrency(AfterBarriers::Stop);
}

void Analysis::look_past_barriers() {
  // Whatever has defeated the solver would cost several times as much at each later stage.
  if (!ledger_.is_clear(Property::Barrier) && !ledger_.has_enough(Claim::Pairing))
    check_concurrency(AfterBarriers::GoOn);
}

void Analysis::check_concurrency(AfterBarriers in_doubt) {
  subject_.solver.begin_task();
  const ir::Kernel& kernel = subject_.kernel;
  std::deque<Channels> channels;
  std::deque<Order> orders;
  std::vector<Order*> all_orders;
  Property stage = Property::Barrier;
  const auto is_undecided = [&](Claim claim) {
    return std::ranges::any_of(doubts(), [&](const Doubt& doubt) {
      return doubt.obligation.claim == claim && doubt.answer == Answer::Undecided;
    });
  };
  try {
    for (const LaunchTrace& launch : trace_->launches) {
      add_barriers(*trace_, launch, ledger_, channels.emplace_back());
      add_events(kernel, launch, ledger_, channels.back());
      all_orders.push_back(&orders.emplace_back(*trace_, launch, channels.back()));
    }
    const bool goes_on = in_doubt == AfterBarriers::GoOn;
    const bool is_numbered = goes_on || ledger_.is_clear(Property::Barrier);
    for (size_t nth = 0; nth < orders.size() && is_numbered; ++nth) {
      prove_phases(kernel, orders[nth], ledger_);
    }
    // With only the phases in doubt, a deadlock is still worth looking for as a witness.
    for (size_t nth = 0; nth < orders.size() && is_numbered; ++nth) {
      prove_progress(orders[nth], channels[nth], ledger_);
    }
    if (!goes_on && !ledger_.is_clear(Property::Barrier)) return;
    stage = Property::Race;
    if (ledger_.has_enough(Claim::Pairing) || is_undecided(Claim::Progress)) throw TooComplex();
    for (Order& order : orders) prove_race_freedom(kernel, *trace_, order, ledger_);
    prove_rank_independence(kernel, *trace_, ledger_);
    stage = Property::Uninit;
    if (is_undecided(Claim::RaceFree)) throw TooComplex();
    prove_initialisation(kernel, *trace_, all_orders, ledger_);
  } catch (const TooComplex& error) {
    give_up(stage, error.what());
  }
}

std::vector<std::pair<ir::BufferId, Doubt>> Analysis::uncovered_outputs() const {
  std::vector<std::pair<ir::BufferId, Doubt>> uncovered;
  for (const Access& output : trace_->outputs) {
    Obligation obligation = coverage_of(subject_.kernel, *trace_, output, oracle());
    const Answer answer = oracle().solve(obligation.violation, name_of(obligation.claim)).answer;
    if (answer != Answer::Impossible)
      uncovered.push_back({output.buffer, {std::move(obligation), answer}});
  }
  return uncovered;
}

bool Analysis::is_exact(const Doubt& doubt) const {
  const Obligation& obligation = doubt.obligation;
  bool exact = doubt.answer == Answer::Possible && obligation.code != nullptr &&
               !(obligation.claim == Claim::Overflow && trace_->suspects_overflow) &&
               std::ranges::none_of(doubts(), [](const Doubt& other) {
                 return other.obligation.claim == Claim::Summary;
               });
  visit(obligation.violation && domain_.facts(), [&](Term part) {
    const auto input = trace_->inputs.find(part->function);
    exact =
        exact && (!part.is(Kind::Call) || (input != trace_->inputs.end() && input->second.indexed));
  });
  return exact;
}

bool Analysis::doubts_end_of(Location loop) const {
  // A bounds gap at the kernel itself means that nothing was traced.
  const auto is_its_gap = [&](const Gap& gap) {
    return gap.property == Property::Deadlock
               ? gap.location == loop
               : gap.property == Property::Bounds && gap.location == subject_.kernel.location;
  };
  const auto is_its_doubt = [&](const Doubt& doubt) {
    const Claim claim = doubt.obligation.claim;
    return (claim == Claim::Summary || claim == Claim::Overflow) &&
           doubt.obligation.location == loop;
  };
  return std::ranges::any_of(gaps(), is_its_gap) || std::ranges::any_of(doubts(), is_its_doubt);
}

bool Analysis::doubts_indices() const {
  return std::any_of(doubts().begin(), doubts().end(), undermines_proofs);
}

std::optional<std::string> Analysis::own_reason(Property property) const {
  for (const Gap& gap : gaps()) {
    if (gap.property == property) return describe(gap);
  }
  for (const Doubt& doubt : doubts()) {
    if (property_of(doubt.obligation) == property && !doubt.is_note()) return describe(doubt);
  }
  return std::nullopt;
}

std::optional<std::string> Analysis::why_not_proved(Property property) const {
  if (property == Property::Divisibility) {
    for (const Doubt& doubt : doubts()) {
      if (doubt.obligation.claim == Claim::Summary) return describe(doubt);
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
  for (const Doubt& doubt : doubts()) {
    if (undermines_proofs(doubt)) return describe(doubt);
  }
  if (!proved_concurrency_) return "the proof was not attempted";
  // A hang may be put down to arrivals that never come, which is a fault of the barrier class.
  for (const Doubt& doubt : doubts()) {
    if (property == Property::Barrier && doubt.obligation.claim == Claim::Progress)
      return describe(doubt);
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
