#include <fmt/core.h>

#include <map>
#include <mutex>
#include <ostream>

#include "difftest/device_arithmetic.h"
#include "difftest/explain.h"
#include "difftest/pack.h"
#include "difftest/runner/supervisor.h"
#include "driver/batch.h"
#include "driver/build/program.h"
#include "driver/command.h"
#include "driver/diff/cases.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace croq::driver {
namespace {

void add_unsupported(LoadedFile& file, const ir::Kernel& kernel, std::string message) {
  file.report.findings.emplace_back(codes::kUnsupported, kernel.location, std::move(message))
      .kernel = kernel.name;
}

/// If so, they are what to blame when no case can be made.
bool gives_inputs(const Options& options) {
  return options.scenario != Scenario{.seed = options.scenario.seed} ||
         !options.tensor_files.empty();
}

class DiffCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "diff",
            .summary = "Run generated code and compare its results with the interpreter's",
            .max_operands = -1,
            .flags = {
                {"--pack", "DIR", "Write the job for `croq-gpu DIR` instead of running it", &pack_},
                {"--compile-later", "", "Put source in the pack, for croq-gpu to compile", &later_},
                {"--shard", "I/N", "Take only this part of the files", &shard_},
                {"--native", "FILE", "Also check this edited export, and time both", &native_},
                {"--tolerance", "X", "Allow this relative error in floats", &tolerance_},
                {"--no-verify", "", "Compare what `croq build --no-verify` makes", &no_verify_},
                {"--time", "", "Time the last shape", &time_},
                {"--sample", "", "Check small shapes whole, and --shape on a few blocks", &sample_},
                {"--launches", "N",
                 fmt::format("Launches of each case (default {})", difftest::kDefaultLaunches),
                 &launches_},
                {"--launch-timeout", "SECONDS",
                 fmt::format("When a launch counts as hung (default {})",
                             difftest::kDefaultLaunchSeconds),
                 &launch_timeout_}}};
  }

  int run(const Options& given, Console& console) override {
    settings_ = difftest::parse_run_settings(launches_, launch_timeout_);
    settings_.cancellation = given.cancellation;
    parse_tolerance(tolerance_);
    Options options = given;
    options.operands = chosen_paths(given);
    check_request(options);
    int status = kSuccess;
    if (!options.operands.empty()) {
      status = report_on_files(options, console,
                               [&](LoadedFile& file, const Options& share, Progress& progress) {
                                 compare(file, share, progress);
                               });
    }
    if (!pack_.empty() && status != kUsage) write_pack(options, console);
    return status;
  }

 private:
  std::vector<std::string> chosen_paths(const Options& options) const {
    const difftest::Shard shard = difftest::parse_shard(shard_);
    std::vector<std::string> paths;
    size_t nth = 0;
    for (std::string& path : source_paths(options)) {
      if (shard.holds(nth++)) paths.push_back(std::move(path));
    }
    return paths;
  }

  /// Finds what is missing before any work is done.
  void check_request(const Options& options) {
    if (later_ && pack_.empty()) throw UsageError("--compile-later needs --pack");
    if (!native_.empty() && options.operands.size() != 1) {
      throw UsageError("--native goes with exactly one .co file");
    }
    if (!options.scenario.blocks.empty()) throw UsageError("use --sample in place of --block");
    chosen_backend(options);
    try {
      if (!later_) difftest::require_compiler(options.backend);
      if (pack_.empty())
        device_ = difftest::probe_device(options.backend, options.frontend.target->name);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format(
          "{}. To run elsewhere, use --pack DIR, and --compile-later if the compiler is there too",
          error.what()));
    }
    if (!pack_.empty()) difftest::check_pack_folder(pack_);
  }

  void compare(LoadedFile& file, const Options& options, Progress& progress) {
    if (!native_.empty()) file.only_kernel();
    UnitMaker maker(file, options, !no_verify_);
    difftest::Unit unit = maker.empty_unit();
    std::vector<const ir::Kernel*> kernels;
    for (const ir::Kernel* kernel : file.valid_kernels()) {
      progress.set("interpreting " + kernel->name);
      difftest::CompiledKernel compiled;
      try {
        compiled = make_compiled_kernel(maker, *kernel, options);
      } catch (const ChecksUnfinished& error) {
        file.report.findings.push_back(error.finding);
      } catch (const UsageError& error) {
        const bool late = options.cancellation.is_due();
        if (gives_inputs(options) && !late) throw;
        add_unsupported(file, *kernel,
                        late ? "time ran out before a shape was chosen" : error.what());
      }
      if (compiled.cases.empty()) continue;
      unit.compiled_kernels.push_back(std::move(compiled));
      kernels.push_back(kernel);
    }
    progress.set("compiling " + unit.path);
    add_libraries(unit, kernels, maker, file);
    if (!native_.empty() && !unit.compiled_kernels.empty()) {
      difftest::CompiledKernel& edited =
          unit.compiled_kernels.emplace_back(difftest::CompiledKernel(unit.compiled_kernels[0]));
      edited.native = native_;
      edited.library = unit.libraries.size();
      unit.libraries.push_back(
          maker.native_library(*kernels[0], native_, read_file(native_, kMaxSourceBytes), later_));
    }
    if (unit.compiled_kernels.empty()) return;
    if (!pack_.empty()) {
      const std::lock_guard lock(mutex_);
      packed_.insert_or_assign(unit.path, std::move(unit));
      return;
    }
    const difftest::Original original{&file.module, maker.device_code()};
    difftest::expect_arithmetic_of(device_, unit, original);
    progress.set("running " + unit.path);
    // A kernel that shares the device with another is slow, and might be taken to hang.
    std::unique_lock lock(mutex_);
    const std::vector<difftest::UnitResults> results = difftest::run_units({&unit, 1}, settings_);
    lock.unlock();
    difftest::add_results(unit, results[0], original, file.report);
  }

  difftest::CompiledKernel make_compiled_kernel(UnitMaker& maker, const ir::Kernel& kernel,
                                                const Options& options) const {
    difftest::CompiledKernel compiled =
        maker.compiled_kernel_for(kernel, parse_tolerance(tolerance_));
    const Scenario& given = options.scenario;
    compiled.cases =
        maker.whole_cases(kernel, compiled.rule, sample_ ? without_shape(given) : given);
    if (sample_) {
      auto large = maker.large_case(kernel, compiled.rule, maker.stimulus_for(kernel, given));
      if (large) compiled.cases.push_back(std::move(*large));
      if (!large) compiled.cases.clear();
    }
    if (!compiled.cases.empty()) compiled.cases.back().timed = time_ || !native_.empty();
    return compiled;
  }

  /// One library for all the kernels or, if that cannot be built, one for each that can.
  void add_libraries(difftest::Unit& unit, const std::vector<const ir::Kernel*>& kernels,
                     UnitMaker& maker, LoadedFile& file) const {
    const auto add = [&](const std::vector<const ir::Kernel*>& together) {
      try {
        unit.libraries.push_back(maker.library_of(maker.source_of(together), later_));
        return std::string();
      } catch (const UsageError& error) {
        return fmt::format("this kernel cannot be built: {}", error.what());
      }
    };
    if (kernels.size() > 1 && add(kernels).empty()) return;
    std::vector<difftest::CompiledKernel> built;
    for (size_t nth = 0; nth < kernels.size(); ++nth) {
      unit.compiled_kernels[nth].library = unit.libraries.size();
      std::string failure = add({kernels[nth]});
      if (failure.empty()) {
        built.push_back(std::move(unit.compiled_kernels[nth]));
      } else {
        add_unsupported(file, *kernels[nth], std::move(failure));
      }
    }
    unit.compiled_kernels = std::move(built);
  }

  void write_pack(const Options& options, Console& console) {
    std::vector<difftest::Unit> units;
    int64_t kernels = 0;
    int64_t cases = 0;
    for (auto& [path, unit] : packed_) {
      kernels += std::ssize(unit.compiled_kernels);
      for (const difftest::CompiledKernel& compiled : unit.compiled_kernels)
        cases += std::ssize(compiled.cases);
      units.push_back(std::move(unit));
    }
    const size_t bytes = difftest::write_pack(pack_, units);
    (options.format == Format::Text ? console.out : console.err) << printable(fmt::format(
        "Packed {} in {}, {} KiB. Run them with `croq-gpu {}`\n", counted(kernels, "kernel"),
        counted(cases, "case"), (bytes + 1023) / 1024, shell_word(pack_)));
  }

  std::string pack_, shard_, native_, tolerance_, launches_, launch_timeout_;
  bool later_ = false;
  bool no_verify_ = false;
  bool time_ = false;
  bool sample_ = false;
  std::string device_;
  difftest::RunSettings settings_;
  std::mutex mutex_;
  std::map<std::string, difftest::Unit> packed_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace croq::driver
