#include "difftest/runner/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <map>
#include <tuple>

#include "codegen/codegen.h"
#include "difftest/encoding.h"
#include "difftest/pack.h"
#include "difftest/prepare.h"
#include "difftest/runner/worker.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/system/parallel.h"
#include "support/system/process.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int64_t kMaxLaunches = 1'000'000;
constexpr double kMaxLaunchSeconds = 86'400;
constexpr int kFinalRounds = 4;
constexpr size_t kQuotedErrorBytes = 400;
constexpr auto kPollTime = 20ms;
constexpr auto kProbeTime = 120s;

/// A case of a compiled kernel of a unit.
struct Place {
  size_t unit;
  size_t compiled;
  size_t nth;
};

class Supervisor {
 public:
  Supervisor(std::span<const Unit> units, const RunSettings& settings)
      : units_(units), settings_(settings), results_(units.size()) {
    for (size_t unit = 0; unit < units.size(); ++unit) {
      for (const CompiledKernel& compiled : units[unit].compiled_kernels) {
        results_[unit].emplace_back(compiled.cases.size());
      }
    }
  }

  std::vector<UnitResults> run() && {
    const std::vector<Place> places = install_libraries();
    run_round(places, settings_.launches, [&](size_t nth, CaseResult result) {
      const size_t unit = places[nth].unit;
      result_at(places[nth]) = std::move(result);
      if (nth + 1 == places.size() || places[nth + 1].unit != unit) finish(unit);
    });
    if (settings_.time_again) time_finalists(places);
    return std::move(results_);
  }

 private:
  using Receiver = std::function<void(size_t, CaseResult)>;
  /// The unit and the number of each of several equal libraries.
  using Copies = std::vector<std::pair<size_t, size_t>>;

  const CompiledKernel& compiled_kernel_at(Place place) const {
    return units_[place.unit].compiled_kernels[place.compiled];
  }
  CaseResult& result_at(Place place) { return results_[place.unit][place.compiled][place.nth]; }
  std::string library_path(size_t unit, size_t library) const {
    return scratch_ / fmt::format("library-{}-{}.so", unit, library);
  }
  bool out_of_time() const { return settings_.cancellation.is_due(); }
  void say(std::string activity) const {
    if (settings_.progress) settings_.progress(std::move(activity));
  }
  void finish(size_t unit) const {
    if (settings_.finished) settings_.finished(unit, results_[unit]);
  }

  /// Returns the cases whose library is ready.
  std::vector<Place> install_libraries() {
    // The candidates of a search share a peer, which is built once.
    std::map<std::tuple<std::string_view, std::string_view, const ir::Target*, bool>, size_t> known;
    std::vector<Copies> libraries;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      for (size_t nth = 0; nth < units_[unit].libraries.size(); ++nth) {
        if (!units_[unit].libraries[nth].compiled) require_compiler(units_[unit].backend);
        const Unit& own = units_[unit];
        const auto [entry, is_new] = known.try_emplace(
            {own.libraries[nth].bytes, own.backend, own.language.target, own.fast_math},
            libraries.size());
        if (is_new) libraries.emplace_back();
        libraries[entry->second].emplace_back(unit, nth);
      }
    }
    std::atomic<size_t> done = 0;
    parallel_for(libraries.size(), settings_.jobs, [&](size_t nth) {
      if (out_of_time()) return;
      install(libraries[nth]);
      say(fmt::format("compiled {} of {}", ++done, libraries.size()));
    });
    std::vector<Place> places;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const size_t before = places.size();
      for (size_t compiled = 0; compiled < results_[unit].size(); ++compiled) {
        const std::vector<CaseResult>& cases = results_[unit][compiled];
        for (size_t nth = 0; nth < cases.size() && cases[0].ending == Ending::NotRun; ++nth) {
          places.push_back({unit, compiled, nth});
        }
      }
      if (places.size() == before) finish(unit);
    }
    return places;
  }

  void install(const Copies& copies) {
    const Unit& unit = units_[copies[0].first];
    const Library& library = unit.libraries[copies[0].second];
    std::string built;
    try {
      if (!library.compiled) built = compile_library(unit, library.bytes);
    } catch (const UsageError& error) {
      for (const auto& [index, nth] : copies) fail_users_of(index, nth, error.what());
      return;
    }
    for (const auto& [index, nth] : copies) {
      write_file(library_path(index, nth), library.compiled ? library.bytes : built,
                 /*executable=*/true);
    }
  }

  void fail_users_of(size_t unit, size_t library, const std::string& error) {
    for (size_t nth = 0; nth < results_[unit].size(); ++nth) {
      if (units_[unit].compiled_kernels[nth].library == library && !results_[unit][nth].empty())
        results_[unit][nth][0] = {Ending::NotCompiled, error};
    }
  }

  Task task_at(Place place, int launches) const {
    const Unit& unit = units_[place.unit];
    const CompiledKernel& compiled = compiled_kernel_at(place);
    const Case& work = compiled.cases[place.nth];
    // A timed case is large, and its kernel's other cases have had their repeats.
    const bool once = work.timed && place.nth > 0;
    Task task{.backend = unit.backend,
              .arch = std::string(unit.language.target->name),
              .library_path = library_path(place.unit, compiled.library),
              .kernel = compiled.kernel,
              .signature = compiled.signature,
              .rule = compiled.rule,
              .work = work,
              .launches = once ? 1 : launches,
              .timeout_seconds = settings_.launch_seconds,
              .is_edited = !compiled.native.empty()};
    if (!compiled.peer || place.nth + 1 != compiled.cases.size()) return task;
    // Generated code has had its values checked already, so it can do without a peer that does not
    // compile.
    const std::string path = library_path(place.unit, compiled.peer->library);
    if (!task.is_edited && !std::filesystem::exists(path)) return task;
    task.peer_path = path;
    task.peer = *compiled.peer;
    return task;
  }

  /// Gives `receive` one result for each place, in order.
  void run_round(const std::vector<Place>& places, int launches, const Receiver& receive) {
    const TemporaryDirectory directory;
    const TaskFolder folder{directory.path()};
    const auto follows = [&](size_t nth) {
      return nth > 0 && nth < places.size() && places[nth].unit == places[nth - 1].unit &&
             places[nth].compiled == places[nth - 1].compiled &&
             places[nth].nth == places[nth - 1].nth + 1;
    };
    for (size_t nth = 0; nth < places.size(); ++nth) {
      Task task = task_at(places[nth], launches);
      task.follows = follows(nth);
      write_file(folder.task(nth), encode(task));
    }
    size_t next = 0;
    Ending last = Ending::Agrees;
    const auto collect = [&] {
      for (; std::filesystem::exists(folder.result(next)); ++next) {
        CaseResult result = decode_result(read_file(folder.result(next), kMaxUnitBytes));
        if (result.ending == Ending::NoDevice) throw UsageError(result.detail);
        last = result.ending;
        receive(next, std::move(result));
        say(fmt::format("ran {} of {}", next + 1, places.size()));
      }
    };
    while (next < places.size()) {
      if (out_of_time() || (follows(next) && last != Ending::Agrees)) {
        write_file(folder.result(next), encode(CaseResult{}));
      } else {
        const size_t first = next;
        const ProcessResult worker = run_worker_process(folder, collect);
        if (next < places.size() && !out_of_time() && (!worker.succeeded() || next == first)) {
          write_file(folder.result(next), encode(CaseResult{Ending::Failed, crash_of(worker)}));
        }
      }
      collect();
    }
  }

  /// Calls `poll` now and then, and after the end.
  ProcessResult run_worker_process(const TaskFolder& folder,
                                   const std::function<void()>& poll) const {
    const Process process{.arguments = {find_runner(), "--worker", folder.path},
                          .cancellation = settings_.cancellation};
    auto ending = std::async(std::launch::async, [&] { return run_process(process); });
    while (ending.wait_for(kPollTime) != std::future_status::ready) poll();
    poll();
    return ending.get();
  }

  static std::string crash_of(const ProcessResult& worker) {
    const std::string_view errors = trim(worker.errors);
    const std::string_view tail =
        errors.substr(errors.size() - std::min(errors.size(), kQuotedErrorBytes));
    return fmt::format("crashed: its process {}{}{}", worker.describe(), tail.empty() ? "" : ": ",
                       tail);
  }

  void time_finalists(std::vector<Place> places) {
    std::erase_if(places, [&](Place place) { return result_at(place).milliseconds.empty(); });
    if (places.size() < 2) return;
    // The first is what the others are held against, so it always takes part.
    std::stable_sort(places.begin() + 1, places.end(), [&](Place left, Place right) {
      return result_at(left).milliseconds < result_at(right).milliseconds;
    });
    places.resize(std::min(places.size(), kFinalists));
    std::vector<Place> turns;
    for (int round = 0; round < kFinalRounds; ++round) {
      turns.insert(turns.end(), places.begin(), places.end());
      std::reverse(places.begin(), places.end());
    }
    run_round(turns, 1, [&](size_t nth, CaseResult again) {
      CaseResult& result = result_at(turns[nth]);
      if (again.ending == Ending::NotRun || result.ending != Ending::Agrees) return;
      if (again.ending == Ending::Agrees) {
        result.milliseconds.push_back(again.milliseconds.at(0));
        return;
      }
      result = std::move(again);
      if (result.ending != Ending::Differs) return;
      result.ending = Ending::Varies;
      result.detail = "a later launch went wrong after the first agreed";
    });
  }

  std::span<const Unit> units_;
  const RunSettings& settings_;
  std::vector<UnitResults> results_;
  TemporaryDirectory scratch_;
};

}  // namespace

RunSettings parse_run_settings(std::string_view launches, std::string_view seconds) {
  RunSettings settings;
  if (!launches.empty()) {
    const int64_t count = parse_integer(launches).value_or(0);
    if (count < 1 || count > kMaxLaunches) {
      throw UsageError(fmt::format("--launches needs an integer from 1 to {}, not '{}'",
                                   kMaxLaunches, launches));
    }
    settings.launches = static_cast<int>(count);
  }
  if (!seconds.empty()) {
    settings.launch_seconds = parse_real(seconds).value_or(0);
    if (settings.launch_seconds <= 0 || settings.launch_seconds > kMaxLaunchSeconds) {
      throw UsageError(fmt::format("--launch-timeout needs seconds above 0 and up to {}, not '{}'",
                                   kMaxLaunchSeconds, seconds));
    }
  }
  return settings;
}

std::string find_runner() {
  const std::filesystem::path here = std::filesystem::path(executable_path()).parent_path();
  for (const std::filesystem::path& folder : {here, here.parent_path() / "bin"}) {
    if (const auto path = find_program((folder / "croq-gpu").string())) return *path;
  }
  if (const auto path = find_program("croq-gpu")) return *path;
  throw UsageError(fmt::format("croq-gpu is neither in '{}' nor in PATH", here.string()));
}

std::string probe_device(std::string_view backend, std::string_view arch) {
  const ProcessResult probe =
      run_process({.arguments = {find_runner(), "--probe", std::string(backend), std::string(arch)},
                   .timeout = kProbeTime});
  const std::string answer(trim(probe.output));
  if (probe.succeeded()) return answer;
  throw UsageError(answer.empty() ? "the search for a device " + probe.describe() : answer);
}

std::vector<UnitResults> run_units(std::span<const Unit> units, const RunSettings& settings) {
  return Supervisor(units, settings).run();
}

}  // namespace croq::difftest
