#include "frontend/lower/statements.h"

#include <algorithm>

#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/scalar/expressions.h"

namespace croq::frontend {
namespace {

std::vector<ast::Name> names_declared_by(const ast::Stmt& stmt) {
  std::vector<ast::Name> names;
  std::visit(
      [&](const auto& node) {
        if constexpr (requires { node.declarators; }) {
          for (const ast::Declarator& declarator : node.declarators)
            names.push_back(declarator.name);
        } else if constexpr (requires { node.name; }) {
          names.push_back(node.name);
        } else if constexpr (requires { node.future; }) {
          if (node.future) names.push_back(*node.future);
        } else if constexpr (requires { node.result; }) {
          if (node.result) names.push_back(*node.result);
        } else if constexpr (requires { node.target; }) {
          if (node.target.kind == ast::ExprKind::Name) names.push_back({node.target.text});
        }
      },
      stmt.node);
  return names;
}

/// Keeps the later uses of a failed statement's names from being reported as well.
void give_up(Context& cx, const ast::Stmt& stmt, const Poison& poison) {
  cx.incomplete = true;
  cx.postponed.clear();
  const bool may_assign = std::holds_alternative<ast::Assignment>(stmt.node);
  for (const ast::Name& name : names_declared_by(stmt)) {
    if (!may_assign || cx.find(name.text) == nullptr) cx.redeclare(name, poison);
  }
}

void lower(Context&, const ast::Broken&) { throw Abandoned{}; }

bool is_scale(const ast::Stmt& stmt) {
  const auto* mma = std::get_if<ast::Mma>(&stmt.node);
  return mma != nullptr && mma->kind == ast::MmaKind::Scale;
}

}  // namespace

void lower_block(Context& cx, const ast::Block& block) {
  const Location outer = cx.place.location;
  const bool has_scale = std::ranges::any_of(block, is_scale);
  for (size_t nth = 0; nth < block.size(); ++nth) {
    const ast::Stmt& stmt = block[nth];
    cx.options.cancellation.throw_if_due();
    cx.place.location = stmt.location;
    try {
      if (has_scale) prepare_scaling(cx, std::span(block).subspan(nth));
      std::visit([&](const auto& node) { lower(cx, node); }, stmt.node);
      flush_postponed(cx);
    } catch (const Abandoned&) {
      give_up(cx, stmt, {});
    } catch (const NotModelled& gap) {
      cx.unsupported(gap.what);
      give_up(cx, stmt, {gap.what});
    }
  }
  if (has_scale) finish_scaling(cx, block);
  cx.place.location = outer;
}

}  // namespace croq::frontend
