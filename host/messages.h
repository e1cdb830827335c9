#pragma once

#include <optional>
#include <string>
#include <variant>

#include "support/finding.h"

/// What the process that runs a program tells the one that watches it.
namespace croq::host {

/// The name of the kernel that is now running, or nothing when the host has control again.
struct Running {
  std::string kernel;
};

/// The program was ended on purpose, for a reason that has been reported.
struct Stopped {};

using Message = std::variant<Finding, Running, Stopped>;

std::string encode(const Message& message);
/// Removes the first message from `bytes`, if all of it is there.
std::optional<Message> take_message(std::string& bytes);

}  // namespace croq::host
