#include "frontend/lower/statements.h"

#include <algorithm>
#include <optional>
#include <span>

#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/names.h"
#include "frontend/lower/recovery.h"
#include "frontend/lower/scalar/expressions.h"

namespace croq::frontend {
namespace {

enum class Scaling : uint8_t { None, InBlock };

bool is_scale(const ast::Stmt& stmt) {
  const auto* mma = std::get_if<ast::Mma>(&stmt.node);
  return mma != nullptr && mma->kind == ast::MmaKind::Scale;
}

/// `rest` is the statement and those after it in its block.
void lower_statement(Context& cx, std::span<const ast::Stmt> rest, Scaling scaling) {
  const ast::Stmt& stmt = rest.front();
  const size_t findings = cx.findings.size();
  const size_t blocks = cx.facts.blocks_entered;
  try {
    if (scaling == Scaling::InBlock) prepare_scaling(cx, rest);
    std::visit([&](const auto& node) { lower(cx, node); }, stmt.node);
    flush_postponed(cx);
    return;
  } catch (const Abandoned&) {
    if (cx.findings.size() > findings) suggest_spelling(cx);
    give_up(cx, stmt, {});
  } catch (const NotModelled& gap) {
    cx.unsupported(gap.what);
    give_up(cx, stmt, {gap.what});
  }
  if (cx.facts.salvages && cx.facts.blocks_entered == blocks) salvage_body(cx, stmt);
}

}  // namespace

void lower_block(Context& cx, const ast::Block& block) {
  const Location outer = cx.place.location;
  const Scaling scaling = std::ranges::any_of(block, is_scale) ? Scaling::InBlock : Scaling::None;
  NameRecorder* names = cx.facts.names;
  ++cx.facts.blocks_entered;
  if (names != nullptr) names->enter_block(cx, block);
  std::optional<size_t> first_excused;
  for (size_t nth = 0; nth < block.size(); ++nth) {
    cx.options.cancellation.throw_if_due();
    cx.place.location = block[nth].location;
    if (names != nullptr) names->begin(cx, mentions_in(block[nth]));
    lower_statement(cx, std::span(block).subspan(nth), scaling);
    if (names != nullptr) names->end(cx);
    if (!first_excused && lacks_declared_name(block[nth])) first_excused = cx.findings.size();
  }
  if (first_excused) excuse_unknown_names(cx.findings, *first_excused);
  if (names != nullptr) names->leave_block();
  if (scaling == Scaling::InBlock) finish_scaling(cx, block);
  cx.place.location = outer;
}

}  // namespace croq::frontend
