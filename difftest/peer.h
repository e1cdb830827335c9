#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "difftest/job.h"

namespace croq::difftest {

/// What is wrong with a whole output, given the peer's, as the end of a sentence about the code.
std::optional<std::string> compare_with_peer(const Peer& peer, const Output& output,
                                             std::string expected, std::string_view actual);

}  // namespace croq::difftest
