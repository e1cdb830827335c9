#pragma once

#include <functional>
#include <variant>
#include <vector>

#include <set>
#include "ir/kernel.h"

namespace croq::ir {

/// The regions of a statement, in the order of `operands_of`, for changing them.
std::vector<Region*> regions_of(Stmt& stmt);

/// Takes these statements out of the region and of those nested in it.
void erase_statements(Kernel& kernel, Region& region, const std::set<StmtId>& statements);

/// To ask what a statement does, and not which it is, use `effects_of`: a list of kinds goes stale
/// when one is added.
template <typename... Kinds>
bool is_one_of(const Stmt& stmt) {
  return (std::holds_alternative<Kinds>(stmt.op) || ...);
}

/// Whether the region holds such a statement, at any depth.
bool contains_if(const Kernel& kernel, const Region& region,
                 const std::function<bool(const Stmt&)>& test);

template <typename... Kinds>
bool contains(const Kernel& kernel, const Region& region) {
  return contains_if(kernel, region, &is_one_of<Kinds...>);
}

}  // namespace croq::ir
