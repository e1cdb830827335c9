#pragma once

#include <string>

#include "codegen/plan/plan.h"

namespace croq::codegen {

/// A device function that wraps one instruction. A file defines only those that it uses.
struct Instruction {
  std::string name;
  std::string definition;
};

/// The MMA of one step, on one slab of rows. Its function takes the accumulator's registers, then A
/// and B as registers or descriptors, then any metadata word, and for a warpgroup whether to
/// accumulate.
struct MmaForm {
  bool warpgroup = false;
  bool sparse = false;
  int n = 0;
  int k = 0;
  ir::Type a = ir::Type::F16;
  ir::Type b = ir::Type::F16;
  ir::Type accumulator = ir::Type::F32;
  bool a_in_registers = true;
  bool a_mn_major = false;
  bool b_mn_major = false;
};

/// One box of a TMA copy. Its function takes the shared address, the map, a load's event, a
/// multicast's mask, any cache policy, and then the coordinates from the innermost out.
struct TmaForm {
  bool loads = true;
  int rank = 0;
  bool multicast = false;
  bool has_policy = false;
};

/// What the shared printer must know of a target. Everything else is spelled alike, as a function
/// of `croq::kernel` that the target's headers define.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual Features features(const ir::Target& target) const = 0;
  /// The macro that is defined when the compiler takes device code.
  virtual std::string device_macro() const = 0;
  /// As written after `#include`.
  virtual std::string device_header(const ir::Target& target) const = 0;
  virtual std::string host_header() const = 0;
  /// A comment line that says how to compile the file by hand.
  virtual std::string build_hint(const ir::Target& target, bool fast_math) const = 0;
  /// What stands before a kernel's name.
  virtual std::string kernel_head(const ir::Launch& launch, const LaunchPlan& plan,
                                  int max_threads) const = 0;

  /// Asked for only when the features allow it.
  virtual Instruction instruction(const MmaForm&) const { return {}; }
  virtual Instruction instruction(const TmaForm&) const { return {}; }
};

}  // namespace croq::codegen
