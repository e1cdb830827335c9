#pragma once

#include <array>
#include <optional>

#include "verifier/proof/order.h"
#include "verifier/proof/variation.h"

namespace croq::verifier {

/// The pairs of unordered accesses that are no race, because the value is the same either way.
class EqualStores {
 public:
  EqualStores(const ir::Kernel& kernel, const Trace& trace, Order& order, const Oracle& oracle);

  /// Both are one write: one execution by several threads, or two that store the same value.
  Term are_one_write(const Access& first, const Instance& a, const Access& second,
                     const Instance& b);
  /// The reader has already stored that very value there itself, and it is still there.
  Term has_written_it(const Access& write, const Instance& w, const Access& read, const Instance& r,
                      const Past& before_read);

  /// Few proofs need equal values, so the formulas above use only what has been worked out. This
  /// works out what they have wanted since `forget_wants`, and says whether they may now be better.
  bool grant_wants();
  void forget_wants() { wanted_.clear(); }

 private:
  using Read = std::pair<ir::StmtId, ir::BufferId>;

  Term agree(const Cause& cause, const Instance& a, const Instance& b);
  Term agree(std::map<ir::StmtId, Causes> Variation::* what, const Instance& a, const Instance& b);
  Term one_value(const Access& first, const Instance& a, const Access& second, const Instance& b);
  Term is_overwritten(const Access& own, const Instance& stored, const Access& read,
                      const Instance& r);
  bool is_steady(const Access& first, const Access& second);
  std::vector<const Access*> accesses_to(ir::BufferId buffer) const;
  ir::Scope scope_of(ir::BufferId buffer) const;

  const ir::Kernel& kernel_;
  const Trace& trace_;
  Order& order_;
  const Oracle& oracle_;
  /// Whether the launch has only barriers that all their participants attend. Order then follows
  /// the text, so nothing can come between two executions of one statement in the same iterations.
  bool in_step_;
  std::optional<std::array<Variation, 2>> variations_;
  bool wants_variations_ = false;
  std::map<Read, bool> steady_;
  std::set<Read> wanted_;
};

}  // namespace croq::verifier
