// Edits of how values are kept: atomic updates, initial values, wider types and longer lives.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "frontend/lex/token.h"
#include "support/codes/fault.h"
#include "support/text.h"
#include "verdict/fixes/lines.h"
#include "verdict/judge.h"

namespace croq::verdict::fixes {
namespace {

using ast::ExprKind;

struct Reduction {
  /// The operator or the builtin.
  std::string_view spelling;
  std::string_view atomic;
  /// Empty if there is none that suits every type.
  std::string_view real_identity;
  std::string_view integer_identity;
};

constexpr std::array<Reduction, 8> kReductions = {{
    {"+", "__atomic_add", "0.0f", "0"},
    {"-", "__atomic_sub", "0.0f", "0"},
    {"*", "", "1.0f", "1"},
    {"|", "__atomic_or", "", "0"},
    {"^", "__atomic_xor", "", "0"},
    {"&", "__atomic_and", "", ""},
    {"__max", "__atomic_max", "-inf", ""},
    {"__min", "__atomic_min", "inf", ""},
}};

/// A statement that combines `operand` into the element `target`.
struct Update {
  const Reduction* reduction = nullptr;
  const ast::Expr* target = nullptr;
  std::string operand;
};

class Storage {
 public:
  explicit Storage(Proposals& proposals)
      : proposals_(proposals), text_(proposals.text), lines_(proposals) {}

  void make_atomic(const Item& item) {
    const auto* assignment = item.as<ast::Assignment>();
    if (assignment == nullptr || !is_access(assignment->target)) return;
    std::optional<Update> update = update_in(item);
    // A plain store is a lost sum only if something has cleared the buffer for one.
    if (!update && is_cleared(text_.base_of(assignment->target, item), item))
      update = {kReductions.data(), &assignment->target, text_.text(assignment->value)};
    if (!update || update->reduction->atomic.empty()) return;
    const std::string atomic = fmt::format("{}({}, {});", update->reduction->atomic,
                                           text_.text(*update->target), update->operand);
    proposals_.add(Effect::Storage, 4, fmt::format("make line {} {}", item.line(), as_code(atomic)),
                   {replacing(item.range, atomic)});
  }

  /// Only where it is the start of a reduction. Any other value would hide a missing write.
  void initialise() {
    for (const Item& item : text_.items()) {
      const int steps = proposals_.suspects.distance(item);
      const std::optional<Update> update = update_in(item);
      const Declaration* buffer = update ? text_.base_of(*update->target, item) : nullptr;
      if (steps > 2 || buffer == nullptr || buffer->buffer == nullptr || buffer->item == nullptr)
        continue;
      const std::string value(ir::is_float(buffer->buffer->type)
                                  ? update->reduction->real_identity
                                  : update->reduction->integer_identity);
      if (!value.empty()) initialise(item, *update->target, *buffer, value, steps);
    }
  }

  void widen_index() {
    const Item* item = proposals_.suspects.item;
    if (item == nullptr) return;
    const Location place = proposals_.fault.finding.location;
    const Site* overflow = nullptr;
    for (const Site& site : text_.sites_of(*item)) {
      if (site.expr->kind == ExprKind::Binary && site.expr->location == place) overflow = &site;
    }
    std::vector<TextEdit> casts;
    if (overflow != nullptr) casts.push_back(cast_first_operand(*overflow->expr));
    // The result must stay wide in each name that it passes through.
    std::vector<TextEdit> all;
    std::vector<std::string> names;
    for (const Declaration& named : text_.declarations()) {
      const std::optional<TextEdit> wider = retyped(named, {"s32", "int", "u32"}, "s64");
      if (!wider || proposals_.suspects.distance(*named.item) > 2 ||
          (!all.empty() && all.back().range == wider->range))
        continue;
      if (text_.mentions(*item, named)) {
        proposals_.add(
            Effect::Storage, 1,
            fmt::format("declare `{}` as `s64` on line {}", named.name, named.item->line()),
            {*wider});
      }
      all.push_back(*wider);
      names.push_back(as_code(named.name));
    }
    if (!names.empty())
      proposals_.add(Effect::Storage, 3, fmt::format("declare {} as `s64`", joined(names)), all);
    if (overflow == nullptr) return;
    const std::string cast =
        fmt::format("write {} in {} on line {}", as_code(casts[0].replacement),
                    as_code(text_.text(*overflow->expr)), casts[0].range.begin.line);
    proposals_.add(Effect::Storage, 0, cast, casts);
    all.push_back(casts[0]);
    if (!names.empty())
      proposals_.add(Effect::Storage, 2,
                     fmt::format("{}, and declare {} as `s64`", cast, joined(names)), all);
  }

  void widen_reals() {
    for (const Declaration& named : text_.declarations()) {
      const bool is_own = named.kind == NameKind::Real ||
                          (named.buffer != nullptr && named.buffer->storage != ir::Storage::Global);
      const std::optional<TextEdit> wider = retyped(named, {"f16", "bf16"}, "f32");
      if (!is_own || !wider) continue;
      proposals_.add(
          Effect::Formula, proposals_.suspects.distance(*named.item) - 1,
          fmt::format("declare `{}` as `f32` on line {}", named.name, named.item->line()),
          {*wider});
    }
  }

  /// A counter that starts again in each pass of a loop, or a sum that does not.
  void move_declarations() {
    for (const Declaration& named : text_.declarations()) {
      if (named.item == nullptr || named.kind == NameKind::LoopIndex) continue;
      const auto* mma = named.item->as<ast::Mma>();
      if (named.setters.size() < 2 && (mma == nullptr || mma->kind != ast::MmaKind::Fill)) continue;
      const Effect effect = (named.uses & kPhase) != 0 ? Effect::Index : Effect::Formula;
      const int cost = 1 + proposals_.suspects.distance(*named.item);
      for (const Item& loop : text_.items()) {
        if (loop.as<ast::Foreach>() == nullptr && loop.as<ast::While>() == nullptr) continue;
        const std::vector<const Gap*> inside = lines_.gaps_in(*ast::blocks_of(*loop.stmt)[0]);
        const Gap* outside = lines_.gap_before(loop);
        if (loop.holds(*named.item) && outside != nullptr) {
          lines_.move(effect, cost, *named.item, *outside);
        } else if (loop.block == named.item->block && !inside.empty() &&
                   text_.mentions(loop, named, /*deep=*/true)) {
          lines_.move(Effect::Formula, cost + 2, *named.item, *inside.front());
        }
      }
    }
  }

  /// `=` for `+=`, and the reverse.
  void change_assignments() {
    for (const Item& item : text_.items()) {
      const auto* assignment = item.as<ast::Assignment>();
      if (assignment == nullptr) continue;
      const TextRange between{assignment->target.location.range.end,
                              assignment->value.location.range.begin};
      for (const std::string_view op : {"", "+", "-", "*"}) {
        if (op == assignment->op || (assignment->op.empty() && op == "-")) continue;
        proposals_.add(
            Effect::Formula, (op == "*" ? 9 : 4) + proposals_.suspects.distance(item),
            fmt::format("change `{}=` to `{}=` on line {}", assignment->op, op, item.line()),
            {replacing(between, fmt::format(" {}= ", op))});
      }
    }
  }

 private:
  std::optional<Update> update_in(const Item& item) const {
    if (const auto* effect = item.as<ast::Effect>()) {
      const auto* found = std::ranges::find(kReductions, effect->call.text, &Reduction::atomic);
      if (found == kReductions.end() || effect->call.operands.empty()) return std::nullopt;
      return Update{found, effect->call.operands.data()};
    }
    const auto* assignment = item.as<ast::Assignment>();
    if (assignment == nullptr || !is_access(assignment->target)) return std::nullopt;
    const ast::Expr& value = assignment->value;
    const bool is_compound = !assignment->op.empty();
    const auto* found = std::ranges::find(kReductions, is_compound ? assignment->op : value.text,
                                          &Reduction::spelling);
    if (found == kReductions.end()) return std::nullopt;
    if (is_compound) return Update{found, &assignment->target, text_.text(value)};
    for (size_t side = 0; value.operands.size() == 2 && side < (value.text == "-" ? 1 : 2);
         ++side) {
      if (text_.text(value.operands[side]) == text_.text(assignment->target))
        return Update{found, &assignment->target, text_.text(value.operands[1 - side])};
    }
    return std::nullopt;
  }

  const ast::Declarator* declarator_of(const Declaration& buffer) const {
    const auto* declared =
        buffer.item != nullptr ? buffer.item->as<ast::BufferDeclaration>() : nullptr;
    if (declared == nullptr) return nullptr;
    return &*std::ranges::find_if(declared->declarators, [&](const ast::Declarator& one) {
      return one.name.text == buffer.name;
    });
  }

  bool is_cleared(const Declaration* buffer, const Item& before) const {
    const auto is_zero = [](const ast::Expr& value) {
      return value.kind == ExprKind::Literal && value.integer == 0 && value.real == 0;
    };
    if (buffer == nullptr) return false;
    const ast::Declarator* declarator = declarator_of(*buffer);
    if (declarator != nullptr && declarator->initial) return is_zero(*declarator->initial);
    return std::ranges::any_of(text_.items(), [&](const Item& item) {
      const auto* store = item.as<ast::Assignment>();
      return store != nullptr && item.line() < before.line() && store->op.empty() &&
             text_.base_of(store->target, item) == buffer && is_zero(store->value);
    });
  }

  void initialise(const Item& update, const ast::Expr& target, const Declaration& buffer,
                  const std::string& value, int cost) {
    // A loop that also reads the result begins a new reduction in each pass.
    const Item* outermost = &update;
    bool restarts = false;
    for (const Item* outer = update.parent; outer != nullptr && !outer->holds(*buffer.item);
         outer = outer->parent) {
      if (outer->as<ast::Foreach>() == nullptr && outer->as<ast::While>() == nullptr) continue;
      restarts = restarts || std::ranges::any_of(text_.items(), [&](const Item& other) {
                   return outer->holds(other) && text_.mentions(other, buffer) && !update_in(other);
                 });
      if (!restarts) outermost = outer;
    }
    const bool has_store = std::ranges::any_of(text_.sites(), [&](const Site& site) {
      return site.named == &buffer && site.in_target && !update_in(*site.item);
    });
    // A store that is there, and covers too little, is the likelier mistake.
    if (has_store) cost += 12;
    const ast::Declarator* declarator = declarator_of(buffer);
    // With no loop of its own to restart before, it is a running value, as in an online softmax.
    if ((!restarts || outermost == &update) && declarator != nullptr && !declarator->initial &&
        declarator->array_extents.empty()) {
      proposals_.add(Effect::Storage, cost,
                     fmt::format("declare `{}` with the initial value `{{{}}}` on line {}",
                                 buffer.name, value, buffer.item->line()),
                     {inserting(declarator->name.location.range.end, " {" + value + "}")});
    }
    const Gap* gap = lines_.gap_before(*outermost);
    if (outermost != &update && gap != nullptr) {
      lines_.insert(Effect::Storage, cost + 1, *gap,
                    fmt::format("{} = {};", text_.text(target), value));
    }
  }

  TextEdit cast_first_operand(const ast::Expr& expr) const {
    const bool goes_on = (expr.kind == ExprKind::Binary || expr.kind == ExprKind::Parentheses) &&
                         !text_.is_macro(expr);
    if (!goes_on)
      return replacing(expr.location.range, fmt::format("__to<s64>({})", text_.text(expr)));
    // In a sum, it is the product that grows.
    const bool is_second = is_binary(expr, {"+", "-"}) &&
                           !is_binary(expr.operands[0], {"*", "+"}) &&
                           is_binary(expr.operands[1], {"*"});
    return cast_first_operand(expr.operands[is_second ? 1 : 0]);
  }

  std::optional<TextEdit> retyped(const Declaration& named,
                                  std::initializer_list<std::string_view> narrow,
                                  std::string wide) const {
    if (named.item == nullptr || (named.item->as<ast::ScalarDeclaration>() == nullptr &&
                                  named.item->as<ast::BufferDeclaration>() == nullptr))
      return std::nullopt;
    if (wide == "s64" && named.kind != NameKind::Integer) return std::nullopt;
    const Position begin = named.item->range.begin;
    for (const frontend::Token& token : frontend::lex(text_.text(named.item->range), {})) {
      if (token.location.line > 1 || token.text == named.name) break;
      if (std::ranges::count(narrow, token.text) == 0) continue;
      const Position at{begin.line, begin.column + token.offset};
      return replacing({at, {at.line, at.column + static_cast<uint32_t>(token.text.size())}},
                       std::move(wide));
    }
    return std::nullopt;
  }

  Proposals& proposals_;
  const KernelText& text_;
  Lines lines_;
};

}  // namespace

void propose_storage(Proposals& proposals) {
  const Fault& fault = proposals.fault;
  Storage storage(proposals);
  if (fault.is(FindingClass::Race) && proposals.suspects.item != nullptr) {
    const std::vector<Related>& related = fault.finding.related;
    if (!related.empty() && item_at(proposals.text, related[0].location) == proposals.suspects.item)
      storage.make_atomic(*proposals.suspects.item);
  }
  if (fault.is(FindingClass::Uninit)) storage.initialise();
  if (fault.is(FindingClass::Overflow)) storage.widen_index();
  if (fault.is(FindingClass::Value) || is_concurrency_fault(fault.finding))
    storage.move_declarations();
  if (fault.finding.code == &codes::kWrongValue) storage.change_assignments();
  if (fault.is(FindingClass::Value) && fault.finding.code != &codes::kWrongValue)
    storage.widen_reals();
}

}  // namespace croq::verdict::fixes
