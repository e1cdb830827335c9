#pragma once

#include <stdexcept>

namespace croq {

/// A defect of Croq, never of the user's kernel. A command exits with status 3.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void fail_invariant(const char* expected, const char* file, int line);

}  // namespace croq

/// Throws `InternalError` unless the condition holds, in every build. `expected` says it in words.
#define CROQ_INVARIANT(condition, expected) \
  ((condition) ? void() : ::croq::fail_invariant(expected, __FILE_NAME__, __LINE__))
