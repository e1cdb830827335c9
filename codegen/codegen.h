#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dimensions.h"
#include "ir/kernel.h"
#include "ir/target.h"
#include "support/cancellation.h"

/// Turns kernels into source for a target, and that source into binaries. Whatever a backend cannot
/// express, a missing tool and a failed compilation are each a `UsageError`.
namespace croq::codegen {

enum class Artifact : uint8_t {
  /// One file that holds device code, host code and the C++ around the kernels.
  Source,
  /// Device code alone: a cubin for CUDA.
  Device,
  /// A library with the C ABI of `runtime/include/croq/abi.h`. It embeds the device code and opens
  /// the driver when first called, so it loads on any machine.
  Shared,
  /// The file's own `main`, calling the kernels through their C++ entry points.
  Executable,
};

enum class RuntimeChecks : uint8_t {
  /// Only the arguments' types and shapes.
  None,
  /// Also everything that the host can decide before a launch.
  Entry,
  /// Also asserts, indices and divisors inside launches, unless they were proved.
  All,
};

struct LaunchSurvey;

struct Options {
  const ir::Target* target = &ir::default_target();
  /// Approximate math builtins and fused multiply-adds: no longer the interpreter's bits.
  bool fast_math = false;
  RuntimeChecks checks = RuntimeChecks::Entry;
  /// Whether compiler messages and profilers point into the `.co` file.
  bool line_directives = true;
  /// For the C++ around the kernels, as written after `-D` and `-I`.
  std::vector<std::string> defines;
  std::vector<std::string> include_directories;
  /// If not null, receives an entry for each launch that is generated.
  std::vector<LaunchSurvey>* survey = nullptr;
  /// When it is due, a compiler is stopped and `Cancelled` is thrown.
  Cancellation cancellation;
};

struct Entry {
  /// Must be valid.
  const ir::Kernel* kernel = nullptr;
  /// The files that its locations refer to; null if it has none.
  const Sources* sources = nullptr;
  /// Its name in the C ABI: an identifier, unique in the program. Empty means the kernel's.
  std::string name;
  /// The verifier proved every index and divisor good, so `RuntimeChecks::All` adds no such check.
  bool bounds_proved = false;
  /// If not empty, it is a *variant* of the entry of this name, with the same signature. The
  /// library does not list it. A call of that entry goes to the variant whose shapes are nearest
  /// and whose entry checks accept it.
  std::string variant_of;
  std::vector<ir::DimensionValues> shapes;
};

/// What goes into one output. The library lists the entries in this order. They may come from many
/// files, which is much faster than one build for each, as long as none of them `call`s C++.
struct Program {
  std::vector<Entry> entries;
  /// The file whose C++ surrounds the entries, or null. It is needed by an executable and by
  /// entries that `call` C++, which must then be kernels of this module.
  const ir::Module* module = nullptr;
};

struct Compiled {
  std::string bytes;
  /// What the compilers said, with each kernel's registers and spills.
  std::string log;
};

/// The kernel as it is printed for a target: it begins with its entry checks, the host's copies are
/// launches, barriers and waits that order nothing are gone, and loads are wider and earlier. The
/// result is valid IR.
ir::Kernel optimise(ir::Kernel kernel, const ir::Target& target,
                    RuntimeChecks checks = RuntimeChecks::Entry);

/// Notes on the `tma` copies for which the target's code will be slow.
Findings note_slow_copies(const ir::Kernel& kernel, const ir::Target& target);

class Backend {
 public:
  virtual ~Backend() = default;

  /// As written after `-t`.
  virtual std::string_view name() const = 0;
  virtual bool supports(const ir::Target& target) const = 0;
  /// Empty if this machine can build the artifact; otherwise what is missing.
  virtual std::string missing_tools(Artifact artifact) const = 0;
  /// The paths of the compilers that it would run.
  virtual std::vector<std::string> tools() const = 0;
  /// The one source from which every artifact is made: what `optimise` makes of the kernels.
  std::string generate(const Program& program, const Options& options) const;
  /// Compiles generated source, which may have been edited. It needs no file of Croq's, since the
  /// runtime headers are built in, and may be called from several threads at once.
  virtual Compiled compile(std::string_view source, Artifact artifact,
                           const Options& options) const = 0;

  std::string build(const Program& program, Artifact artifact, const Options& options) const {
    return compile(generate(program, options), artifact, options).bytes;
  }

 private:
  /// The kernels have been optimised.
  virtual std::string print(const Program& program, const Options& options) const = 0;
};

std::span<const Backend* const> all_backends();
/// Null if there is none of that name.
const Backend* find_backend(std::string_view name);

/// How a generated header begins.
constexpr std::string_view kHeaderBanner = "/* Generated by Croq. */\n";

/// The C header of a shared library: `abi.h` and a typed function for each entry.
std::string c_header(const Program& program);

/// As a library declares it, such as `void add(f32 [N] x, s32 count)`.
std::string signature_of(const ir::Kernel& kernel);

/// Whether a kernel `call`s C++, and so needs its module.
bool calls_cpp(const ir::Kernel& kernel);

}  // namespace croq::codegen
