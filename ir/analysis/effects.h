#pragma once

#include <cstdint>
#include <set>

#include "ir/kernel.h"

namespace croq::ir {

/// Where control goes in place of the next statement.
enum class Jump : uint8_t { None, Break, Continue, OutOfLaunch, OutOfKernel };

/// Work that goes on after its statement, until a wait that names it.
enum class Pending : uint8_t { None, Future, Mma };

/// What a statement itself does, besides reading and writing its operands. The statements in its
/// regions are left out.
struct Effects {
  /// It may run its regions more than once in a thread.
  bool loops = false;
  Jump jump = Jump::None;
  /// A barrier or an event counts it.
  bool arrives = false;
  /// It blocks until other threads arrive, or until the copy engine delivers.
  bool waits = false;
  /// It hands a transfer to the copy engine, which may deliver to other threads.
  bool uses_copy_engine = false;
  bool fences = false;
  bool resets_event = false;
  bool is_atomic = false;
  bool prints = false;
  /// Croq cannot see into it, so it may print or synchronise though no other field says so.
  bool is_opaque = false;
  Pending starts = Pending::None;
  Pending completes = Pending::None;

  /// Whether it takes part in the pairing of barriers and events.
  bool synchronises() const { return arrives || waits || uses_copy_engine; }
  /// Whether another thread may learn from it that this one has come so far. One that leaves the
  /// launch counts as arrived at barriers.
  bool signals() const {
    return arrives || uses_copy_engine || fences || resets_event || is_atomic || is_opaque ||
           jump == Jump::OutOfLaunch;
  }
  bool ends_iteration() const { return jump == Jump::Break || jump == Jump::Continue; }
};

Effects effects_of(const Stmt& stmt);

using BufferSet = std::set<BufferId>;

/// The buffers that statements read and write, through their views and their expressions.
struct BufferUses {
  BufferSet reads;
  BufferSet writes;

  void add(const BufferUses& other);
  bool touches(BufferId buffer) const;
  bool touches(const BufferSet& buffers) const;
  /// Whether one of them writes what the other touches.
  bool conflicts_with(const BufferUses& other) const;
  bool empty() const { return reads.empty() && writes.empty(); }
};

/// Of the statement itself, leaving out the statements in its regions.
BufferUses buffers_of(const Kernel& kernel, const Stmt& stmt);
/// Of all the statements, at any depth.
BufferUses buffers_in(const Kernel& kernel, const Region& region);

/// Whether other threads can see the buffer.
bool is_common(const Buffer& buffer);

}  // namespace croq::ir
