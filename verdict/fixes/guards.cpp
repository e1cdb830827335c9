// Guards for an element that is out of bounds.

#include <fmt/core.h>

#include <algorithm>

#include "ir/contract.h"
#include "support/text.h"
#include "verdict/fixes/lines.h"

namespace croq::verdict::fixes {
namespace {

using ast::ExprKind;

struct Bound {
  const ast::Expr* index = nullptr;
  /// Empty for the lower bound.
  std::string extent;
  std::string condition;
};

class Guards {
 public:
  explicit Guards(Proposals& proposals)
      : proposals_(proposals), text_(proposals.text), fault_(proposals.fault), lines_(proposals) {}

  void for_bounds(const Site& access) {
    const std::vector<Bound> bounds = bounds_of(access);
    std::vector<std::string> upper;
    for (const Bound& bound : bounds) {
      const int cost = bound.extent.empty() ? 8 : 7;
      guard(access, bound, cost);
      if (!bound.extent.empty()) upper.push_back(bound.condition);
    }
    if (upper.size() > 1) {
      Bound all = bounds.front();
      all.condition = joined(upper, " && ");
      guard(access, all, 9);
    }
    // An index that is data can be wrong at both ends.
    for (size_t nth = 0; fault_.needs_data && nth + 1 < bounds.size(); nth += 2) {
      Bound both = bounds[nth];
      both.condition = bounds[nth + 1].condition + " && " + both.condition;
      guard(access, both, 10);
    }
  }

  /// An element of an input that holds garbage may be read only to be multiplied by zero.
  void for_garbage(const Item& item) {
    for (const Site& read : text_.sites_of(item)) {
      const Declaration* input = is_access(*read.expr) ? text_.base_of(*read.expr, item) : nullptr;
      if (input == nullptr || input->item != nullptr || read.in_target) continue;
      for (const Site& condition : text_.sites()) {
        if (condition.is_for(kCondition) && condition.is_whole() &&
            text_.can_say(*condition.expr, item))
          proposals_.mask(condition.named != nullptr ? 2 : 3, {&read},
                          text_.operand(*condition.expr));
      }
    }
  }

  /// A value that is wrong, or garbage, may have escaped a condition that the kernel has elsewhere.
  void for_values() {
    for (const Site& condition : text_.sites()) {
      const bool is_flag = condition.named != nullptr && condition.is_whole();
      if (!condition.is_for(kCondition) || (!is_comparison(*condition.expr) && !is_flag)) continue;
      for (const Item& item : text_.items()) {
        if (text_.can_say(*condition.expr, item) && !condition.item->holds(item))
          mask(item, text_.text(*condition.expr), 6);
      }
    }
    for (const Declaration& index : text_.declarations()) {
      for (const Declaration& limit : text_.declarations()) {
        if (index.kind != NameKind::LoopIndex || limit.kind != NameKind::Dimension ||
            !is_ragged(limit.name))
          continue;
        for (const Item& item : text_.items()) {
          if (text_.mentions(item, index)) mask(item, index.name + " < " + limit.name, 6);
        }
      }
    }
  }

 private:
  /// The upper and the lower bound of each index.
  std::vector<Bound> bounds_of(const Site& access) const {
    const ast::Expr& expr = *access.expr;
    const ast::Expr& base = expr.operands[0];
    if (expr.kind != ExprKind::Method || expr.text != "at") return {};
    const Declaration* buffer = text_.base_of(base, *access.item);
    const bool is_direct = buffer != nullptr && base.kind != ExprKind::Method &&
                           buffer->extents.size() + 1 == expr.operands.size();
    std::vector<Bound> bounds;
    for (size_t axis = 0; axis + 1 < expr.operands.size(); ++axis) {
      const ast::Expr& index = expr.operands[axis + 1];
      if (index.kind == ExprKind::Literal) continue;
      const std::string extent = is_direct && buffer->extents[axis]->text != "?"
                                     ? text_.text(*buffer->extents[axis])
                                     : fmt::format("{}.span({})", text_.text(base), axis);
      const std::string code =
          index.kind == ExprKind::Conditional ? text_.operand(index) : text_.text(index);
      bounds.push_back({&index, extent, code + " < " + extent});
      bounds.push_back({&index, "", code + " >= 0"});
    }
    return bounds;
  }

  /// Whether the kernel rounds this extent up, or tests against it.
  bool is_ragged(const std::string& extent) const {
    return std::ranges::any_of(text_.sites(), [&](const Site& site) {
      const ast::Expr& expr = *site.expr;
      const bool rounds_up =
          is_builtin(expr, "cdiv") ||
          (is_binary(expr, {"/"}) && expr.operands[0].kind == ExprKind::Parentheses);
      return (rounds_up || is_comparison(expr)) && words_in(text_.text(expr)).contains(extent);
    });
  }

  void guard(const Site& access, const Bound& bound, int cost) {
    const bool is_own_fault = !fault_.may_be_callers();
    extend_conditions(*access.item, bound, cost - 1, is_own_fault);
    if (!is_own_fault) return;
    wrap(*access.item, bound, cost);
    wrap_each(bound, cost + 2);
    fill(access, bound, cost + 3);
  }

  void extend_conditions(const Item& item, const Bound& bound, int cost, bool is_own_fault) {
    const std::string index = text_.text(*bound.index);
    for (const Item* outer = item.parent; outer != nullptr; outer = outer->parent, ++cost) {
      const auto* branch = outer->as<ast::If>();
      if (branch == nullptr || !text_.can_say(*bound.index, *outer) ||
          text_.sites_of(*outer).empty())
        continue;
      const std::string condition = text_.text(branch->condition);
      const bool tests_it = any_part(branch->condition, [&](const ast::Expr& part) {
        return is_binary(part, {"<", "<="}) && text_.text(part.operands[0]) == index;
      });
      const bool is_plain =
          branch->condition.kind != ExprKind::Conditional && !is_binary(branch->condition, {"||"});
      const bool completes_it = tests_it && (is_own_fault || bound.extent.empty());
      if (!completes_it && (!is_own_fault || !branch->else_body.empty())) continue;
      const std::string old = is_plain ? condition : "(" + condition + ")";
      proposals_.change(Effect::Reach, cost,
                        {{&text_.sites_of(*outer).front(), bound.extent.empty()
                                                               ? bound.condition + " && " + old
                                                               : old + " && " + bound.condition}});
    }
  }

  bool declares(const Item& item) const {
    return std::ranges::count(text_.declarations(), &item, &Declaration::item) > 0 &&
           ast::blocks_of(*item.stmt).empty();
  }

  /// The last statement that must go under a guard with `first`, since it uses what that declares.
  const Item& last_dependent(const Item& first) const {
    const Item* last = &first;
    for (const Item* later : text_.items_in(*first.block)) {
      for (const Declaration& named : text_.declarations()) {
        const bool is_inside = named.item != nullptr && named.item->block == first.block &&
                               named.item->range.begin >= first.range.begin &&
                               named.item->range.begin <= last->range.begin;
        if (is_inside && later->range.begin > last->range.begin &&
            text_.mentions(*later, named, /*deep=*/true))
          last = later;
      }
    }
    return *last;
  }

  void add_guard(const Item& first, const Item& last, const Bound& bound, int cost) {
    const std::string where =
        first.line() == last.range.end.line
            ? fmt::format("line {}", first.line())
            : fmt::format("lines {} to {}", first.line(), last.range.end.line);
    proposals_.add(Effect::Reach, cost,
                   fmt::format("put {} under `if ({})`", where, bound.condition),
                   {lines_.guarded(first, last, bound.condition)});
  }

  /// The statement, and then each around it, alone and with the rest of its block.
  void wrap(const Item& item, const Bound& bound, int cost) {
    for (const Item* first = &item; first != nullptr; first = first->parent, cost += 3) {
      const bool is_outside =
          std::ranges::none_of(text_.declarations(), [&](const Declaration& named) {
            return named.item == first && words_in(bound.condition).contains(named.name);
          });
      if (!is_outside || !text_.can_say(*bound.index, *first)) return;
      const Item& last = last_dependent(*first);
      add_guard(*first, last, bound, cost);
      // Earlier statements may use the same index.
      const std::vector<const Item*> all = text_.items_in(*first->block);
      const auto uses = [&](const Item* other) { return uses_index(*other, bound); };
      const auto begin = std::ranges::find_if(all, uses);
      const auto end = std::find_if(all.rbegin(), all.rend(), uses);
      if (begin == all.end()) continue;
      add_guard(**begin, **end, bound, cost + 1);
      add_guard(**begin, *all.back(), bound, cost + 2);
    }
  }

  bool needs(const Site& site, const Bound& bound) const {
    return is_access(*site.expr) && std::ranges::any_of(bounds_of(site), [&](const Bound& own) {
             return own.condition == bound.condition ||
                    bound.condition.find(own.condition + " &&") != std::string::npos;
           });
  }

  bool uses_index(const Item& item, const Bound& bound) const {
    return std::ranges::any_of(text_.sites(), [&](const Site& site) {
      return item.holds(*site.item) && needs(site, bound);
    });
  }

  /// Each statement with such an access, where something between them must not be guarded.
  void wrap_each(const Bound& bound, int cost) {
    std::vector<TextEdit> edits;
    std::vector<int64_t> where;
    for (const Item& item : text_.items()) {
      const bool has_one = std::ranges::any_of(
          text_.sites_of(item), [&](const Site& site) { return needs(site, bound); });
      if (!has_one || declares(item) || is_guarded(item, bound)) continue;
      edits.push_back(lines_.guarded(item, item, bound.condition));
      where.push_back(item.line());
    }
    if (edits.size() < 2) return;
    proposals_.add(
        Effect::Reach, cost,
        fmt::format("put each of lines {} under `if ({})`", joined(where), bound.condition),
        std::move(edits));
  }

  bool is_guarded(const Item& item, const Bound& bound) const {
    const Item* outer = item.parent;
    if (outer == nullptr) return false;
    const auto* branch = outer->as<ast::If>();
    return (branch != nullptr &&
            text_.text(branch->condition).find(bound.condition) != std::string::npos) ||
           is_guarded(*outer, bound);
  }

  /// Whether zeros past the edge change no result: the kernel only adds and multiplies its data.
  bool zero_is_neutral() const {
    return std::ranges::none_of(text_.kernel.exprs, [&](const ir::Expr& expr) {
      const auto is_data = [&](ir::ExprId id) { return ir::is_float(text_.kernel[id].type); };
      const auto is_literal = [&](ir::ExprId id) { return text_.kernel[id].op == ir::Op::Literal; };
      if (std::ranges::none_of(expr.operands, is_data)) return false;
      if (expr.op == ir::Op::Add) return std::ranges::any_of(expr.operands, is_literal);
      return expr.op != ir::Op::Mul && expr.op != ir::Op::Cast && expr.op != ir::Op::Fma &&
             expr.op != ir::Op::Select;
    });
  }

  /// Reads a neutral value past a ragged edge.
  void fill(const Site& access, const Bound& bound, int cost) {
    const Declaration* buffer = text_.base_of(*access.expr, *access.item);
    if (access.in_target || buffer == nullptr || buffer->buffer == nullptr) return;
    std::vector<const Site*> reads;
    for (const Site& site : text_.sites_of(*access.item)) {
      if (!site.in_target && needs(site, bound)) reads.push_back(&site);
    }
    const bool is_edge = fault_.finding.severity == Severity::Warning && is_ragged(bound.extent);
    const bool is_plain = is_edge && ir::is_float(buffer->buffer->type) && zero_is_neutral();
    if (is_edge && !is_plain && !fault_.has_contract) proposals_.mask(cost, reads, bound.condition);
    for (const std::string_view value : {"0", "-inf"}) {
      std::vector<Change> changes;
      changes.reserve(reads.size());
      for (const Site* read : reads)
        changes.push_back(masked(text_, *read, bound.condition, value));
      proposals_.change(is_plain && value == "0" ? Effect::Reach : Effect::Formula, cost, changes);
    }
  }

  /// Skips an update, or gives a new real a neutral value, unless the condition holds.
  void mask(const Item& item, const std::string& condition, int cost) {
    cost += proposals_.suspects.distance(item);
    if (!proposals_.wants(Effect::Formula, cost) || text_.sites_of(item).empty()) return;
    const Site& value = text_.sites_of(item).front();
    if (declares(item) && value.uses == kData && value.expr->kind != ExprKind::Literal &&
        value.expr->kind != ExprKind::Conditional) {
      for (const char* filler : {"0.0f", "-inf"}) {
        proposals_.change(
            Effect::Formula, cost,
            {{&value, fmt::format("{} ? {} : {}", condition, text_.text(*value.expr), filler)}});
      }
    } else if (!declares(item) && item.as<ast::Assignment>() != nullptr) {
      proposals_.add(Effect::Formula, cost,
                     fmt::format("put line {} under `if ({})`", item.line(), condition),
                     {lines_.guarded(item, item, condition)});
    }
  }

  Proposals& proposals_;
  const KernelText& text_;
  const Fault& fault_;
  Lines lines_;
};

}  // namespace

void propose_guards(Proposals& proposals) {
  const Fault& fault = proposals.fault;
  if (const Site* access = proposals.suspects.access) Guards(proposals).for_bounds(*access);
  if (fault.is(FindingClass::Uninit) && proposals.suspects.item != nullptr &&
      !ir::contract_of(proposals.text.kernel).unset.empty())
    Guards(proposals).for_garbage(*proposals.suspects.item);
  if (fault.has_contract && (fault.is(FindingClass::Value) || fault.is(FindingClass::Uninit)))
    Guards(proposals).for_values();
}

}  // namespace croq::verdict::fixes
