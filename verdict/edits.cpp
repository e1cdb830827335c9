#include "verdict/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/codes/fault.h"

namespace croq::verdict {
namespace {

using frontend::OutlineItem;
using Kind = OutlineItem::Kind;

/// How many lines away from a finding a statement is looked for.
constexpr uint32_t kReach = 12;
constexpr std::string_view kBlockBarrier = "sync.barrier : block;";

/// Adds and moves whole lines, so that an edit is easy to describe and to review.
class Editor {
 public:
  Editor(const SourceFile& source, const frontend::Outline& outline, FileId file)
      : source_(source), events_(outline.events), file_(file) {
    for (const OutlineItem& item : outline.items) items_[item.range.begin.line].push_back(&item);
  }

  std::vector<Fix> fixes;

  /// The first line of the statement that holds this one, if that has a body without braces.
  uint32_t statement_start(uint32_t line) const {
    while (line > 1 && !can_insert_before(line)) --line;
    return line;
  }

  /// Between two lines, or after the earlier one if the loop goes round in between.
  void add_barrier(uint32_t earlier, uint32_t later) {
    const uint32_t last = earlier < later ? later : earlier + kReach;
    for (uint32_t line = earlier + 1; line <= last; ++line) {
      const OutlineItem* item = only_item(line);
      if (item == nullptr || item->kind != Kind::OtherBarrier) continue;
      fixes.push_back({fmt::format("make the barrier on line {} `{}`", line, kBlockBarrier),
                       {{file_, item->range, std::string(kBlockBarrier)}}});
    }
    for (uint32_t line = earlier + 1; line <= last; ++line) insert(line, kBlockBarrier);
  }

  void move_out_of_braces(uint32_t line) {
    if (only_item(line) == nullptr) return;
    for (uint32_t brace = line + 1; brace <= line + kReach; ++brace) {
      const OutlineItem* item = only_item(brace);
      if (item != nullptr && item->kind == Kind::ClosingBrace)
        move(line, brace + 1, fmt::format("below line {}", brace));
    }
  }

  /// Brings a later statement of one of the kinds above `anchor`.
  void hoist(uint32_t anchor, std::initializer_list<Kind> kinds) {
    for (uint32_t line = anchor + 1; line <= anchor + kReach; ++line) {
      const OutlineItem* item = only_item(line);
      if (item != nullptr && std::ranges::count(kinds, item->kind) > 0)
        move(line, anchor, fmt::format("above line {}", anchor));
    }
  }

  /// Waits for the future that line `issue` assigns.
  void add_wait(uint32_t issue, uint32_t anchor) {
    const OutlineItem* item = first_item(issue);
    if (item != nullptr && item->kind == Kind::TileOperation && !item->name.empty())
      insert(anchor, fmt::format("wait {};", item->name));
  }

  /// For the event that this line waits on.
  void add_ready(uint32_t wait) {
    const OutlineItem* item = only_item(wait);
    if (item == nullptr || item->kind != Kind::Wait) return;
    const auto event =
        std::find_if(events_.rbegin(), events_.rend(), [&](const frontend::UnreadyEvent& declared) {
          return declared.name == item->name && declared.end.line <= wait;
        });
    if (event == events_.rend()) return;
    fixes.push_back(
        {fmt::format("declare `{}` with `= ready` on line {}", event->name, event->end.line),
         {{file_, {event->end, event->end}, " = ready"}}});
  }

 private:
  std::string indent(uint32_t line) const {
    const std::string_view text = source_.line(line);
    return std::string(text.substr(0, text.find_first_not_of(" \t")));
  }

  /// What the line begins with.
  const OutlineItem* first_item(uint32_t line) const {
    const auto found = items_.find(line);
    if (found == items_.end()) return nullptr;
    const OutlineItem* item = found->second.front();
    return item->range.begin.column == indent(line).size() + 1 ? item : nullptr;
  }

  /// What the line holds, if that is one whole thing in braces.
  const OutlineItem* only_item(uint32_t line) const {
    const OutlineItem* item = first_item(line);
    const bool is_alone = item != nullptr && items_.at(line).size() == 1 && item->in_braces &&
                          item->kind != Kind::Compound && item->range.end.line == line;
    return is_alone ? item : nullptr;
  }

  bool can_insert_before(uint32_t line) const {
    const OutlineItem* item = first_item(line);
    return item != nullptr && item->in_braces;
  }

  /// The line goes before `line`, indented as the statements around it.
  TextEdit new_line(uint32_t line, std::string_view text) const {
    const auto next = items_.lower_bound(line);
    const bool ends_block =
        next->second.front()->kind == Kind::ClosingBrace && next != items_.begin();
    const Position start{line, 1};
    return {file_,
            {start, start},
            indent(ends_block ? std::prev(next)->first : next->first) + std::string(text) + "\n"};
  }

  void insert(uint32_t line, std::string_view statement) {
    if (!can_insert_before(line)) return;
    fixes.push_back(
        {fmt::format("add `{}` before line {}", statement, line), {new_line(line, statement)}});
  }

  /// A comment at the end of the line moves with it.
  void move(uint32_t line, uint32_t position, const std::string& where) {
    const auto next = items_.lower_bound(position);
    if (next == items_.end() || !can_insert_before(next->first)) return;
    const TextRange range = only_item(line)->range;
    const std::string_view text = source_.line(line).substr(range.begin.column - 1);
    fixes.push_back(
        {fmt::format("move `{}` (line {}) {}",
                     text.substr(0, range.end.column - range.begin.column), line, where),
         {{file_, {{line, 1}, {line + 1, 1}}, ""}, new_line(position, text)}});
  }

  const SourceFile& source_;
  const std::vector<frontend::UnreadyEvent>& events_;
  FileId file_;
  /// By the line on which they begin.
  std::map<uint32_t, std::vector<const OutlineItem*>> items_;
};

}  // namespace

std::vector<Fix> candidate_fixes(const SourceFile& source, const frontend::Outline& outline,
                                 const Finding& finding) {
  Editor editor(source, outline, finding.location.file);
  const uint32_t line = finding.location.line;
  std::vector<uint32_t> others;
  for (const Related& related : finding.related) {
    if (related.location.file == finding.location.file) others.push_back(related.location.line);
  }
  const bool in_flight =
      finding.code == &codes::kRaceAsyncRead || finding.code == &codes::kRaceAsyncWrite;
  if (finding.code == &codes::kBarrierDivergent) {
    editor.move_out_of_braces(line);
  } else if (finding.code->finding_class == FindingClass::Deadlock) {
    others.insert(others.begin(), line);
    for (const uint32_t wait : others) editor.add_ready(wait);
    for (const uint32_t wait : others) editor.hoist(wait, {Kind::Trigger});
  } else if (in_flight && !others.empty()) {
    // The second related place, if any, is where the memory was released.
    const uint32_t anchor = others.size() > 1 ? others[1] : line;
    editor.hoist(editor.statement_start(anchor), {Kind::Wait, Kind::MmaCommit});
    editor.add_wait(others[0], editor.statement_start(anchor));
    editor.add_barrier(others[0], line);
  } else if (finding.code == &codes::kRaceThreads && !others.empty() && others[0] != line) {
    editor.add_barrier(others[0], line);
  }
  return std::move(editor.fixes);
}

}  // namespace croq::verdict
