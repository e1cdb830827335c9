#include "driver/verify/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::driver {
namespace {

/// How many lines away from a finding a statement is looked for.
constexpr uint32_t kReach = 12;
constexpr std::string_view kBlockBarrier = "sync.barrier : block;";

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string_view leading_name(std::string_view text) {
  return text.substr(0,
                     std::find_if_not(text.begin(), text.end(), is_name_character) - text.begin());
}

/// Lines count from 1.
class Editor {
 public:
  explicit Editor(const SourceFile& source) : source_(source) {}

  std::vector<Edit> edits;

  /// The first line of the statement that holds this one, if that has a body without braces.
  uint32_t statement_start(uint32_t line) const {
    while (line > 1 && !can_insert_before(line)) --line;
    return line;
  }

  /// Between two lines, or after the earlier one if the loop goes round in between.
  void add_barrier(uint32_t earlier, uint32_t later) {
    const uint32_t last = earlier < later ? later : earlier + kReach;
    for (uint32_t line = earlier + 1; line <= last; ++line) {
      if (is_statement(line, "sync.barrier") && code(line) != kBlockBarrier) {
        replace(line, indent(line) + std::string(kBlockBarrier),
                fmt::format("make the barrier on line {} `{}`", line, kBlockBarrier));
      }
    }
    for (uint32_t line = earlier + 1; line <= last; ++line) insert(line, kBlockBarrier);
  }

  void move_out_of_braces(uint32_t line) {
    for (uint32_t brace = line + 1; brace <= line + kReach && is_statement(line, ""); ++brace) {
      if (code(brace) == "}") move(line, brace + 1, fmt::format("below line {}", brace));
    }
  }

  /// Brings a later statement that begins with one of the words above `anchor`.
  void hoist(uint32_t anchor, std::initializer_list<std::string_view> words) {
    for (uint32_t line = anchor + 1; line <= anchor + kReach; ++line) {
      if (std::ranges::any_of(words,
                              [&](std::string_view word) { return is_statement(line, word); })) {
        move(line, anchor, fmt::format("above line {}", anchor));
      }
    }
  }

  /// Waits for the future that line `issue` assigns.
  void add_wait(uint32_t issue, uint32_t anchor) {
    const std::string_view name = leading_name(code(issue));
    if (!name.empty() && trim(code(issue).substr(name.size())).starts_with('=')) {
      insert(anchor, fmt::format("wait {};", name));
    }
  }

  /// For the event that this line waits on.
  void add_ready(uint32_t wait) {
    if (!is_statement(wait, "wait ")) return;
    const std::string_view name = leading_name(trim(code(wait).substr(4)));
    for (uint32_t line = wait; line > 0 && !name.empty(); --line) {
      std::string text(source_.line(line));
      for (size_t at = text.find("event"); at < text.size(); ++at) {
        if (is_name_character(text[at]) ||
            leading_name(std::string_view(text).substr(at + 1)) != name)
          continue;
        const size_t end = text.find_first_of(",;=", at + 1);
        if (end == std::string::npos || text[end] == '=') return;
        return replace(line, text.insert(end, " = ready"),
                       fmt::format("declare `{}` with `= ready` on line {}", name, line));
      }
    }
  }

 private:
  std::string_view code(uint32_t line) const {
    const std::string_view text = source_.line(line);
    return trim(text.substr(0, text.find("//")));
  }

  std::string indent(uint32_t line) const {
    const std::string_view text = source_.line(line);
    return std::string(text.substr(0, text.find_first_not_of(" \t")));
  }

  /// Whether the line is one whole statement, and not the body of something without braces.
  bool is_statement(uint32_t line, std::string_view word) const {
    const std::string_view text = code(line);
    return text.starts_with(word) && text.find_first_of(";{}") + 1 == text.size() &&
           text.ends_with(';') && can_insert_before(line);
  }

  bool can_insert_before(uint32_t line) const {
    if (code(line).empty() || code(line).starts_with("else")) return false;
    uint32_t previous = line - 1;
    while (previous > 0 && code(previous).empty()) --previous;
    return previous > 0 &&
           std::string_view(";{}").find(code(previous).back()) != std::string_view::npos;
  }

  /// The file with `removed` left out, and `added` put before line `position`.
  std::string rewritten(uint32_t removed, uint32_t position, const std::string& added) const {
    std::string text;
    for (uint32_t line = 1; line <= source_.line_count(); ++line) {
      if (line == position) text += added + "\n";
      if (line != removed) text += std::string(source_.line(line)) + "\n";
    }
    return text;
  }

  void insert(uint32_t line, std::string_view statement) {
    if (!can_insert_before(line)) return;
    edits.push_back({fmt::format("add `{}` before line {}", statement, line),
                     rewritten(0, line, indent(line) + std::string(statement))});
  }

  void replace(uint32_t line, const std::string& text, std::string description) {
    edits.push_back({std::move(description), rewritten(line, line, text)});
  }

  void move(uint32_t line, uint32_t position, const std::string& where) {
    uint32_t next = position;
    while (next < source_.line_count() && code(next).empty()) ++next;
    if (!can_insert_before(next)) return;
    edits.push_back({fmt::format("move `{}` (line {}) {}", code(line), line, where),
                     rewritten(line, position, std::string(code(line)))});
  }

  const SourceFile& source_;
};

}  // namespace

std::vector<Edit> edits_for(const SourceFile& source, const Finding& finding) {
  Editor editor(source);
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
    for (const uint32_t wait : others) editor.hoist(wait, {"trigger"});
  } else if (in_flight && !others.empty()) {
    // The second related place, if any, is where the memory was released.
    const uint32_t anchor = others.size() > 1 ? others[1] : line;
    editor.hoist(editor.statement_start(anchor), {"wait ", "mma.commit"});
    editor.add_wait(others[0], editor.statement_start(anchor));
    editor.add_barrier(others[0], line);
  } else if (finding.code == &codes::kRaceThreads && !others.empty() && others[0] != line) {
    editor.add_barrier(others[0], line);
  }
  return std::move(editor.edits);
}

}  // namespace croq::driver
