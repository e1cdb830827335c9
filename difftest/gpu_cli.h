#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace croq::difftest {

/// The `croq-gpu` program. Returns its exit status.
int run_gpu_cli(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
                bool on_terminal);

}  // namespace croq::difftest
