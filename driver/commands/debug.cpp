// `croq debug` and `croq dap`.
#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "api/debug/expecting.h"
#include "debugger/dap/server.h"
#include "debugger/terminal/terminal.h"
#include "driver/array_flags.h"
#include "driver/cli.h"
#include "driver/command.h"
#include "driver/output.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::driver {
namespace {

constexpr size_t kMaxScriptBytes = size_t{16} << 20;

std::string history_path() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state != '\0')
    return fmt::format("{}/croq/history", state);
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? fmt::format("{}/.local/state/croq/history", home) : "";
}

/// "CODE", "LINE" or "CODE:LINE".
debugger::FindingKey parse_finding(const std::string& text) {
  debugger::FindingKey key;
  for (const std::string_view part : split(text, ':')) {
    if (const auto line = parse_integer(part); line && *line > 0 && *line <= INT32_MAX) {
      key.line = static_cast<uint32_t>(*line);
    } else if (find_code(part) != nullptr) {
      key.code = part;
    } else {
      throw UsageError(fmt::format(
          "--finding needs a finding's code, its line, or both as CODE:LINE, not '{}'", text));
    }
  }
  return key;
}

/// What both fronts do with a command line.
class LoadingCommand : public Command {
 protected:
  /// These, and the flags that both fronts take.
  std::vector<Flag> with_common_flags(std::vector<Flag> flags) {
    flags.push_back({"--finding", "CODE:LINE",
                     "Open at this finding; with --seed alone, at the first", &finding_});
    flags.push_back({"--against", "FILE.co[:KERNEL]",
                     "A simpler kernel with the same parameters, whose values it must have",
                     &against_});
    for (Flag& flag : expected_.flags()) flags.push_back(std::move(flag));
    return flags;
  }
  std::optional<debugger::FindingKey> chosen_finding() const {
    return finding_.empty() ? std::nullopt : std::optional(parse_finding(finding_));
  }

  /// Null if the kernel has errors. The frontend's findings go to standard error.
  std::shared_ptr<const debugger::Debuggee> load(const Options& options, Console& console) {
    const api::Expectation expectation = expected_.resolve();
    const auto file =
        std::make_shared<api::LoadedFile>(api::load_file(options.operands[0], options));
    const ir::Kernel* kernel = file->only_kernel();
    std::erase_if(file->report.findings, [&](const Finding& finding) {
      return kernel != nullptr && finding.severity == Severity::Note;
    });
    load_status_ =
        file->report.findings.empty() ? kSuccess : print_aside(file->report, options, console);
    if (kernel == nullptr) return nullptr;
    auto [debuggee, agreements] = api::make_expecting_debuggee(file, *kernel, expectation, options);
    if (!expectation.files.empty() && agreements.empty())
      console.err << "The kernel does not run to its end, so no output was compared.\n";
    FileReport aside{.path = file->report.path, .sources = file->report.sources};
    for (const api::Agreement& agreement : agreements) {
      if (agreement.agrees) console.err << agreement.summary << "\n";
      // A mismatch is shown when the run gets to it.
      aside.findings.insert(aside.findings.end(),
                            agreement.findings.begin() + (agreement.agrees ? 0 : 1),
                            agreement.findings.end());
    }
    if (!aside.findings.empty()) print_aside(aside, options, console);
    on_tolerances_ = std::move(aside.findings);
    const std::optional<debugger::FindingKey> key = chosen_finding();
    const Code* wanted = key ? find_code(key->code) : nullptr;
    if (wanted == &codes::kOutputNotWritten)
      debuggee = api::with_coverage_check(std::move(debuggee), key->line);
    const bool is_replay = wanted != nullptr && wanted->finding_class == FindingClass::Value;
    return api::with_value_check(std::move(debuggee), {against_, is_replay}, options);
  }

  const Findings& findings_on_tolerances() const { return on_tolerances_; }
  int load_status() const { return load_status_; }

 private:
  std::string finding_;
  std::string against_;
  ExpectFlags expected_;
  Findings on_tolerances_;
  int load_status_ = kSuccess;
};

class DebugCommand : public LoadingCommand {
 public:
  Usage usage() override {
    return {.name = "debug",
            .summary = "Step through a kernel on the CPU, forwards and backwards",
            .flags = with_common_flags(
                {{"-x,--script", "FILE", "Run the commands in this file first", &scripts_},
                 {"--ex", "COMMAND", "Run this command first, after any script", &commands_},
                 {"--batch", "", "Leave after those, even at a terminal", &batch_}})};
  }

  int run(const Options& options, Console& console) override {
    if (options.format != Format::Text) throw UsageError("`croq debug` prints only text");
    const Sink sink = result_sink(options, console);
    debugger::TerminalOptions terminal{
        .script = script(),
        .scripted = batch_ || !scripts_.empty() || !commands_.empty(),
        .interactive = !batch_ && console.in_is_terminal && sink == Sink::Terminal,
        .finding = chosen_finding(),
        .style = text_style(options, sink),
        .history_path = history_path()};
    // Every replay command names its seed.
    if (!terminal.finding && options.seed_given) terminal.finding.emplace();
    const auto debuggee = load(options, console);
    if (!debuggee) return load_status() != kSuccess ? load_status() : kFailure;
    if (!terminal.finding && !debuggee->mismatches.empty()) terminal.finding.emplace();
    std::ostringstream transcript;
    const auto save_transcript = [&] {
      if (writes_to_file(options)) print_result(transcript.str(), options, console);
    };
    FileReport seen;
    try {
      seen.findings = debugger::run_terminal(*debuggee, terminal, console.in,
                                             writes_to_file(options) ? transcript : console.out);
    } catch (const Cancelled&) {
      save_transcript();
      throw;
    }
    save_transcript();
    for (const Finding& finding : findings_on_tolerances()) seen.findings.push_back(finding);
    return exit_status({&seen, 1}, options);
  }

 private:
  std::vector<std::string> script() const {
    std::vector<std::string> lines;
    for (const std::string& path : scripts_) {
      const std::string text = read_file(path, kMaxScriptBytes);
      for (const std::string_view line : split(text, '\n')) lines.emplace_back(line);
    }
    lines.insert(lines.end(), commands_.begin(), commands_.end());
    return lines;
  }

  std::vector<std::string> scripts_;
  std::vector<std::string> commands_;
  bool batch_ = false;
};

/// The command line that an editor's launch configuration stands for.
class LaunchCommand : public LoadingCommand {
 public:
  /// `server` holds unless the configuration has a time limit of its own.
  explicit LaunchCommand(Cancellation server) : server_(std::move(server)) {}

  Usage usage() override { return {.name = "debug", .flags = with_common_flags({})}; }

  int run(const Options& options, Console& console) override {
    target.finding = chosen_finding();
    Options limited = options;
    if (!limited.cancellation.deadline) limited.cancellation = server_;
    target.debuggee = load(limited, console);
    return kSuccess;
  }

  debugger::dap::LaunchTarget target;

 private:
  Cancellation server_;
};

debugger::dap::LaunchTarget launch(const std::vector<std::string>& words,
                                   const Cancellation& server) {
  // Standard input and output belong to the protocol.
  std::stringstream nothing;
  std::ostringstream messages;
  Console console{nothing, messages, messages};
  LaunchCommand command(server);
  run_command(command, words, console);
  if (!command.target.debuggee) throw UsageError("the kernel cannot be run:\n" + messages.str());
  command.target.messages = messages.str();
  return std::move(command.target);
}

class DapCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "dap",
            .summary = "Serve the debugger to an editor, by the Debug Adapter Protocol",
            .min_operands = 0,
            .max_operands = 0};
  }

  int run(const Options& options, Console& console) override {
    if (writes_to_file(options)) throw UsageError("`croq dap` answers on standard output; drop -o");
    debugger::dap::serve(
        [&](const std::vector<std::string>& words) { return launch(words, options.cancellation); },
        console.in, console.out);
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> make_debug_command() { return std::make_unique<DebugCommand>(); }
std::unique_ptr<Command> make_dap_command() { return std::make_unique<DapCommand>(); }

}  // namespace croq::driver
