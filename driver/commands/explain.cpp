#include <fmt/core.h>

#include <algorithm>

#include "driver/command.h"
#include "driver/output.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

std::string wrapped(std::string_view text) {
  constexpr size_t kWidth = 88;
  std::string lines;
  size_t used = 0;
  for (const std::string_view word : split(text, ' ')) {
    const bool fits = used + 1 + word.size() <= kWidth;
    if (used > 0) lines += fits ? ' ' : '\n';
    used = (fits && used > 0 ? used + 1 : 0) + word.size();
    lines += word;
  }
  return lines + "\n";
}

std::string codes_page() {
  std::string page =
      "# Finding codes\n\n"
      "`croq explain CODE` prints one entry, and `croq explain` this page. The severity is the "
      "usual one: a\nfault that needs a ragged or huge shape, or particular data, is a warning.\n";
  std::vector<const Code*> codes = all_codes();
  std::stable_sort(codes.begin(), codes.end(), [](const Code* left, const Code* right) {
    return left->finding_class < right->finding_class;
  });
  const Code* previous = nullptr;
  for (const Code* code : codes) {
    if (previous == nullptr || previous->finding_class != code->finding_class) {
      page += fmt::format("\n## {}\n\n| Code | Severity | Meaning |\n|---|---|---|\n",
                          name_of(code->finding_class));
    }
    std::string cell;
    for (const char c : code->explanation)
      cell += c == '|' ? std::string("\\|") : std::string(1, c);
    page += fmt::format("| `{}` | {} | {} |\n", code->name, name_of(code->severity), cell);
    previous = code;
  }
  return page;
}

std::string explanation_of(const std::string& name) {
  if (const Code* code = find_code(name)) {
    return fmt::format("{} ({}, usually {} {})\n\n{}", code->name, name_of(code->finding_class),
                       code->severity == Severity::Error ? "an" : "a", name_of(code->severity),
                       wrapped(code->explanation));
  }
  std::vector<std::string> similar;
  for (const Code* code : all_codes()) {
    if (code->name.find(name) != std::string_view::npos) similar.emplace_back(code->name);
  }
  throw UsageError(fmt::format(
      "there is no code '{}'; {}", name,
      similar.empty() ? "`croq explain` lists them all" : "did you mean " + joined(similar) + "?"));
}

class ExplainCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "explain",
            .summary = "Say what a finding's code means, or list all codes",
            .operand_name = "CODE",
            .min_operands = 0};
  }

  int run(const Options& options, Console& console) override {
    print_result(options.operands.empty() ? codes_page() : explanation_of(options.operands.front()),
                 options, console);
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace croq::driver
