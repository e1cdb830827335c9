#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "api/build.h"
#include "api/tune/tuning.h"
#include "driver/command.h"
#include "driver/destinations.h"
#include "driver/output.h"
#include "driver/progress_line.h"
#include "driver/shared_flags.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"
#include "tune/render.h"

namespace croq::driver {
namespace {

using Clock = std::chrono::steady_clock;
using tune::Candidate;

constexpr double kMaxBudget = 1e6;

api::Budget parse_budget(std::string_view text) {
  if (text.empty()) return {};
  const size_t unit = std::string_view("smh").find(text.back());
  const bool is_time = unit != std::string_view::npos;
  const double amount = is_time ? parse_real(text.substr(0, text.size() - 1)).value_or(0)
                                : static_cast<double>(parse_integer(text).value_or(0));
  if (amount <= 0 || amount > kMaxBudget) {
    throw UsageError(fmt::format(
        "--budget needs a number of candidates, or a time such as 90s, 5m or 1h, not '{}'", text));
  }
  if (!is_time) return {static_cast<size_t>(amount)};
  constexpr std::array<double, 3> kSeconds = {1, 60, 3600};
  const std::chrono::duration<double> span(amount * kSeconds.at(unit));
  return {SIZE_MAX, Clock::now() + duration_cast<Clock::duration>(span)};
}

int exit_status_of(const std::vector<Candidate>& candidates) {
  return std::ranges::any_of(candidates, api::is_valid) ? kSuccess : kFailure;
}

class TuneCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "tune",
            .summary = "Search over macro values: verify, compare and time each candidate",
            .flags = {{"--param", "NAME=VALUES",
                       "Values to try: 64,128 or 2..5 or 64..256+32 or 16..128x2", &parameters_},
                      {"--budget", "N|TIME",
                       fmt::format("Candidates in all (default {}), or a time such as 5m",
                                   api::kDefaultBudget),
                       &budget_},
                      {"--tree", "FILE", "The candidate tree (default NAME.tune.db)", &tree_},
                      {"--dry-run", "", "Stop after verification", &dry_run_},
                      {"--pack", "DIR", "Leave the running to `croq-gpu DIR`", &pack_},
                      {"--results", "PATH", "Read back what croq-gpu measured", &results_},
                      {"--record", "FILE",
                       "Try this edited .co, .cu or .hip file instead of searching", &record_},
                      {"--parent", "ID", "The candidate that it was made from (default: the start)",
                       &parent_},
                      {"--note", "TEXT", "What the edit is", &note_},
                      {"--tolerance", "X", "Allow this relative error in floats", &tolerance_},
                      {"--launch-timeout", "SECONDS",
                       fmt::format("When a launch counts as hung (default {})",
                                   difftest::kDefaultLaunchSeconds),
                       &launch_timeout_}}};
  }

  int run(const Options& options, Console& console) override {
    json_ = wants_json(options, "tune");
    check_request(options);
    if (!results_.empty()) return read_results(options, console);
    const api::Budget budget = parse_budget(budget_);
    api::LoadedFile file = api::load_file(options.operands[0], options);
    if (file.report.kernels.empty()) return print_aside(file.report, options, console);
    const api::Study study(file, options, tune::parse_space(parameters_));
    const api::TuneOptions how{.measure = !dry_run_ && pack_.empty(),
                               .run = difftest::parse_run_settings("", launch_timeout_),
                               .tolerance = parse_tolerance(tolerance_)};
    check_machine(file, options);

    tune::Tree tree(tree_path(tree_, file.report.path), tune::Tree::Mode::Create);
    std::vector<Candidate> shown;
    std::string packed;
    {
      ProgressLine progress(console);
      const Options shown_on_line = progress.attached_to(options);
      api::Tuning tuning(file.report.path, study, tree, shown_on_line, how);
      if (!tuning.admit_start()) return timed_out(console);
      shown = record_.empty() ? tuning.search(budget) : record(tuning);
      if (!pack_.empty()) packed = pack(tuning, shown, options);
    }
    for (Candidate& candidate : shown) candidate = tree.get(candidate.id);
    print(shown, options, console);
    (json_ ? console.err : console.out) << printable(packed);
    if (options.cancellation.is_due()) return timed_out(console);
    return exit_status_of(record_.empty() ? shown : std::vector{shown.back()});
  }

 private:
  static int timed_out(Console& console) {
    console.err << "croq: stopped at the time limit; the same command goes on from here\n";
    return kIncomplete;
  }

  void check_request(const Options& options) const {
    if (dry_run_ && !pack_.empty())
      throw UsageError("--dry-run makes no pack; drop one of the two");
    if (!results_.empty() && (dry_run_ || !pack_.empty() || !record_.empty())) {
      throw UsageError("--results only reads results back; search on with a second command");
    }
    if (record_.empty() ? !parent_.empty() || !note_.empty() : !parameters_.empty()) {
      throw UsageError("--parent and --note go with --record, and --param does not");
    }
    if (!options.inputs.scenario.blocks.empty())
      throw UsageError("`croq tune` does not take --block");
  }

  void check_machine(const api::LoadedFile& file, const Options& options) const {
    if (dry_run_) return;
    if (const ir::Kernel* kernel = file.only_kernel()) {
      for (const ir::VariableId id : kernel->dimensions) {
        if (options.inputs.scenario.shape.contains((*kernel)[id].name)) continue;
        throw UsageError(
            fmt::format("`{}` needs a value for `{}` to be timed at; give it with --shape",
                        kernel->name, (*kernel)[id].name));
      }
    }
    api::chosen_backend(options);
    if (!pack_.empty()) return difftest::check_pack_folder(pack_);
    try {
      difftest::require_compiler(options.backend);
      difftest::probe_device(options.backend, options.frontend.target->name);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{}. Use --pack DIR to run elsewhere, or --dry-run", error.what()));
    }
  }

  std::vector<Candidate> record(api::Tuning& tuning) const {
    const auto id = parse_integer(parent_);
    if (!parent_.empty() && !id) throw UsageError("--parent needs a candidate's number");
    return tuning.record(
        {.parent = id,
         .level = record_.ends_with(".co") ? tune::Level::Co : tune::Level::Native,
         .text = read_file(record_, api::kMaxSourceBytes),
         .note = note_,
         // An edit that failed for want of a tolerance may be tried again with one.
         .variant = tolerance_});
  }

  std::string pack(api::Tuning& tuning, const std::vector<Candidate>& candidates,
                   const Options& options) const {
    const std::vector<difftest::Unit> units = tuning.jobs_for(candidates);
    const size_t bytes = difftest::write_pack(pack_, units);
    return fmt::format(
        "Packed {0}, {1} KiB. Run `croq-gpu {2}`, then `croq tune {3}{4} --results {2}`\n",
        counted(std::ssize(units), "candidate"), (bytes + 1023) / 1024, shell_word(pack_),
        shell_word(options.operands[0]), tree_.empty() ? "" : " --tree " + shell_word(tree_));
  }

  int read_results(const Options& options, Console& console) const {
    const std::string path = tree_path(tree_, options.operands[0]);
    tune::Tree tree(path, tune::Tree::Mode::Existing);
    const std::vector<difftest::Measurement> measurements = difftest::read_results(results_);
    if (measurements.empty()) throw UsageError(fmt::format("'{}' holds no results", results_));
    for (const difftest::Measurement& measurement : measurements) {
      if (tree.find(measurement.tag)) continue;
      throw UsageError(
          fmt::format("'{}' is about candidates that '{}' does not hold", results_, path));
    }
    const std::vector<Candidate> shown = api::record_results(tree, measurements);
    print(shown, options, console);
    return exit_status_of(shown);
  }

  void print(const std::vector<Candidate>& shown, const Options& options, Console& console) const {
    if (json_) return print_result(tune::render_json(shown), options, console);
    print_result(record_.empty() ? tune::render_search(shown, options.brief)
                                 : tune::render_pair(shown.front(), shown.back(), ""),
                 options, console);
  }

  std::vector<std::string> parameters_;
  std::string budget_, tree_, pack_, results_, record_, parent_, note_, tolerance_, launch_timeout_;
  bool dry_run_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace croq::driver
