#include <fmt/core.h>

#include <filesystem>
#include <ostream>

#include "difftest/generate/generate.h"
#include "driver/command.h"
#include "driver/output.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/system/overwrite.h"
#include "support/text.h"

namespace croq::driver {
namespace {

constexpr int64_t kMaxKernels = 1'000'000;
/// Starting a compiler costs as much as compiling several kernels.
constexpr int64_t kKernelsPerFile = 10;

class GenerateCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "generate",
            .summary = "Write random valid kernels, to test a toolchain with",
            .min_operands = 0,
            .max_operands = 0,
            .flags = {{"--count", "N", "How many, with seeds from --seed on (default 1)", &count_},
                      {"--folder", "DIR", "Write them here, ten to a file", &folder_}}};
  }

  int run(const Options& options, Console& console) override {
    const int64_t count = parse_integer(count_).value_or(0);
    if (count < 1 || count > kMaxKernels) {
      throw UsageError(
          fmt::format("--count needs an integer from 1 to {}, not '{}'", kMaxKernels, count_));
    }
    const auto text_of = [&](int64_t first, int64_t end) {
      std::vector<std::string> kernels;
      for (int64_t nth = first; nth < end; ++nth) {
        options.cancellation.throw_if_due();
        kernels.push_back(difftest::generate_kernel(options.inputs.scenario.seed + nth,
                                                    *options.frontend.target));
      }
      return joined(kernels, "\n");
    };
    if (folder_.empty()) {
      print_result(text_of(0, count), options, console);
      return kSuccess;
    }
    if (!options.output.empty()) throw UsageError("give either -o or --folder, not both");
    const auto each_file = [&](const auto& visit) {
      for (int64_t first = 0; first < count; first += kKernelsPerFile) {
        visit(fmt::format("{}/random_{:06}.co", folder_, options.inputs.scenario.seed + first),
              text_of(first, std::min(count, first + kKernelsPerFile)));
      }
    };
    std::error_code ignored;
    each_file([&](const std::string& path, const std::string& text) {
      // Writing the same kernels again loses nothing.
      if (std::filesystem::exists(path, ignored) && read_file(path, SIZE_MAX) != text)
        refuse_to_overwrite("--folder", path, {});
    });
    std::filesystem::create_directories(folder_, ignored);
    each_file([](const std::string& path, const std::string& text) { write_file(path, text); });
    return kSuccess;
  }

 private:
  std::string count_ = "1";
  std::string folder_;
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<GenerateCommand>(); }

}  // namespace croq::driver
