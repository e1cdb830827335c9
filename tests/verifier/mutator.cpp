#include "tests/verifier/mutator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <sstream>
#include <vector>

#include "support/text.h"

namespace croq::verifier {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 26> kReplacements = {{
    {" = ready", ""},
    {" < ", " <= "},
    {" <= ", " < "},
    {" > ", " >= "},
    {" >= ", " > "},
    {" == ", " != "},
    {" == ", " <= "},
    {" + ", " - "},
    {" - ", " + "},
    {" * ", " + "},
    {" % ", " / "},
    {" / ", " % "},
    {" && ", " || "},
    {"]) {", " + 1]) {"},
    {"] {", " + 1] {"},
    {"] {", " - 1] {"},
    {");", " + 1);"},
    {");", " - 1);"},
    {"];", " + 1];"},
    {") after", " + 1) after"},
    {"cdiv(", "cdiv(1 + "},
    {"cdiv(", "cdiv(0 - 1 + "},
    {": block;", ": thread;"},
    {"inthreads (", "if ("},
    {" && t == 0", ""},
    {"mutable ", "shared "},
}};

bool synchronises(std::string_view line) {
  constexpr std::array kWords = {"wait ", "trigger", "sync.", "mma.commit", "__bar_", "swap"};
  return std::ranges::any_of(kWords,
                             [&](const char* word) { return trim(line).starts_with(word); });
}

bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

class Mutator {
 public:
  Mutator(const std::string& source, uint64_t seed) : random_(seed) {
    std::istringstream text(source);
    bool in_kernel = false;
    for (std::string line; std::getline(text, line);) {
      in_kernel = in_kernel && !line.starts_with('}');
      const bool is_code = !trim(line).empty() && !trim(line).starts_with("//");
      if ((in_kernel && is_code) || line.starts_with("#define")) targets_.push_back(lines_.size());
      in_kernel = in_kernel || line.starts_with("__co__");
      lines_.push_back(line);
    }
  }

  Mutant run() {
    // Half of all mutants aim at synchronisation, if there is any.
    const bool at_sync = below(2) == 0;
    for (int attempt = 0; attempt < 1000; ++attempt) {
      const size_t at = targets_[below(targets_.size())];
      if (at_sync && attempt < 200 && !synchronises(lines_[at])) continue;
      const std::string before(trim(lines_[at]));
      const std::string how = change(at);
      if (!how.empty())
        return {joined(lines_, "\n"), fmt::format("line {}: `{}` {}", at + 1, before, how)};
    }
    return {joined(lines_, "\n"), "nothing"};
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  /// Empty if the chosen kind of change does not apply to the line.
  std::string change(size_t at) {
    const std::string line = lines_[at];
    const size_t kind = below(8);
    if (kind >= 4) return kind >= 6 ? change_number(lines_[at]) : replace_text(lines_[at]);
    if (!line.ends_with(';')) return "";
    if (kind == 0) {
      lines_[at].clear();
      return "dropped";
    }
    if (kind == 1) {
      constexpr std::array kGuards = {"if (t < 32) ", "if (k > 0) ", "if (k % 2 == 0) ",
                                      "if (k < 3) "};
      const bool repeats = below(3) == 0;
      lines_[at] = repeats ? line + line : kGuards[below(kGuards.size())] + ("{" + line + "}");
      return "became `" + lines_[at] + "`";
    }
    const size_t distance = 1 + below(4);
    const size_t to = kind == 2 ? at + distance : at - std::min(at, distance);
    if (std::ranges::count(targets_, to) == 0) return "";
    lines_.erase(lines_.begin() + at);
    lines_.insert(lines_.begin() + to, line);
    return fmt::format("moved to line {}", to + 1);
  }

  std::string replace_text(std::string& line) {
    const auto [from, to] = kReplacements[below(kReplacements.size())];
    const size_t found = line.find(from, below(line.size()));
    if (found == std::string::npos) return "";
    return fmt::format("became `{}`", trim(line.replace(found, from.size(), to)));
  }

  std::string change_number(std::string& line) {
    size_t first = below(line.size());
    while (first > 0 && is_word(line[first - 1])) --first;
    const size_t end = std::find_if_not(line.begin() + first, line.end(), is_word) - line.begin();
    const auto number = parse_integer(std::string_view(line).substr(first, end - first));
    if (!number) return "";
    const std::array others = {*number + 1, *number - 1, *number * 2, *number / 2};
    const int64_t other = others[below(others.size())];
    if (other == *number) return "";
    return fmt::format("became `{}`",
                       trim(line.replace(first, end - first, std::to_string(other))));
  }

  std::mt19937_64 random_;
  std::vector<std::string> lines_;
  std::vector<size_t> targets_;
};

}  // namespace

Mutant mutate(const std::string& source, uint64_t seed) { return Mutator(source, seed).run(); }

}  // namespace croq::verifier
