#pragma once

#include <vector>

#include "ir/kernel.h"

/// The `mpi` level. Each of its axes is a host `For` from 0 in steps of 1, whose body may be just
/// the next axis. Each pass of the innermost is a rank, with its own copy of every tensor, so it is
/// a race if one rank touches an element that another writes. No rank sets a variable from outside
/// the level, or leaves by `Break`, `Continue` or `Return`.
namespace croq::ir {

/// The `For::unroll` of such a loop: its passes are laid out over processes.
constexpr int kUnrollOverRanks = -2;

inline bool is_over_ranks(const For& loop) { return loop.unroll == kUnrollOverRanks; }
inline bool is_over_ranks(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt.op);
  return loop != nullptr && is_over_ranks(*loop);
}

/// By buffer index: the global buffers that a region may write and does not allocate itself.
std::vector<bool> written_outer_buffers(const Kernel& kernel, const Region& region);

}  // namespace croq::ir
