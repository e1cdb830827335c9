#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "frontend/frontend.h"
#include "frontend/syntax/ast.h"

/// Where a kernel's statements stand in its text, for tools that edit it.
namespace croq::frontend {

struct OutlineItem {
  /// Null if the statement is of another kind.
  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&stmt->node);
  }
  uint32_t line() const { return range.begin.line; }
  /// Whether it is `other`, or has it in a body.
  bool holds(const OutlineItem& other) const {
    return this == &other || (other.parent != nullptr && holds(*other.parent));
  }

  const ast::Stmt* stmt = nullptr;
  /// The statement whose body `block` is. Null in the kernel's own body.
  const OutlineItem* parent = nullptr;
  const ast::Block* block = nullptr;
  /// With its bodies.
  TextRange range;
  /// False for the body of something without braces, so that no statement can be put before it.
  bool in_braces = true;
};

struct Outline {
  /// Null if the file has no such kernel.
  std::unique_ptr<const ast::Kernel> tree;
  /// In the order of the text.
  std::deque<OutlineItem> items;
  std::vector<TextRange> other_kernels;
};

/// Of the kernel that `options.kernel` names, as far as it stands in this file. Throws `Cancelled`.
Outline outline_of(const SourceFile& file, const Options& options);

}  // namespace croq::frontend
