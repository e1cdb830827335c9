#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "driver/build/program.h"
#include "driver/command.h"
#include "driver/diff/cases.h"
#include "driver/output.h"
#include "driver/tune/study.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "tune/render.h"

namespace croq::driver {
namespace {

using Clock = std::chrono::steady_clock;
using tune::Candidate;
using tune::Standing;

constexpr size_t kDefaultBudget = 64;
constexpr double kMaxBudget = 1e6;
/// The search learns between batches; a batch keeps all cores compiling.
constexpr size_t kMinBatch = 8;

struct Budget {
  size_t candidates = kDefaultBudget;
  Clock::time_point end = Clock::time_point::max();
};

Budget parse_budget(std::string_view text) {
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

std::vector<Candidate> with_standing(std::vector<Candidate> candidates, Standing standing) {
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return candidate.standing != standing; });
  return candidates;
}

/// The first if it has a time, and the fastest of the rest.
std::vector<Candidate> finalists(const std::vector<Candidate>& members) {
  std::vector<Candidate> timed = with_standing(members, Standing::Timed);
  const bool has_first = !timed.empty() && timed[0].id == members[0].id;
  std::stable_sort(timed.begin() + (has_first ? 1 : 0), timed.end(),
                   [](const Candidate& left, const Candidate& right) {
                     return left.milliseconds < right.milliseconds;
                   });
  timed.resize(std::min(timed.size(), difftest::kFinalists));
  return timed;
}

/// The next candidates to try.
std::vector<Entrant> next_batch(const Study& study, const std::vector<Candidate>& members,
                                size_t count, uint64_t seed) {
  std::vector<tune::Observation> observations;
  std::vector<int64_t> ids;
  for (const Candidate& member : members) {
    const std::optional<tune::Point> point = study.point_of(member);
    if (!point) continue;
    const bool valid = member.standing == Standing::Verified || member.standing == Standing::Timed;
    observations.push_back({*point, valid, member.milliseconds});
    ids.push_back(member.id);
  }
  std::vector<Entrant> batch;
  for (const tune::Proposal& proposal : tune::propose(study.space(), observations, count, seed)) {
    batch.push_back(study.at(proposal.point, proposal.from ? ids[*proposal.from] : members[0].id));
  }
  return batch;
}

int status_of(const std::vector<Candidate>& candidates) {
  const auto is_good = [](const Candidate& candidate) {
    return candidate.standing == Standing::Verified || candidate.standing == Standing::Timed;
  };
  return std::any_of(candidates.begin(), candidates.end(), is_good) ? kSuccess : kFailure;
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
                                   kDefaultBudget),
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
    const Budget budget = parse_budget(budget_);
    LoadedFile file = load_file(options.operands[0], options);
    if (file.report.kernels.empty()) return print_aside(file.report, options, console);
    const Study study(file, options, tune::parse_space(parameters_));
    const difftest::RunSettings settings = difftest::parse_run_settings("", launch_timeout_);
    const std::optional<double> tolerance = parse_tolerance(tolerance_);
    check_machine(file, options);

    tune::Tree tree(tree_path(tree_, file.report.path), tune::Tree::Mode::Create);
    std::vector<Candidate> shown;
    std::string packed;
    {
      Progress progress(console);
      Tuner tuner(file.report.path, options, tree, progress, settings, tolerance);
      if (tuner.admit(std::array{study.start()}).empty()) return timed_out(console);
      shown = record_.empty() ? search(study, tuner, tree, budget, options)
                              : record(study, tuner, tree);
      if (!pack_.empty()) packed = pack(tuner, shown, options);
    }
    for (Candidate& candidate : shown) candidate = tree.get(candidate.id);
    print(shown, options, console);
    (json_ ? console.err : console.out) << printable(packed);
    if (options.cancellation.is_due()) return timed_out(console);
    return status_of(record_.empty() ? shown : std::vector{shown.back()});
  }

 private:
  bool runs_here() const { return !dry_run_ && pack_.empty(); }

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
    if (!options.scenario.blocks.empty()) throw UsageError("`croq tune` does not take --block");
  }

  void check_machine(const LoadedFile& file, const Options& options) const {
    if (dry_run_) return;
    if (const ir::Kernel* kernel = file.only_kernel()) {
      for (const ir::VariableId id : kernel->dimensions) {
        if (options.scenario.shape.contains((*kernel)[id].name)) continue;
        throw UsageError(
            fmt::format("`{}` needs a value for `{}` to be timed at; give it with --shape",
                        kernel->name, (*kernel)[id].name));
      }
    }
    chosen_backend(options);
    if (!pack_.empty()) return difftest::check_pack_folder(pack_);
    try {
      difftest::require_compiler(options.backend);
      difftest::probe_device(options.backend, options.frontend.target->name);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{}. Use --pack DIR to run elsewhere, or --dry-run", error.what()));
    }
  }

  std::vector<Candidate> search(const Study& study, Tuner& tuner, const tune::Tree& tree,
                                const Budget& budget, const Options& options) const {
    const size_t batch_size = std::max<size_t>(kMinBatch, 2 * options.jobs);
    const Clock::time_point end =
        std::min(budget.end, options.cancellation.deadline.value_or(budget.end));
    std::vector<Candidate> members = study.members(tree);
    bool measured = false;
    for (size_t known = 0; known < members.size();) {
      known = members.size();
      if (known < budget.candidates && Clock::now() < end) {
        tuner.admit(next_batch(study, members, std::min(batch_size, budget.candidates - known),
                               options.scenario.seed));
      }
      const std::vector<Candidate> waiting = with_standing(study.members(tree), Standing::Verified);
      if (runs_here() && !waiting.empty()) {
        tuner.measure(waiting, false);
        measured = true;
      }
      members = study.members(tree);
    }
    const std::vector<Candidate> best = finalists(members);
    if (measured && best.size() > 1) tuner.measure(best, true);
    return members;
  }

  /// Returns the parent and the edit.
  std::vector<Candidate> record(const Study& study, Tuner& tuner, const tune::Tree& tree) const {
    const auto id = parse_integer(parent_);
    if (!parent_.empty() && !id) throw UsageError("--parent needs a candidate's number");
    const Candidate parent = id ? tree.get(*id) : study.members(tree).front();
    if (parent.setting != study.setting()) {
      throw UsageError(fmt::format("candidate {} belongs to `{}`; give the same options", parent.id,
                                   parent.setting));
    }
    const tune::Level level = record_.ends_with(".co") ? tune::Level::Co : tune::Level::Native;
    Entrant edit =
        study.edit(parent, tree.texts_of(parent.id), level, read_file(record_, kMaxSourceBytes));
    edit.candidate.note = note_;
    // An edit that failed for want of a tolerance may be tried again with one.
    if (!tolerance_.empty()) edit.candidate.key += "~" + tolerance_;
    std::vector<Candidate> pair = tuner.admit({&edit, 1});
    pair.insert(pair.begin(), parent);
    if (runs_here() && pair.back().standing == Standing::Verified)
      tuner.measure(runnable(pair), true);
    return pair;
  }

  /// What waits to be run, after those that it must be timed against.
  static std::vector<Candidate> runnable(const std::vector<Candidate>& candidates) {
    std::vector<Candidate> chosen = finalists(candidates);
    const std::vector<Candidate> waiting = with_standing(candidates, Standing::Verified);
    const bool starts = !waiting.empty() && waiting[0].id == candidates[0].id;
    chosen.insert(starts ? chosen.begin() : chosen.end(), waiting.begin(), waiting.end());
    return chosen;
  }

  std::string pack(Tuner& tuner, const std::vector<Candidate>& candidates,
                   const Options& options) const {
    const std::vector<difftest::Unit> units = tuner.prepare(runnable(candidates));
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
    for (const difftest::Measurement& measurement : measurements)
      record_measurement(tree, measurement);
    const std::string setting = tree.find(measurements[0].tag)->setting;
    std::vector<Candidate> shown = tree.all();
    std::erase_if(shown, [&](const Candidate& candidate) { return candidate.setting != setting; });
    print(shown, options, console);
    return status_of(shown);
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
