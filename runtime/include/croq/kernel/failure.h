#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "../abi.h"

namespace croq::kernel {

/// Ends a call. It never leaves the library.
struct Failure {
  croq_status status;
  char message[CROQ_ERROR_BYTES];
};

[[noreturn]] __attribute__((format(printf, 2, 3))) inline void fail(croq_status status,
                                                                    const char* format, ...) {
  Failure failure{status, {}};
  va_list values;
  va_start(values, format);
  vsnprintf(failure.message, sizeof failure.message, format, values);
  va_end(values);
  throw failure;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

/// What a launch needs besides its arguments.
struct LaunchShape {
  long long grid[3];
  long long threads;
  long long shared_bytes;
  bool cooperative;
  int cluster_size;
};

}  // namespace croq::kernel
