#include "verifier/proof/ledger.h"

#include <algorithm>

namespace croq::verifier {
namespace {

constexpr int kEnoughDoubts = 4;

}  // namespace

bool Ledger::discharge(Obligation obligation) {
  const auto repeats = [&](const Doubt& doubt) {
    const Obligation& other = doubt.obligation;
    return other.claim == obligation.claim && other.location == obligation.location &&
           other.code == obligation.code && other.what == obligation.what;
  };
  if (std::any_of(doubts_.begin(), doubts_.end(), repeats)) return false;
  const Answer answer = oracle_.solve(obligation.violation, name_of(obligation.claim)).answer;
  if (answer == Answer::Impossible) return true;
  doubts_.push_back({std::move(obligation), answer});
  return false;
}

bool Ledger::is_clear(Property property) const {
  return std::none_of(
             doubts_.begin(), doubts_.end(),
             [&](const Doubt& doubt) { return property_of(doubt.obligation) == property; }) &&
         std::none_of(gaps_.begin(), gaps_.end(),
                      [&](const Gap& gap) { return gap.property == property; });
}

bool Ledger::has_enough(Claim claim) const {
  int count = 0;
  for (const Doubt& doubt : doubts_) {
    if (doubt.obligation.claim == claim)
      count += doubt.answer == Answer::Undecided ? kEnoughDoubts : 1;
  }
  return count >= kEnoughDoubts;
}

}  // namespace croq::verifier
