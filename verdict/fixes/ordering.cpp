// Edits of synchronisation. Those that the finding itself points to come first.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "support/codes/fault.h"
#include "support/text.h"
#include "verdict/fixes/lines.h"
#include "verdict/judge.h"

namespace croq::verdict::fixes {
namespace {

/// How many lines away a statement is looked for, or moved.
constexpr uint32_t kReach = 12;
constexpr std::string_view kBlockBarrier = "sync.barrier : block;";
constexpr Effect kOrder = Effect::Order;

bool completes_work(const Item& item) {
  const auto* mma = item.as<ast::Mma>();
  return item.as<ast::Wait>() != nullptr ||
         (mma != nullptr && (mma->kind == ast::MmaKind::Commit || mma->kind == ast::MmaKind::Wait));
}

bool is_trigger(const Item& item) { return item.as<ast::Trigger>() != nullptr; }

bool synchronises(const Item& item) {
  const auto* effect = item.as<ast::Effect>();
  return completes_work(item) || is_trigger(item) || item.as<ast::Sync>() != nullptr ||
         item.as<ast::Rotate>() != nullptr ||
         (effect != nullptr && effect->call.text.starts_with("__bar_"));
}

class Ordering {
 public:
  explicit Ordering(Proposals& proposals)
      : proposals_(proposals), text_(proposals.text), lines_(proposals) {}

  void from_finding() {
    const Finding& finding = proposals_.fault.finding;
    const Item* item = proposals_.suspects.item;
    std::vector<const Item*> others;
    for (const Related& related : finding.related) {
      if (const Item* other = item_at(text_, related.location)) others.push_back(other);
    }
    if (item == nullptr) return;
    const bool in_flight =
        finding.code == &codes::kRaceAsyncRead || finding.code == &codes::kRaceAsyncWrite;
    if (finding.code == &codes::kBarrierDivergent) {
      move_out_of_braces(*item);
    } else if (proposals_.fault.is(FindingClass::Deadlock)) {
      others.insert(others.begin(), item);
      for (const Item* wait : others) add_ready(*wait);
      for (const Item* wait : others) hoist(*wait, is_trigger);
    } else if (in_flight && !others.empty()) {
      // The second related place, if any, is where the memory was released.
      const Item& anchor = others.size() > 1 ? *others[1] : *item;
      hoist(anchor, completes_work);
      add_wait(*others[0], anchor);
      add_barrier(others[0]->line(), item->line(), 0);
    } else if (proposals_.fault.is(FindingClass::Race) && !others.empty() && others[0] != item) {
      add_barrier(others[0]->line(), item->line(), 0);
      // Which of the two came first is a matter of the schedule.
      add_barrier(item->line(), others[0]->line(), 4);
    } else if (finding.code == &codes::kRaceThreads) {
      // One statement races with itself in the next pass of a loop.
      add_barrier(item->line(), item->line(), 1);
    }
  }

  void anywhere_near() {
    for (const Item& item : text_.items()) {
      const int cost = 3 + nearness(item);
      if (!proposals_.wants(kOrder, cost)) continue;
      if (only_synchronises(item)) rearrange(item, cost);
      if (const auto* events = item.as<ast::EventDeclaration>()) toggle_ready(item, *events, cost);
    }
    for (const Declaration& named : text_.declarations()) {
      if (named.kind == NameKind::Future && named.mentions == 0) complete(named);
      if (named.kind == NameKind::Event) {
        add_missing(named, "wait");
        add_missing(named, "trigger");
      }
    }
  }

 private:
  /// A barrier names nothing, so it is as near as what stands beside it.
  int nearness(const Item& item) const {
    int steps = proposals_.suspects.distance(item);
    for (const Item& other : text_.items()) {
      if (other.block == item.block || item.holds(other))
        steps = std::min(steps, proposals_.suspects.distance(other) + 1);
    }
    return steps;
  }

  bool only_synchronises(const Item& item) const {
    if (item.as<ast::If>() == nullptr && item.as<ast::Foreach>() == nullptr)
      return synchronises(item);
    return std::ranges::all_of(text_.items(), [&](const Item& inner) {
      return inner.parent != &item || only_synchronises(inner);
    });
  }

  /// Between two lines, or after the earlier one if the loop goes round in between.
  void add_barrier(uint32_t earlier, uint32_t later, int cost) {
    const uint32_t last = earlier < later ? later : earlier + kReach;
    for (const Item& item : text_.items()) {
      const auto* sync = item.as<ast::Sync>();
      if (sync == nullptr || sync->kind != ast::SyncKind::Barrier ||
          sync->level == ast::Level::Block || item.line() <= earlier || item.line() > last)
        continue;
      proposals_.add(kOrder, cost,
                     fmt::format("make the barrier on line {} `{}`", item.line(), kBlockBarrier),
                     {replacing(item.range, std::string(kBlockBarrier))});
    }
    for (const auto& [line, gap] : lines_.gaps()) {
      if (line > earlier && line <= last) lines_.insert(kOrder, cost, gap, kBlockBarrier);
    }
  }

  void move_out_of_braces(const Item& item) {
    for (const Item* outer = item.parent; outer != nullptr; outer = outer->parent) {
      if (outer->as<ast::If>() != nullptr && only_synchronises(*outer)) {
        lines_.unwrap(kOrder, 0, *outer);
      }
      const auto after = lines_.gaps().upper_bound(outer->range.end.line);
      if (after != lines_.gaps().end() && after->first <= item.line() + kReach + 1)
        lines_.move(kOrder, 0, item, after->second);
    }
  }

  /// Brings a later statement that passes the test above `anchor`.
  void hoist(const Item& anchor, bool (*test)(const Item&)) {
    const Gap* gap = lines_.gap_before(anchor);
    for (const Item& item : text_.items()) {
      if (gap != nullptr && test(item) && item.line() > gap->line &&
          item.line() <= gap->line + kReach)
        lines_.move(kOrder, 0, item, *gap);
    }
  }

  /// Waits for the future that `issue` assigns.
  void add_wait(const Item& issue, const Item& anchor) {
    const Gap* gap = lines_.gap_before(anchor);
    if (gap == nullptr) return;
    for (const Declaration& named : text_.declarations()) {
      if (named.kind == NameKind::Future && std::ranges::count(named.setters, &issue) > 0)
        lines_.insert(kOrder, 0, *gap, fmt::format("wait {};", named.name));
    }
    if (issue.as<ast::Mma>() != nullptr && text_.kernel.dialect == ir::Dialect::Legacy)
      lines_.insert(kOrder, 1, *gap, "mma.commit;");
  }

  /// For the event that this statement waits on.
  void add_ready(const Item& item) {
    const auto* wait = item.as<ast::Wait>();
    const Declaration* event = wait != nullptr ? text_.base_of(wait->targets[0], item) : nullptr;
    if (event == nullptr || event->kind != NameKind::Event) return;
    for (const ast::Declarator& one : event->item->as<ast::EventDeclaration>()->declarators) {
      if (one.name.text == event->name && !one.initial) make_ready(*event->item, one, 0);
    }
  }

  Position end_of(const Item& item, const ast::Declarator& event) const {
    if (event.array_extents.empty()) return event.name.location.range.end;
    Position end = event.array_extents.back().location.range.end;
    const size_t bracket = text_.text({end, item.range.end}).find_first_of("]\n");
    if (bracket != std::string_view::npos) end.column += bracket + 1;
    return end;
  }

  void make_ready(const Item& item, const ast::Declarator& event, int cost) {
    const Position end = end_of(item, event);
    proposals_.add(kOrder, cost,
                   fmt::format("declare `{}` with `= ready` on line {}", event.name.text, end.line),
                   {inserting(end, " = ready")});
  }

  void toggle_ready(const Item& item, const ast::EventDeclaration& events, int cost) {
    for (const ast::Declarator& event : events.declarators) {
      if (!event.initial) {
        make_ready(item, event, cost);
        continue;
      }
      proposals_.add(
          kOrder, cost,
          fmt::format("declare `{}` without `= ready` on line {}", event.name.text, item.line()),
          {replacing({end_of(item, event), event.initial->location.range.end}, "")});
    }
  }

  void rearrange(const Item& item, int cost) {
    if (item.as<ast::If>() != nullptr) lines_.unwrap(kOrder, cost - 1, item);
    const std::string_view code = text_.text(item.range);
    const bool repeats = std::ranges::any_of(text_.items(), [&](const Item& other) {
      return other.block == item.block && other.range.begin < item.range.begin &&
             text_.text(other.range) == code;
    });
    if (repeats && item.as<ast::Sync>() == nullptr) lines_.remove(kOrder, cost, item);
    for (const auto& [line, gap] : lines_.gaps()) {
      const int away = std::abs(static_cast<int>(line) - static_cast<int>(item.line()));
      const bool is_outer = gap.parent == nullptr || gap.parent->holds(item);
      const bool is_inner = gap.parent != nullptr && gap.parent->block == item.block;
      if (away <= static_cast<int>(kReach) && (is_outer || is_inner) && !leaves_role(item, gap))
        lines_.move(kOrder, cost + away / 2 + (is_outer ? 0 : 3), item, gap);
    }
    if (!is_trigger(item) && !ast::contains<ast::Trigger>(*item.stmt, [](auto&) { return true; }) &&
        item.as<ast::Wait>() == nullptr)
      return;
    // A ring is primed once, and its first round has nothing to wait for or to release.
    for (const Declaration& index : text_.declarations()) {
      if (index.kind != NameKind::LoopIndex || index.is_parallel || index.item == &item ||
          !index.item->holds(item))
        continue;
      for (const char* test : {" == 0", " > 0"}) {
        proposals_.add(kOrder, cost + 5,
                       fmt::format("put line {} under `if ({}{})`", item.line(), index.name, test),
                       {lines_.guarded(item, item, index.name + test)});
      }
    }
  }

  /// Whether other threads would execute it there.
  static bool leaves_role(const Item& item, const Gap& gap) {
    for (const Item* outer = item.parent; outer != nullptr; outer = outer->parent) {
      if (outer->as<ast::InThreads>() != nullptr && item.as<ast::Sync>() == nullptr)
        return gap.parent == nullptr || !outer->holds(*gap.parent);
    }
    return false;
  }

  /// For a future that nothing waits for.
  void complete(const Declaration& future) {
    for (const Item* later : text_.items_in(*future.item->block)) {
      const auto* trigger = later->as<ast::Trigger>();
      if (trigger == nullptr || later->line() <= future.item->line()) continue;
      const ast::Expr& last = (trigger->after.empty() ? trigger->events : trigger->after).back();
      proposals_.add(
          kOrder, 0,
          fmt::format("make the `trigger` on line {} come after `{}`", later->line(), future.name),
          {inserting(last.location.range.end,
                     (trigger->after.empty() ? " after " : ", ") + future.name)});
    }
    // The later the wait, the more the operation overlaps.
    std::vector<const Gap*> gaps = lines_.gaps_in(*future.item->block);
    std::ranges::reverse(gaps);
    for (const Gap* gap : gaps) {
      if (gap->line <= future.item->line()) continue;
      const std::string all = unawaited(*future.item->block, gap->line);
      lines_.insert(kOrder, 2, *gap, fmt::format("wait {};", all));
    }
  }

  /// How the statements of a block, or with null all, subscript events: `.at(k)`, `[s]` or not.
  std::set<std::string> subscripts_in(const ast::Block* block, const Declaration* event) const {
    std::set<std::string> found;
    for (const Site& site : text_.sites()) {
      if (site.named == nullptr || site.named->kind != NameKind::Event ||
          (block != nullptr ? site.item->block != block : site.named != event))
        continue;
      const ast::Expr& use = site.holder != nullptr ? *site.holder : *site.expr;
      found.emplace(text_.text({site.range().end, use.location.range.end}));
    }
    return found;
  }

  /// A wait goes as early as it can, and a trigger as late.
  void add_missing(const Declaration& event, std::string_view verb) {
    const auto does_it = [&](const Item& item) {
      return text_.mentions(item, event) &&
             (verb == "wait" ? item.as<ast::Wait>() != nullptr : is_trigger(item));
    };
    const int rarity = std::ranges::any_of(text_.items(), does_it) ? 12 : 1;
    for (const Item& outer : text_.items()) {
      if (text_.find(event.name, outer) != &event) continue;
      for (const ast::Block* block : ast::blocks_of(*outer.stmt)) {
        const std::vector<const Item*> body = text_.items_in(*block);
        if (std::ranges::any_of(body, [&](const Item* item) { return does_it(*item); })) continue;
        std::set<std::string> subscripts = subscripts_in(block, nullptr);
        int cost = rarity + (subscripts.empty() ? 6 : 0);
        if (std::ranges::any_of(body,
                                [&](const Item* item) { return text_.mentions(*item, event); }))
          cost += 2;
        subscripts.merge(subscripts_in(nullptr, &event));
        std::vector<const Gap*> gaps = lines_.gaps_in(*block);
        if (verb != "wait") std::ranges::reverse(gaps);
        for (const Gap* gap : gaps) {
          std::string after = verb == "wait" ? "" : unawaited(*block, gap->line);
          if (!after.empty()) after.insert(0, " after ");
          for (const std::string& subscript : subscripts) {
            lines_.insert(kOrder, cost, *gap,
                          fmt::format("{} {}{}{};", verb, event.name, subscript, after));
          }
          ++cost;
        }
      }
    }
  }

  /// The futures above a line of the block that nothing waits for, as "f, g".
  std::string unawaited(const ast::Block& block, uint32_t line) const {
    std::vector<std::string> names;
    for (const Declaration& named : text_.declarations()) {
      if (named.kind == NameKind::Future && named.mentions == 0 && named.item->block == &block &&
          named.item->line() < line)
        names.push_back(named.name);
    }
    return joined(names);
  }

  Proposals& proposals_;
  const KernelText& text_;
  Lines lines_;
};

}  // namespace

void propose_ordering(Proposals& proposals) {
  if (!is_concurrency_fault(proposals.fault.finding)) return;
  Ordering ordering(proposals);
  ordering.from_finding();
  ordering.anywhere_near();
}

}  // namespace croq::verdict::fixes
