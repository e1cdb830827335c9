#pragma once

#include <stdexcept>

namespace croq {

/// A request that cannot be served: a bad option, an unreadable file, a missing tool. The driver
/// prints the message and exits with status 2. Faults of a kernel are findings instead.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace croq
