#include "frontend/lower/recovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "frontend/lower/names.h"
#include "frontend/lower/statements.h"

namespace croq::frontend {
namespace {

/// Most short names are one slip from another.
constexpr size_t kMinSuggestedLength = 3;
/// Each suggestion looks at every name, so only the first findings get one.
constexpr size_t kMaxSuggestions = 50;

/// The rules that hold whatever loop, branch or level a statement stands in.
bool is_wrong_under_any_header(const Finding& finding) {
  const Code* code = finding.code;
  return code == &codes::kUnknownName || code == &codes::kArgumentCount ||
         code == &codes::kRedeclaredName || code == &codes::kTypeMismatch ||
         code == &codes::kRankMismatch;
}

void poison_all(Context& cx, const std::vector<Mention>& mentions, const Poison& poison) {
  for (const Mention& mention : mentions) {
    const bool keeps_meaning =
        mention.role == Role::Assigns && cx.find(mention.name.text) != nullptr;
    if (mention.role != Role::Uses && !keeps_meaning) cx.redeclare(mention.name, poison);
  }
}

/// One character changed, added or dropped, or two neighbours swapped.
bool differ_by_one_slip(std::string_view left, std::string_view right) {
  if (left.size() < right.size()) std::swap(left, right);
  const size_t same = std::ranges::mismatch(left, right).in1 - left.begin();
  if (same == left.size()) return false;
  left.remove_prefix(same);
  right.remove_prefix(same);
  if (left.size() != right.size()) return left.substr(1) == right;
  return left.substr(1) == right.substr(1) ||
         (left[0] == right[1] && left[1] == right[0] && left.substr(2) == right.substr(2));
}

}  // namespace

void give_up(Context& cx, const ast::Stmt& stmt, const Poison& poison) {
  cx.incomplete = true;
  cx.postponed.clear();
  if (ast::blocks_of(stmt).empty()) poison_all(cx, mentions_in(stmt), poison);
}

void salvage_body(Context& cx, const ast::Stmt& stmt) {
  const size_t earlier = cx.findings.size();
  const auto* level = std::get_if<ast::Parallel>(&stmt.node);
  const bool opens_launch = level != nullptr && !cx.launch;
  if (opens_launch) cx.launch.emplace(OpenLaunch{.node = level, .location = stmt.location});
  for (const ast::Block* body : ast::blocks_of(stmt)) {
    cx.region([&] {
      cx.place.unreachable = true;
      if (opens_launch) cx.place.threads = cx.block_threads();
      poison_all(cx, mentions_in(stmt), {});
      lower_block(cx, *body);
    });
  }
  if (opens_launch) cx.launch.reset();
  const auto doubtful = std::remove_if(cx.findings.begin() + earlier, cx.findings.end(),
                                       std::not_fn(is_wrong_under_any_header));
  cx.findings.erase(doubtful, cx.findings.end());
}

void poison_unknown_names(Context& cx, const ast::Broken& broken) {
  for (const ast::Name& name : broken.names) {
    if (cx.find(name.text) == nullptr) cx.redeclare(name, Poison{});
  }
}

void lower(Context& cx, const ast::Broken& broken) {
  std::optional<Nested> header;
  if (!broken.body.empty()) header.emplace(cx);
  for (const ast::Name& name : broken.names) {
    Symbol* symbol = cx.find(name.text);
    if (symbol == nullptr) continue;
    if (symbol->assignable != nullptr) cx.facts.learn(cx.facts.reassigned, symbol->assignable);
    // What may be done with a future or a fragment depends on all that was done with it before.
    if (std::holds_alternative<HandleId>(symbol->value) ||
        std::holds_alternative<FragmentRef>(symbol->value)) {
      symbol->value = Poison{};
    }
  }
  for (const ast::Name& name : broken.targets) {
    const Symbol* symbol = cx.find(name.text);
    const bool is_assigned = symbol != nullptr && !header &&
                             (symbol->assignable != nullptr || cx.declared_here(name.text) ||
                              std::holds_alternative<Poison>(symbol->value));
    if (!is_assigned) cx.redeclare(name, Poison{});
  }
  poison_unknown_names(cx, broken);
  if (!header) return;
  const size_t earlier = cx.findings.size();
  salvage_body(cx, broken.body.front());
  if (broken.lacks_name) excuse_unknown_names(cx.findings, earlier);
}

void excuse_unknown_names(Findings& findings, size_t first) {
  const auto is_unknown = [](const Finding& finding) {
    return finding.code == &codes::kUnknownName;
  };
  findings.erase(std::remove_if(findings.begin() + first, findings.end(), is_unknown),
                 findings.end());
}

bool lacks_declared_name(const ast::Stmt& stmt) {
  const auto* broken = std::get_if<ast::Broken>(&stmt.node);
  return broken != nullptr && broken->lacks_name && broken->body.empty();
}

void suggest_spelling(Context& cx) {
  if (cx.findings.empty() || cx.findings.size() > kMaxSuggestions ||
      cx.findings.back().code != &codes::kUnknownName)
    return;
  Finding& finding = cx.findings.back();
  // `look_up` has left the unknown name in the outermost scope.
  const auto& outermost = cx.scopes.front().symbols;
  const auto unknown = std::ranges::find_if(
      outermost, [&](const auto& entry) { return entry.second.location == finding.location; });
  if (unknown == outermost.end() || unknown->first.size() < kMinSuggestedLength) return;
  std::set<std::string> near;
  for (const Context::Scope& scope : cx.scopes) {
    for (const auto& [name, symbol] : scope.symbols) {
      if (!std::holds_alternative<Poison>(symbol.value) && differ_by_one_slip(name, unknown->first))
        near.insert(name);
    }
  }
  if (near.size() != 1) return;
  finding.fixes = {{fmt::format("Change `{}` to `{}`", unknown->first, *near.begin()),
                    {{finding.location.file, finding.location.range, *near.begin()}}}};
}

}  // namespace croq::frontend
