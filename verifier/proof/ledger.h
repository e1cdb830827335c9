#pragma once

#include <map>
#include <vector>

#include "verifier/logic/solver.h"
#include "verifier/obligation.h"

namespace croq::verifier {

/// An obligation that was not discharged.
struct Doubt {
  Obligation obligation;
  Answer answer = Answer::Undecided;
};

/// Everything that stands between a kernel and its proof.
class Ledger {
 public:
  explicit Ledger(Oracle oracle) : oracle_(oracle) {}

  const Oracle& oracle() const { return oracle_; }
  const std::vector<Doubt>& doubts() const { return doubts_; }
  const std::vector<Gap>& gaps() const { return gaps_; }

  /// Returns whether it holds. One that repeats a doubt of its place is not asked again.
  bool discharge(Obligation obligation);
  void add_gap(Gap gap) { gaps_.push_back(std::move(gap)); }

  bool is_clear(Property property) const;
  /// Whether more doubts of this kind would add nothing: the first few are witness enough.
  bool has_enough(Claim claim) const;

 private:
  Oracle oracle_;
  std::vector<Doubt> doubts_;
  /// How many doubts each claim has, where a costly one counts for several.
  std::map<Claim, int> weights_;
  std::vector<Gap> gaps_;
};

}  // namespace croq::verifier
