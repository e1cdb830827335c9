#pragma once

#include <memory>
#include <optional>
#include <string>

#include "verifier/domain.h"
#include "verifier/proof/ledger.h"

namespace croq::verifier {

class Order;

/// An attempt to prove every property of a kernel, for all shapes and data that its asserts and
/// the requirements allow.
class Analysis {
 public:
  /// A draft gives up on hard claims early if some shapes break a rule, since the kernel is then
  /// analysed again without them.
  enum class Stage : uint8_t { Draft, Final };

  /// Settles bounds, overflow and rules. It never throws `TooComplex`: that becomes a gap, as does
  /// cancellation, here and in the later stages.
  Analysis(SymbolicKernel& symbolic, Requirements requirements, Stage stage = Stage::Final);

  /// The same for a reference kernel that is called with the arguments of `original`, at the shapes
  /// that both allow. Only what the proof of `value` asks of it means anything.
  Analysis(const Analysis& original, const ir::Kernel& reference, const Flow& flow);
  ~Analysis();

  /// Whether a draft has left open what a final analysis might settle.
  bool is_rough() const { return is_rough_; }

  /// Goes on to barriers, deadlock, races and initialisation, once.
  void prove_concurrency();
  /// That stops where barriers are unproved. This goes on, for cases that are worth running.
  void look_past_barriers();

  /// The output parameters that may be left partly unwritten.
  std::vector<std::pair<ir::BufferId, UnprovedObligation>> uncovered_outputs(
      Effort effort = Effort::Full) const;

  /// Absent if it is proved, along with all that its proof leans on.
  std::optional<std::string> why_not_proved(Property property) const;
  const std::vector<UnprovedObligation>& unproved_obligations() const {
    return ledger_.unproved_obligations();
  }
  const std::vector<Gap>& gaps() const { return ledger_.gaps(); }
  bool assumes_start_order() const { return ledger_.assumes_start_order(); }
  /// Whether every counterexample to it is a real fault, which then needs no run to confirm it.
  bool is_exact(const UnprovedObligation& unproved) const;
  /// It holds of every shape at which some data satisfies the contract.
  Term contract_can_be_met() const;
  /// Whether it is unproved that the loop at this place ends.
  bool termination_is_unproved(Location loop) const;
  /// Whether nothing was met that may keep a thread going for ever.
  bool all_loops_end() const;
  /// Whether an index or a loop is unproved, which undermines every later proof.
  bool indices_are_unproved() const;

  SymbolicKernel& symbolic() const { return symbolic_; }
  const Requirements& requirements() const { return requirements_; }
  const Domain& domain() const { return domain_; }
  const Oracle& oracle() const { return ledger_.oracle(); }
  /// Empty if the kernel was too complex to trace.
  const Trace& trace() const { return *trace_; }
  const Setting& setting() const { return setting_; }
  /// One for each launch, once concurrency is proved.
  std::vector<Order*> orders() const;

 private:
  struct Concurrency;

  void settle_trace(Stage stage);
  std::optional<std::string> own_reason(Property property) const;
  enum class AfterBarriers : uint8_t { Stop, GoOn };
  void check_concurrency(AfterBarriers if_unproved);
  void check_grid_limits();
  void give_up(Property property, const std::string& what);

  SymbolicKernel& symbolic_;
  const ir::Kernel& kernel_;
  const Flow& flow_;
  Requirements requirements_;
  Domain domain_;
  Setting setting_;
  Ledger ledger_;
  std::unique_ptr<Trace> trace_;
  std::unique_ptr<Concurrency> concurrency_;
  bool is_rough_ = false;
  bool proved_concurrency_ = false;
  /// Every proof rests on `ThreadClass::forwarded_loads`, if there are any.
  std::optional<std::string> why_not_forwarded_ = "the proof was not attempted";
};

}  // namespace croq::verifier
