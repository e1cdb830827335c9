#pragma once

#include "ir/memory.h"
#include "ir/target.h"

/// Which thread holds which element of a fragment. It is the accumulator layout of `mma.sync` and
/// WGMMA: slabs of 16 rows are dealt to the owner's warps in turn, four neighbouring lanes share a
/// row, and each of them holds two columns in eight. A one-dimensional fragment is a column with a
/// separate copy of each element in each of those four lanes.
///
/// `thread` counts from the first of the owner's `warps` warps. A position past the fragment's
/// extent is held by nobody.
///
/// Each element has exactly one holder, because these formulas only deal out digits. A row is
/// (slab, half of the slab, lane / 4) and a column is (group of eight, lane % 4, which of the
/// pair); the thread supplies the lane and the slab's remainder by `warps`, and `nth` the other
/// digits.
///
/// This is the layout that a kernel can observe, in an `Apply`. It says nothing of the registers of
/// a fragment that only MMAs read, for which generated code may choose another. That it is also the
/// hardware's is taken from the PTX manual, and only a run on a GPU tests that.
namespace croq::ir {

constexpr int kSlabRows = 16;
constexpr int kLanesPerRow = 4;

/// The threads in one unit of a scope up to `Block`.
constexpr int unit_size(Scope scope, int block_threads) {
  if (scope == Scope::Thread) return 1;
  if (scope == Scope::Warp) return kWarpSize;
  return scope == Scope::Warpgroup ? kWarpgroupSize : block_threads;
}

constexpr int rows_per_thread(int rows, int warps) {
  return 2 * ((rows + kSlabRows * warps - 1) / (kSlabRows * warps));
}
constexpr int columns_per_thread(int columns) { return 2 * ((columns + 7) / 8); }

constexpr int nth_row(int thread, int nth, int warps) {
  return (nth / 2 * warps + thread / kWarpSize) * kSlabRows + nth % 2 * 8 + thread % kWarpSize / 4;
}
constexpr int nth_column(int thread, int nth) { return nth / 2 * 8 + thread % 4 * 2 + nth % 2; }

}  // namespace croq::ir
