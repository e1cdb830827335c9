#pragma once

#include <optional>
#include <string>

#include "difftest/job.h"
#include "interp/run.h"

namespace croq::difftest {

struct Writer {
  Location location;
  /// Such as "thread 37 of block (1, 0)".
  std::string who;
};

/// Interprets a case again. The result is the elements of one output, as in `Output::values`.
std::optional<std::string> recompute(const ir::Kernel& kernel, const Case& work, size_t output,
                                     const interp::RunOptions& options);

/// Who last writes an element of an output in the interpreter; none if nobody does.
std::optional<Writer> find_writer(const ir::Kernel& kernel, const Case& work, size_t output,
                                  int64_t element, interp::RunOptions options);

}  // namespace croq::difftest
