#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "difftest/job.h"
#include "interp/run.h"

namespace croq::difftest {

struct Writer {
  Location location;
  /// Such as "thread 37 of block (1, 0)".
  std::string who;
};

/// What one run writes to a global buffer.
struct Writes {
  /// Who last writes the chosen element, and how many writes it has had by then.
  std::optional<Writer> last;
  int64_t count = 0;
  /// By element. It is empty if nothing is written.
  std::vector<bool> written;
};

/// Calls `run` with the options of a run that only watches the element's buffer.
Writes trace_writes(interp::Element element, interp::RunOptions options,
                    const std::function<void(const interp::RunOptions&)>& run);

/// Interprets a case again. The result is the elements of one output, as in `Output::values`.
std::optional<std::string> recompute(const ir::Kernel& kernel, const Case& work, size_t output,
                                     const interp::RunOptions& options);

/// Who last writes an element of an output in the interpreter; none if nobody does.
std::optional<Writer> find_writer(const ir::Kernel& kernel, const Case& work, size_t output,
                                  int64_t element, interp::RunOptions options);

}  // namespace croq::difftest
