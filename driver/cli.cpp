#include "driver/cli.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <ostream>

#include "api/load.h"
#include "driver/command.h"
#include "driver/destinations.h"
#include "driver/held_report.h"
#include "driver/output.h"
#include "driver/shared_flags.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace croq::driver {
namespace {

constexpr const char* kVersionLine = "croq " CROQ_VERSION;

/// The commands whose result is a report. The others make something else, and may report aside.
constexpr std::array<std::string_view, 4> kReporting = {"verify", "check", "run", "diff"};

void add_flags(CLI::App& app, const std::vector<Flag>& flags, const std::string& group) {
  for (const Flag& flag : flags) {
    CLI::Option* option = std::visit(
        Overloaded{[&](bool* target) { return app.add_flag(flag.names, *target, flag.help); },
                   [&](std::string* target) {
                     return app.add_option(flag.names, *target, flag.help)->take_last();
                   },
                   [&](std::vector<std::string>* target) {
                     return app.add_option(flag.names, *target, flag.help)->allow_extra_args(false);
                   }},
        flag.target);
    option->group(flag.help.empty() ? "" : group);
    if (!flag.choices.empty()) option->check(CLI::IsMember(flag.choices));
    if (!flag.value_name.empty()) option->type_name(flag.value_name);
  }
}

void print_overview(std::ostream& out) {
  constexpr size_t kNameWidth = 12;
  out << "Croq checks, proves, runs and compiles CroqTile kernels.\n\n"
         "Usage: croq COMMAND [OPTIONS] FILE...\n\nCommands:\n";
  for (const auto& command : all_commands()) {
    Usage usage = command->usage();
    usage.name.resize(kNameWidth, ' ');
    out << "  " << usage.name << usage.summary << "\n";
  }
  out << "\n`croq COMMAND --help` lists a command's options; `croq --version` prints the version.\n"
         "Exit status: 0 no error, 1 a fault, 2 a bad command line or missing file or tool,\n"
         "3 incomplete.\n";
}

/// `-E`.
int print_preprocessed(const Options& options, Console& console) {
  int status = kSuccess;
  std::string text;
  for (const std::string& path : options.operands) {
    api::Preprocessed file = api::preprocess(path, options);
    text += file.text;
    status = std::max(status, print_aside(file.report, options, console));
  }
  if (status == kSuccess) print_result(text, options, console);
  return status;
}

const Code& code_of(const std::exception& error) {
  if (dynamic_cast<const UsageError*>(&error) != nullptr) return codes::kRefused;
  return dynamic_cast<const Cancelled*>(&error) != nullptr ? codes::kLimitReached
                                                           : codes::kUnsupported;
}

int perform(Command& command, const Options& options, Console& console) {
  return options.preprocess_only ? print_preprocessed(options, console)
                                 : command.run(options, console);
}

/// The report is printed however the command ends.
int perform_holding_report(Command& command, bool is_result, const Options& options,
                           Console console) {
  HeldReport held;
  console.held = &held;
  int status = kSuccess;
  try {
    status = perform(command, options, console);
  } catch (const std::exception& error) {
    if (is_result || !held.files.empty()) {
      held.files.push_back(
          report_of_failure(options.operands.front(), code_of(error), error.what()));
      held.print(is_result, options, console);
    }
    throw;
  }
  held.print(is_result, options, console);
  return status;
}

int dispatch(const std::vector<std::string>& words, Console& console) {
  if (words.empty()) {
    print_overview(console.err);
    return kUsage;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() > 1) return dispatch({words[1], "--help"}, console);
    print_overview(console.out);
    return kSuccess;
  }
  if (words[0] == "--version") {
    console.out << kVersionLine << "\n";
    return kSuccess;
  }
  for (const auto& command : all_commands()) {
    if (command->usage().name != words[0]) continue;
    return run_command(*command, {words.begin() + 1, words.end()}, console);
  }
  throw UsageError("there is no command '" + words[0] + "' (see `croq --help`)");
}

}  // namespace

int run_command(Command& command, const std::vector<std::string>& words, Console& console) {
  const Usage usage = command.usage();
  CLI::App app(usage.summary, "croq " + usage.name);
  app.set_version_flag("--version", kVersionLine);
  std::vector<std::string> operands;
  if (usage.max_operands != 0) app.add_option(usage.operand_name, operands)->type_name("");
  SharedFlags shared;
  add_flags(app, usage.flags, "Options");
  add_flags(app, shared.flags(), "Shared options");

  const auto separator = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> own = translate_choreo_flags({words.begin(), separator});
  std::reverse(own.begin(), own.end());
  try {
    app.parse(own);
  } catch (const CLI::Success& request) {
    return app.exit(request, console.out, console.err);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + " (see `croq " + usage.name + " --help`)");
  }
  if (std::ssize(operands) < usage.min_operands) {
    throw UsageError("`croq " + usage.name + "` needs a " + usage.operand_name);
  }
  if (usage.max_operands >= 0 && std::ssize(operands) > usage.max_operands) {
    throw UsageError("`croq " + usage.name + "` takes only one " + usage.operand_name);
  }
  Options options = shared.resolve();
  options.operands = std::move(operands);
  if (separator != words.end()) options.program_arguments.assign(separator + 1, words.end());
  std::vector<Flag> flags = shared.flags();
  flags.insert(flags.end(), usage.flags.begin(), usage.flags.end());
  check_destinations(flags, options);
  const bool reports = !options.preprocess_only && std::ranges::count(kReporting, usage.name) > 0;
  if (!reports && !(options.report_file.empty() && options.trace_file.empty())) {
    console.err << "croq: warning: only verify, check, run and diff write --report and --trace\n";
  }
  return options.format == Format::Text
             ? perform(command, options, console)
             : perform_holding_report(command, reports, options, console);
}

int run_cli(const std::vector<std::string>& words, Console& console) {
  try {
    const int status = dispatch(words, console);
    if (!console.out.flush()) throw UsageError("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    console.err << "croq: error: " << printable(error.what()) << "\n";
    return kUsage;
  } catch (const Cancelled& error) {
    console.err << "croq: " << printable(error.what()) << "; raise it with --timeout\n";
  } catch (const std::bad_alloc&) {
    console.err << "croq: error: out of memory\n";
  } catch (const std::exception& error) {
    console.err << "croq: internal error, please report it: " << printable(error.what()) << "\n";
  }
  return kIncomplete;
}

}  // namespace croq::driver
