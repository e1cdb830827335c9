#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "interp/inputs.h"

/// Counts what a run of the interpreter asks of a GPU's memories and arithmetic units.
namespace croq::tune {

/// A *request* is one warp's execution of one element access, or of 16 bytes of a copy that each
/// thread makes for itself. Other tile operations are the compiler's to arrange, so they count only
/// as bytes.
struct Traffic {
  int64_t global_read = 0;
  int64_t global_written = 0;
  int64_t shared_read = 0;
  int64_t shared_written = 0;
  int64_t shared_requests = 0;
  /// Passes through the banks beyond the fewest that a request's bytes need.
  int64_t bank_conflicts = 0;
  int64_t global_requests = 0;
  /// The 32-byte sectors that requests touch, and how many of them their bytes do not need.
  int64_t sectors = 0;
  int64_t excess_sectors = 0;
  /// Float operations; a multiply-add is two.
  int64_t flops = 0;

  Traffic& operator+=(const Traffic& other);
};

struct LaunchShape {
  const ir::Launch* launch = nullptr;
  std::vector<int64_t> grid;
  int threads = 0;
  /// Of its shared buffers.
  int64_t shared_bytes = 0;
};

struct Profile {
  /// By line of the main file.
  std::map<uint32_t, Traffic> lines;
  std::vector<LaunchShape> launches;
  Findings findings;
};

/// The byte offset of an element of a shared buffer.
using SharedPlacement = std::function<int64_t(ir::BufferId buffer, int64_t element)>;

Profile profile(const ir::Kernel& kernel, const interp::GivenInputs& inputs,
                interp::RunOptions options, const SharedPlacement& placement);

/// For the byte offsets that a warp's lanes access, a negative one standing for an idle lane.
int64_t count_bank_conflicts(std::span<const int64_t> offsets, int element_bytes);

}  // namespace croq::tune
