#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/codegen.h"
#include "difftest/job.h"
#include "interp/run.h"

/// Makes jobs: interprets kernels for their expected results, and builds their libraries.
namespace croq::difftest {

/// The most elements of one tensor that are kept from a run of chosen blocks.
constexpr size_t kMaxSampleElements = 4096;

/// The arguments of a case, both as tensors and as a pack describes them.
struct Stimulus {
  Scenario scenario;
  std::vector<interp::Argument> arguments;
  std::vector<Input> inputs;
};

/// Poisons the tensors that the kernel writes and never reads.
Stimulus make_stimulus(const ir::Kernel& kernel, const Scenario& scenario,
                       std::vector<interp::Argument> arguments);

/// Which buffers some statement may read, by buffer index.
std::vector<bool> read_buffers(const ir::Kernel& kernel);
/// The buffer that every `return` names, if they all name one.
ir::BufferId returned_buffer(const ir::Kernel& kernel);

struct Reference {
  /// Absent if the run found a fault or did not finish.
  std::optional<Case> work;
  Findings findings;
};

/// Interprets a kernel. The case holds whole outputs if `keep_values`, and otherwise their hashes.
/// If the scenario chooses blocks, it holds a sample of what they wrote; see `sample.h`.
Reference interpret(const ir::Kernel& kernel, const Stimulus& stimulus, interp::RunOptions options,
                    bool keep_values);

/// The same for a case that has been made already.
Reference interpret_again(const ir::Kernel& kernel, const Case& work,
                          const interp::RunOptions& options, bool keep_values = true);

/// Throws `UsageError` if there is no such backend, or its tools are missing.
const codegen::Backend& require_compiler(std::string_view name);

/// For source that a pack holds. Throws `UsageError` with the compiler's messages.
std::string compile_library(const Unit& unit, std::string_view source);

}  // namespace croq::difftest
