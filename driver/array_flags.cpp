#include "driver/array_flags.h"

#include <fmt/core.h>

#include "interp/arrays/array_files.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

std::optional<double> parse_bound(std::string_view option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const double value = parse_real(text).value_or(-1); value >= 0) return value;
  throw UsageError(fmt::format("{} needs a number that is not negative, not '{}'", option, text));
}

}  // namespace

bool is_bare_archive(const std::string& text) {
  // A folder's name may hold `=`, but a parameter's holds no `/`.
  const size_t equals = text.find('=');
  return interp::is_whole_archive(text) && (equals == std::string::npos || text.find('/') < equals);
}

void refuse_pickle(const std::string& option, const std::string& text) {
  if (!text.ends_with(".pt") && !text.ends_with(".pth")) return;
  throw UsageError(
      fmt::format("{} {}: Croq reads .npy, .npz and .safetensors files; save the tensor with "
                  "`safetensors.torch.save_file({{\"x\": t.contiguous()}}, \"x.safetensors\")`",
                  option, text));
}

std::vector<Flag> ExpectFlags::flags() {
  return {{"--expect", "NAME=FILE",
           "Compare an output with an array; a .npz or .safetensors file alone gives each by name",
           &expected_},
          {"--atol", "X", "The absolute tolerance of --expect", &absolute_},
          {"--rtol", "X", "The relative tolerance of --expect", &relative_}};
}

api::Expectation ExpectFlags::resolve() const {
  api::Expectation expectation{
      .tolerance = {parse_bound("--atol", absolute_), parse_bound("--rtol", relative_)}};
  for (const std::string& setting : expected_) {
    refuse_pickle("--expect", setting);
    if (is_bare_archive(setting)) continue;
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format(
          "--expect needs NAME=FILE.npy, or a .npz or .safetensors file, not '{}'", setting));
    }
    expectation.files[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  for (const std::string& setting : expected_) {
    if (is_bare_archive(setting)) interp::offer_archive(setting, expectation.files);
  }
  return expectation;
}

}  // namespace croq::driver
