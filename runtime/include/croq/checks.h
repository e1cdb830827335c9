#pragma once

// Checks that end the program when they fail.

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "bits.h"
#include "platform.h"

namespace choreo {

CROQ_ANYWHERE void choreo_assert(bool holds, const char* message,
                                 [[maybe_unused]] const char* file = __builtin_FILE(),
                                 [[maybe_unused]] int line = __builtin_LINE()) {
  if (holds) return;
#if defined(__CUDA_ARCH__) && defined(CROQ_RUN)
  __croq_fail(message);
#elif defined(__CUDA_ARCH__)
  printf("%s:%d: assertion failed: %s\n", file, line, message);
  __trap();
#elif defined(__HIP_DEVICE_COMPILE__)
  printf("%s:%d: assertion failed: %s\n", file, line, message);
  __builtin_trap();
#else
  std::fflush(stdout);
  std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, message);
  std::abort();
#endif
}

CROQ_ANYWHERE void croq_assert(bool holds, const char* message, const char* file = __builtin_FILE(),
                               int line = __builtin_LINE()) {
  choreo_assert(holds, message, file, line);
}

inline void runtime_check(bool holds, const char* message, const char* file = __builtin_FILE(),
                          int line = __builtin_LINE()) {
  choreo_assert(holds, message, file, line);
}

inline void runtime_check(bool holds, const std::string& message,
                          const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  choreo_assert(holds, message.c_str(), file, line);
}

inline void abend_false(bool holds, const char* file = __builtin_FILE(),
                        int line = __builtin_LINE()) {
  choreo_assert(holds, "abend_false", file, line);
}

/// Ends the program unless `status`, a `cudaError_t`, is zero.
inline void abend_true(int status, const char* file = __builtin_FILE(),
                       int line = __builtin_LINE()) {
  if (status == 0) return;
  choreo_assert(false, cudaGetErrorString(static_cast<cudaError_t>(status)), file, line);
}

inline void verify_device_status(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  abend_true(cudaGetLastError(), file, line);
}

}  // namespace choreo

using choreo::croq_assert;
