#include <fmt/core.h>

#include "driver/command.h"
#include "driver/output.h"
#include "driver/shared_flags.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

constexpr std::string_view kScript = R"(_croq() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local command=${{COMP_WORDS[1]}} flags="" choices=""
  if [[ ${{COMP_WORDS[0]}} == *croq-verify ]]; then
    command=verify
  elif ((COMP_CWORD == 1)); then
    choices="{}"
  fi
  case $command in
{}  esac
  case $previous in
{}  esac
  if [[ -z $choices && $word == -* ]]; then choices="$flags {}"; fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _croq croq croq-verify
)";

/// The flags' names; the values that each allows are added to `choices` as `case` branches.
std::string list_flags(const std::vector<Flag>& flags, std::string& choices) {
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    if (flag.help.empty()) continue;
    for (const std::string_view name : split(flag.names, ',')) {
      names.emplace_back(name);
      if (flag.choices.empty()) continue;
      choices += fmt::format("    {}) choices=\"{}\" ;;\n", name, joined(flag.choices, " "));
    }
  }
  return joined(names, " ");
}

std::string bash_script() {
  std::vector<std::string> names;
  std::string own_flags;
  std::string choices;
  for (const auto& command : all_commands()) {
    const Usage usage = command->usage();
    names.push_back(usage.name);
    own_flags +=
        fmt::format("    {}) flags=\"{}\" ;;\n", usage.name, list_flags(usage.flags, choices));
  }
  SharedFlags shared;
  const std::string shared_flags = list_flags(shared.flags(), choices);
  return fmt::format(kScript, joined(names, " "), own_flags, choices, shared_flags);
}

class CompletionCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "completion",
            .summary = "Print the completion script for bash or zsh",
            .operand_name = "SHELL"};
  }

  int run(const Options& options, Console& console) override {
    const std::string& shell = options.operands.front();
    if (shell != "bash" && shell != "zsh") {
      throw UsageError("there is completion for bash and zsh, not for '" + shell + "'");
    }
    const std::string prelude =
        shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "";
    print_result(prelude + bash_script(), options, console);
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace croq::driver
