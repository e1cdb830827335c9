#pragma once

#include <cstddef>
#include <functional>

namespace croq {

/// Calls `work(0)` to `work(count - 1)` on up to `jobs` threads, the caller's among them. If some
/// calls throw, those not yet begun are dropped and the exception of the lowest index is rethrown.
void parallel_for(size_t count, int jobs, const std::function<void(size_t)>& work);

}  // namespace croq
