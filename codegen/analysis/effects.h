#pragma once

#include <set>

#include "ir/kernel.h"

namespace croq::codegen {

using BufferSet = std::set<ir::BufferId>;

/// The buffers that statements name.
struct Effects {
  BufferSet reads;
  BufferSet writes;

  void add(const Effects& other);
  bool touches(ir::BufferId buffer) const;
  bool touches(const BufferSet& buffers) const;
  /// Whether one of them writes what the other touches.
  bool conflicts_with(const Effects& other) const;
  bool empty() const { return reads.empty() && writes.empty(); }
};

/// Of the statement's own operands, leaving out the statements in its regions.
Effects own_effects(const ir::Kernel& kernel, const ir::Stmt& stmt);
Effects effects_of(const ir::Kernel& kernel, const ir::Region& region);

/// Whether other threads can see the buffer.
bool is_common(const ir::Buffer& buffer);

/// Whether evaluating it again, later, could give another value.
bool can_change(const ir::Kernel& kernel, ir::ExprId id);

/// Whether a warpgroup runs it asynchronously.
bool is_warpgroup_mma(const ir::Kernel& kernel, const ir::Stmt& stmt);

/// The regions of a statement, for changing them.
std::vector<ir::Region*> regions_of(ir::Stmt& stmt);

template <typename... Kinds>
bool is_one_of(const ir::Stmt& stmt) {
  return (std::holds_alternative<Kinds>(stmt.op) || ...);
}

/// Whether the region holds a statement of one of these kinds, at any depth.
bool contains_if(const ir::Kernel& kernel, const ir::Region& region,
                 bool (*test)(const ir::Stmt& stmt));
template <typename... Kinds>
bool contains(const ir::Kernel& kernel, const ir::Region& region) {
  return contains_if(kernel, region, &is_one_of<Kinds...>);
}

}  // namespace croq::codegen
