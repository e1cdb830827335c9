#include "support/invariant.h"

#include <fmt/core.h>

namespace croq {

void fail_invariant(const char* expected, const char* file, int line) {
  throw InternalError(
      fmt::format("this is a defect of Croq, not of the kernel: it expected that {} ({}:{})",
                  expected, file, line));
}

}  // namespace croq
