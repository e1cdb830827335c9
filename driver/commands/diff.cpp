#include <fmt/core.h>

#include <ostream>

#include "api/diff/diff.h"
#include "difftest/pack.h"
#include "driver/batch.h"
#include "driver/command.h"
#include "driver/shared_flags.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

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
    const api::DiffOptions how = diff_options();
    Options options = given;
    options.operands = chosen_paths(given);
    check_request(options);
    api::Differ differ = make_differ(options, how);
    if (!pack_.empty()) difftest::check_pack_folder(pack_);
    int status = kSuccess;
    if (!options.operands.empty()) {
      status = report_on_files(options, console, [&](api::LoadedFile& file, const Options& share) {
        differ.compare(file, share);
      });
    }
    if (!pack_.empty() && status != kUsage) write_pack(differ.take_units(), options, console);
    return status;
  }

 private:
  api::DiffOptions diff_options() const {
    const difftest::RunSettings settings = difftest::parse_run_settings(launches_, launch_timeout_);
    return {.pack = !pack_.empty(),
            .compile = later_ ? api::Compile::Later : api::Compile::Now,
            .checks = no_verify_ ? api::EntryChecks::Stated : api::EntryChecks::Inferred,
            .native = native_,
            .tolerance = parse_tolerance(tolerance_),
            .time = time_,
            .sample = sample_,
            .run = settings};
  }

  std::vector<std::string> chosen_paths(const Options& options) const {
    const difftest::Shard shard = difftest::parse_shard(shard_);
    std::vector<std::string> paths;
    size_t nth = 0;
    for (std::string& path : source_paths(options.operands)) {
      if (shard.holds(nth++)) paths.push_back(std::move(path));
    }
    return paths;
  }

  void check_request(const Options& options) const {
    if (later_ && pack_.empty()) throw UsageError("--compile-later needs --pack");
    if (!native_.empty() && options.operands.size() != 1) {
      throw UsageError("--native goes with exactly one .co file");
    }
    if (!options.inputs.scenario.blocks.empty())
      throw UsageError("use --sample in place of --block");
    api::chosen_backend(options);
  }

  static api::Differ make_differ(const Options& options, const api::DiffOptions& how) {
    try {
      return {options, how};
    } catch (const UsageError& error) {
      throw UsageError(fmt::format(
          "{}. To run elsewhere, use --pack DIR, and --compile-later if the compiler is there too",
          error.what()));
    }
  }

  void write_pack(const std::vector<difftest::Unit>& units, const Options& options,
                  Console& console) const {
    int64_t kernels = 0;
    int64_t cases = 0;
    for (const difftest::Unit& unit : units) {
      kernels += std::ssize(unit.compiled_kernels);
      for (const difftest::CompiledKernel& compiled : unit.compiled_kernels)
        cases += std::ssize(compiled.cases);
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
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace croq::driver
