#include "difftest/gpu_cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <ostream>
#include <thread>

#include "difftest/device_arithmetic.h"
#include "difftest/explain.h"
#include "difftest/pack.h"
#include "difftest/runner/device.h"
#include "difftest/runner/supervisor.h"
#include "difftest/runner/worker.h"
#include "support/error.h"
#include "support/render/render.h"
#include "support/system/files.h"
#include "support/system/overwrite.h"
#include "support/system/parallel.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

enum Status { kAgreed = 0, kMismatch = 1, kUsage = 2, kIncomplete = 3 };

constexpr int kMaxJobs = 1024;
constexpr double kMaxTimeoutSeconds = 1e7;

struct Request {
  std::string pack, shard, launches, launch_timeout, results, output;
  std::string format = "text";
  double timeout = 0;
  int jobs = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  bool brief = false;
  bool quiet = false;
};

void add_options(CLI::App& app, Request& request) {
  app.set_version_flag("--version", "croq-gpu " CROQ_VERSION);
  app.add_option("PACK", request.pack,
                 "A folder written by `croq diff --pack` or `croq tune --pack`")
      ->required()
      ->type_name("");
  app.add_option("--shard", request.shard, "Run only this part of the pack")->type_name("I/N");
  app.add_option("--format", request.format, "The report's format (default text)")
      ->check(CLI::IsMember({"text", "json", "sarif", "junit"}));
  app.add_option("-o,--output", request.output, "Write the report here")->type_name("FILE");
  app.add_option("--results", request.results, "Where timings go (default PACK/results.json)")
      ->type_name("FILE");
  app.add_option("--launches", request.launches,
                 fmt::format("Launches of each case (default {})", kDefaultLaunches))
      ->type_name("N");
  app.add_option("--launch-timeout", request.launch_timeout,
                 fmt::format("When a launch counts as hung (default {})", kDefaultLaunchSeconds))
      ->type_name("SECONDS");
  app.add_option("--timeout", request.timeout, "Stop after this long, with an incomplete result")
      ->check(CLI::Range(0.001, kMaxTimeoutSeconds).description(""))
      ->type_name("SECONDS");
  app.add_option("-j,--jobs", request.jobs, "Compilers to run at once (default: all cores)")
      ->check(CLI::Range(1, kMaxJobs).description(""))
      ->type_name("N");
  app.add_flag("--brief", request.brief, "One line a finding");
  app.add_flag("-q,--quiet", request.quiet, "Leave out the files that agree");
}

struct Tally {
  explicit Tally(std::span<const FileReport> reports) {
    for (const FileReport& report : reports) {
      for (const KernelReport& kernel : report.kernels) add(report, kernel);
    }
  }

  void add(const FileReport& report, const KernelReport& kernel) {
    const auto any = [&](const auto& test) {
      return std::any_of(kernel.comparisons.begin(), kernel.comparisons.end(), test);
    };
    const auto is_its = [&](const Finding& finding) { return finding.kernel == kernel.name; };
    cases += std::ssize(kernel.comparisons);
    if (any([](const Comparison& comparison) { return !comparison.agrees; })) {
      ++wrong;
    } else if (std::any_of(report.findings.begin(), report.findings.end(), is_its)) {
      ++incomplete;
    } else {
      ++(any([](const Comparison& comparison) { return !comparison.identical; }) ? close : exact);
    }
  }

  int64_t cases = 0, exact = 0, close = 0, wrong = 0, incomplete = 0;
};

enum class Colour : uint8_t { Off, On };

std::string render(std::span<const FileReport> reports, const Request& request,
                   const std::string& device, Colour colour) {
  if (request.format == "json") return render_json(reports);
  if (request.format == "sarif") return render_sarif(reports);
  if (request.format == "junit") return render_junit(reports, /*strict=*/false);
  std::string text;
  for (const FileReport& report : reports) {
    if (request.quiet && report.findings.empty()) continue;
    text += "== " + printable(report.path) + "\n" +
            render_text(report, {colour == Colour::On, request.brief});
  }
  const Tally tally(reports);
  return text +
         fmt::format("{} in {} on {}: {} bit for bit, {} within a bound, {} wrong, {} incomplete\n",
                     counted(tally.exact + tally.close + tally.wrong + tally.incomplete, "kernel"),
                     counted(tally.cases, "case"), printable(device), tally.exact, tally.close,
                     tally.wrong, tally.incomplete);
}

/// Keeps the results file up to date, so that a run that is cut short loses nothing.
class ResultsFile {
 public:
  ResultsFile(std::span<const Unit> units, std::string path)
      : units_(units), path_(std::move(path)) {
    if (wanted()) write_results(path_, measurements_);
  }

  void set(size_t unit, const UnitResults& results) {
    if (units_[unit].tag.empty()) return;
    std::erase_if(measurements_,
                  [&](const Measurement& old) { return old.tag == units_[unit].tag; });
    measurements_.push_back(summarise(units_[unit], results));
    write_results(path_, measurements_);
  }

  bool wanted() const {
    return std::any_of(units_.begin(), units_.end(),
                       [](const Unit& unit) { return !unit.tag.empty(); });
  }

 private:
  std::span<const Unit> units_;
  std::string path_;
  std::vector<Measurement> measurements_;
};

void check_destinations(const Request& request) {
  std::vector<std::string> inputs;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(request.pack, unreadable)) {
    if (entry.path().extension() == ".unit" || entry.path().filename() == "pack.json")
      inputs.push_back(entry.path());
  }
  if (!request.results.empty()) refuse_to_overwrite("--results", request.results, inputs);
  inputs.push_back(request.results.empty() ? default_results_path(request.pack) : request.results);
  if (!request.output.empty()) refuse_to_overwrite("-o", request.output, inputs);
}

int run_pack(const Request& request, std::ostream& out, std::ostream& err, bool on_terminal) {
  check_destinations(request);
  RunSettings settings = parse_run_settings(request.launches, request.launch_timeout);
  settings.jobs = request.jobs;
  if (request.timeout > 0) {
    settings.cancellation.deadline =
        std::chrono::steady_clock::now() +
        std::chrono::milliseconds(static_cast<int64_t>(request.timeout * 1000));
  }
  std::vector<Unit> units = read_pack(request.pack, parse_shard(request.shard));
  const std::string device =
      units.empty() ? "no device" : probe_device(units[0].backend, units[0].language.target->name);
  parallel_for(units.size(), request.jobs,
               [&](size_t nth) { expect_arithmetic_of(device, units[nth]); });
  const std::string results_path =
      request.results.empty() ? default_results_path(request.pack) : request.results;
  ResultsFile file(units, results_path);
  settings.finished = [&](size_t unit, const UnitResults& results) { file.set(unit, results); };
  std::mutex terminal;
  settings.progress = [&](const std::string& activity) {
    const std::lock_guard lock(terminal);
    if (on_terminal) err << "\r\x1b[K" << activity << std::flush;
  };
  const std::vector<UnitResults> results = run_units(units, settings);
  settings.progress("");
  for (size_t unit = 0; unit < units.size(); ++unit) file.set(unit, results[unit]);

  std::vector<FileReport> reports(units.size());
  parallel_for(units.size(), request.jobs,
               [&](size_t unit) { reports[unit] = report_on(units[unit], results[unit]); });
  const char* no_colour = std::getenv("NO_COLOR");
  if (request.output.empty()) {
    out << render(
        reports, request, device,
        on_terminal && (no_colour == nullptr || *no_colour == 0) ? Colour::On : Colour::Off);
  } else {
    write_file(request.output, render(reports, request, device, Colour::Off));
  }
  if (file.wanted()) err << "The timings are in " << printable(results_path) << "\n";
  const Tally tally(reports);
  if (tally.wrong > 0) return kMismatch;
  return tally.incomplete > 0 ? kIncomplete : kAgreed;
}

int probe(const std::string& backend, const std::string& arch, std::ostream& out) {
  try {
    out << open_device(backend, arch)->name() << "\n";
    return kAgreed;
  } catch (const UsageError& error) {
    out << error.what() << "\n";
    return kUsage;
  }
}

int dispatch(std::vector<std::string> words, std::ostream& out, std::ostream& err,
             bool on_terminal) {
  if (words.size() == 3 && words[0] == "--probe") return probe(words[1], words[2], out);
  if (words.size() == 2 && words[0] == "--worker") {
    run_worker({words[1]});
    return kAgreed;
  }
  CLI::App app("Run a pack of compiled kernels and compare them with the interpreter", "croq-gpu");
  Request request;
  add_options(app, request);
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
  } catch (const CLI::Success& answered) {
    return app.exit(answered, out, err);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + " (see `croq-gpu --help`)");
  }
  return run_pack(request, out, err, on_terminal);
}

}  // namespace

int run_gpu_cli(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
                bool on_terminal) {
  try {
    const int status = dispatch(words, out, err, on_terminal);
    if (!out.flush()) throw UsageError("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    err << "croq-gpu: error: " << printable(error.what()) << "\n";
    return kUsage;
  } catch (const std::exception& error) {
    err << "croq-gpu: internal error, please report it: " << printable(error.what()) << "\n";
    return kIncomplete;
  }
}

}  // namespace croq::difftest
