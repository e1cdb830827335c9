#pragma once

#include <set>

#include "ir/analysis/threads.h"
#include "ir/kernel.h"

/// Which barriers of a launch order nothing. Neither function names one that the author wrote, or
/// one that it relies on to justify another, so all that it gives can go together. `block` is the
/// threads that the launch may have.
namespace croq::ir {

/// Those with nothing at all on one side: no statement that another thread could tell from, up to
/// the launch's edge or to a neighbouring barrier that covers them. They go before the
/// kernel is checked, so the checkers and generated code both see it without them.
std::set<StmtId> idle_barriers(const Kernel& kernel, const Region& body, ThreadValues& values,
                               const ThreadSet& block);

/// Those whose two sides do not conflict. They go from generated code only.
std::set<StmtId> redundant_barriers(const Kernel& kernel, const Region& body, ThreadValues& values,
                                    const ThreadSet& block);

}  // namespace croq::ir
