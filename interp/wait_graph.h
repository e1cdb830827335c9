#pragma once

#include <string>
#include <vector>

#include "interp/gang.h"

namespace croq::interp {

/// A strand that cannot run, and the others that could still let it.
struct Waiter {
  struct Debt {
    /// An index among the waiters.
    size_t debtor;
    /// The statement that it has yet to reach; none for a barrier that it has yet to join.
    ir::StmtId stmt;
  };

  const Block* block;
  const Strand* strand;
  std::vector<Debt> debts;
};

/// Every unfinished strand of the gang; those that are ready owe but do not wait.
std::vector<Waiter> wait_graph(Gang& gang);

/// Waiters that wait for each other and for nobody else, or one that waits for nobody.
std::vector<size_t> root_cause(const std::vector<Waiter>& graph);

/// "waits for phase 2 of `full[0]`, which has 0 of 128 arrivals".
std::string describe_wait(const Gang& gang, const Block& block, const Strand& strand);

/// The statements of the running launch that can satisfy a wait on an event or a load.
std::vector<ir::StmtId> satisfiers(const Gang& gang, const Strand& strand);

}  // namespace croq::interp
