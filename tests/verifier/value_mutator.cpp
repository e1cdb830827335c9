#include <fmt/core.h>

#include <random>
#include <regex>
#include <vector>

#include "support/text.h"
#include "tests/verifier/mutator.h"

namespace croq::verifier {
namespace {

/// Replaces one match of a pattern. In the patterns, `ARG` is an argument and `TERM` an operand.
/// In the replacements, `NAME` is some name that the kernel uses as a subscript.
struct Edit {
  std::string pattern;
  std::vector<std::string> replacements;
};

struct Kind {
  const char* name;
  std::vector<Edit> edits;
};

std::vector<Edit> index_edits() {
  std::vector<Edit> edits = {{R"(\b(\w+) % (\w+))", {"$1 / $2 % $2", "($1 + 1) % $2"}},
                             {R"(\b(\w+) # (\w+))", {"$2 # $1"}}};
  for (int axis = 0; axis < 4; ++axis) {
    const std::string before = fmt::format(R"((\.(?:at|from)\((?:ARG, ){{{}}}))", axis);
    // Most of these stay in bounds, and some differ only in a large tensor.
    edits.push_back({before + "(ARG)",
                     {"$010", "$01NAME", "$1($2) / 2", "$1($2) / 2 * 2", "$1($2) % 2", "$1($2) % 4",
                      "$1($2) % 64", "$1($2) + 1"}});
    edits.push_back({before + "(ARG), (ARG)", {"$1$3, $2"}});
  }
  return edits;
}

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all = {
      {"index", index_edits()},
      {"index", index_edits()},
      {"mask",
       {{" < ", {" <= ", " + 1 < "}},
        {" > ", {" >= ", " - 1 > "}},
        {" >= ", {" > "}},
        {R"((if \(.*) == )", {"$1 != ", "$1 <= "}},
        {R"((if \(.*) && (ARG)\))", {"$1)"}},
        {R"(= [^?]+ \? (.+) : .+;)", {"= $1;"}},
        {"-inf", {"0.0f", "-10.0f"}}}},
      {"scale",
       {{R"(\b0\.0f)", {"1.0f", "0.125f"}},
        {R"(\b(1\.0f|0\.5f|SCALE|EPSILON)\b)", {"($1 * 2.0f)", "($1 * 0.875f)"}},
        {R"( / ([A-Z]+);)", {" / ($1 + 1);"}},
        {R"((\) [+*]?= )(.+);)", {"$1($2) * 1.125f;", "$1($2) + 0.125f;"}},
        {R"((mma\.scale .*), TERM;)", {"$1, 1.0f;"}}}},
      {"term",
       {{R"( [-+*] TERM)", {""}},
        {R"( \+= )", {" = ", " -= "}},
        {R"(^ *(?:TERM \+= |__atomic_add|mma\.row).*;)",
         {"if (NAME > 0) { $& }", "if (NAME != 3) { $& }", "if (NAME < 6) { $& }"}},
        {R"((foreach \w+ in \[.*)\] \{)", {"$1 - 1] {"}},
        {R"(cdiv\((ARG), (ARG)\))", {"(($1) / ($2))"}}}},
      {"statement",
       {{R"(^ *(?:TERM [-+*/]= |\w+\.at\(ARG(?:, ARG)*\) = |mma\.scale|all_reduce|swap).*;)",
         {"", "$& $&"}}}},
      {"operation",
       {{"__max", {"__min"}},
        {"reduce_max", {"reduce_sum"}},
        {"__exp2f", {"__exp"}},
        {R"(__exp\()", {"__exp2f("}},
        {"__rsqrt", {"__sqrt"}},
        {"__fabs|__gelu", {""}},
        {R"(row\.row)", {"row.col"}},
        {R"(row\.col)", {"row.row"}},
        {R"((mma\.row\S* \w+), (ARG), (ARG);)", {"$1, $3, $2;"}},
        {R"(\) \+ )", {") - "}},
        {R"(\) - )", {") + "}},
        {R"(\) \* )", {") + "}}}}};
  return all;
}

std::regex expanded(std::string pattern) {
  pattern = std::regex_replace(pattern, std::regex("TERM"), R"([\w.]+(?:\(ARG(?:, ARG)*\))?)");
  return std::regex(std::regex_replace(pattern, std::regex("ARG"), R"((?:[^(),;]|\([^()]*\))+)"));
}

class ValueMutator {
 public:
  ValueMutator(const std::string& source, uint64_t seed) : random_(seed) {
    // These lines decide which inputs are allowed, or when threads run.
    const std::regex other(R"(^ *(//|assert|wait|trigger|inthreads|shared|parallel|__bar_))");
    bool in_kernel = false;
    for (const std::string_view line : split(source, '\n')) {
      lines_.emplace_back(line);
      in_kernel = in_kernel && !line.starts_with('}');
      if (in_kernel && !std::regex_search(lines_.back(), other))
        targets_.push_back(lines_.size() - 1);
      in_kernel = in_kernel || line.starts_with("__co__");
    }
  }

  Mutant run() {
    for (int attempt = 0; attempt < 200; ++attempt) {
      const Kind& kind = any_of(kinds());
      const Edit& edit = any_of(kind.edits);
      const std::vector<Site> sites = find(edit.pattern);
      if (sites.empty()) continue;
      const auto& [at, match] = any_of(sites);
      const std::string before = lines_[at];
      const std::string replacement = match.format(named(any_of(edit.replacements)));
      lines_[at].replace(match.position(), match.length(), replacement);
      if (lines_[at] == before) continue;
      return {joined(lines_, "\n"), fmt::format("{}, line {}: `{}` became `{}`", kind.name, at + 1,
                                                trim(before), trim(lines_[at]))};
    }
    return {joined(lines_, "\n"), "nothing"};
  }

 private:
  using Site = std::pair<size_t, std::smatch>;

  template <typename T>
  const T& any_of(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::vector<Site> find(const std::string& pattern) const {
    const std::regex regex = expanded(pattern);
    std::vector<Site> sites;
    for (const size_t at : targets_) {
      const std::string& line = lines_[at];
      for (std::sregex_iterator match(line.begin(), line.end(), regex), end; match != end; ++match)
        sites.emplace_back(at, *match);
    }
    return sites;
  }

  std::string named(const std::string& replacement) {
    const std::vector<Site> uses = find(R"((?:\.at\(|, |foreach )([a-z_]+)(?=[,)]| in))");
    return std::regex_replace(replacement, std::regex("NAME"),
                              uses.empty() ? "0" : any_of(uses).second.str(1));
  }

  std::mt19937_64 random_;
  std::vector<std::string> lines_;
  std::vector<size_t> targets_;
};

}  // namespace

Mutant mutate_values(const std::string& source, uint64_t seed) {
  return ValueMutator(source, seed).run();
}

}  // namespace croq::verifier
