#include "verdict/fixes/lines.h"

#include <fmt/core.h>

#include "support/text.h"

namespace croq::verdict::fixes {
namespace {

/// Gives each line after the first the indent `to` in place of `from`.
std::string reindented(std::string_view code, const std::string& from, const std::string& to) {
  std::string result;
  for (size_t at = 0; at < code.size(); ++at) {
    result += code[at];
    if (code[at] != '\n' || !code.substr(at + 1).starts_with(from)) continue;
    result += to;
    at += from.size();
  }
  return result;
}

TextRange whole_lines(const Item& item) { return {{item.line(), 1}, {item.range.end.line + 1, 1}}; }

}  // namespace

Lines::Lines(Proposals& proposals) : proposals_(proposals), text_(proposals.text) {
  for (const Item& item : text_.items()) {
    if (!item.in_braces || !starts_line(item.range.begin)) continue;
    const std::string indent = text_.indent(item.line());
    gaps_.try_emplace(item.line(), Gap{item.line(), indent, item.block, item.parent});
    const Position end = item.block->range.end;
    if (text_.text(item.block->range).ends_with('}') && starts_line({end.line, end.column - 1}))
      gaps_.try_emplace(end.line, Gap{end.line, indent, item.block, item.parent});
  }
}

bool Lines::starts_line(Position position) const {
  return position.column == text_.indent(position.line).size() + 1;
}

std::vector<const Gap*> Lines::gaps_in(const ast::Block& block) const {
  std::vector<const Gap*> found;
  for (const auto& [line, gap] : gaps_) {
    if (gap.block == &block) found.push_back(&gap);
  }
  return found;
}

const Gap* Lines::gap_before(const Item& item) const {
  const auto found = gaps_.find(item.line());
  if (found != gaps_.end() && found->second.block == item.block) return &found->second;
  return item.parent != nullptr ? gap_before(*item.parent) : nullptr;
}

bool Lines::stands_alone(const Item& item) const {
  const std::string_view last = text_.source.line(item.range.end.line);
  const std::string_view rest =
      trim(last.substr(std::min<size_t>(item.range.end.column - 1, last.size())));
  return item.in_braces && starts_line(item.range.begin) &&
         (rest.empty() || rest.starts_with("//"));
}

std::string Lines::describe(const Item& item) const {
  return as_code(text_.text(item.stmt->location.range));
}

void Lines::insert(Effect effect, int cost, const Gap& gap, std::string_view statement) {
  proposals_.add(effect, cost, fmt::format("add {} before line {}", as_code(statement), gap.line),
                 {inserting({gap.line, 1}, fmt::format("{}{}\n", gap.indent, statement))});
}

void Lines::move(Effect effect, int cost, const Item& item, const Gap& gap) {
  const auto next = gaps_.upper_bound(item.range.end.line);
  const bool stays = (gap.line >= item.line() && gap.line <= item.range.end.line) ||
                     (next != gaps_.end() && &next->second == &gap);
  if (stays || !stands_alone(item) || !proposals_.wants(effect, cost)) return;
  const std::string code =
      reindented(text_.text({item.range.begin, {item.range.end.line, UINT32_MAX}}),
                 text_.indent(item.line()), gap.indent);
  const std::string where = gap.line < item.line() ? fmt::format("above line {}", gap.line)
                                                   : fmt::format("below line {}", gap.line - 1);
  proposals_.add(
      effect, cost, fmt::format("move {} (line {}) {}", describe(item), item.line(), where),
      {replacing(whole_lines(item), ""), inserting({gap.line, 1}, gap.indent + code + "\n")});
}

void Lines::remove(Effect effect, int cost, const Item& item) {
  if (!item.in_braces) return;
  proposals_.add(effect, cost, fmt::format("remove {} from line {}", describe(item), item.line()),
                 {replacing(stands_alone(item) ? whole_lines(item) : item.range, "")});
}

TextEdit Lines::guarded(const Item& first, const Item& last, std::string_view condition) const {
  const TextRange range{first.range.begin, last.range.end};
  const std::string_view code = text_.text(range);
  if (range.begin.line == range.end.line)
    return replacing(range, fmt::format("if ({}) {{ {} }}", condition, code));
  const std::string indent = text_.indent(first.line());
  return replacing(range, fmt::format("if ({}) {{\n{}  {}\n{}}}", condition, indent,
                                      reindented(code, indent, indent + "  "), indent));
}

void Lines::unwrap(Effect effect, int cost, const Item& guard) {
  const auto* branch = guard.as<ast::If>();
  const std::vector<const Item*> body = text_.items_in(branch->then_body);
  if (body.empty() || !branch->else_body.empty() || !guard.in_braces) return;
  const std::string code =
      reindented(text_.text({body.front()->range.begin, body.back()->range.end}),
                 text_.indent(body.front()->line()), text_.indent(guard.line()));
  proposals_.add(
      effect, cost,
      fmt::format("remove the {} on line {}, and keep its body", describe(guard), guard.line()),
      {replacing(guard.range, code)});
}

}  // namespace croq::verdict::fixes
