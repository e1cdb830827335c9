// GPU hosts may lack libfmt, and distributions ship no static one. So this file holds the functions
// that the rest of the program would take from it.
#define FMT_HEADER_ONLY
#undef FMT_SHARED
#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "difftest/gpu_cli.h"

namespace {

[[gnu::used]] constexpr std::string (*kFormat)(fmt::string_view, fmt::format_args) = &fmt::vformat;
[[gnu::used]] constexpr auto kAssertFail = &fmt::detail::assert_fail;

}  // namespace

int main(int argc, char** argv) {
  const bool on_terminal = ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
  return croq::difftest::run_gpu_cli({argv + (argc > 0 ? 1 : 0), argv + argc}, std::cout, std::cerr,
                                     on_terminal);
}
