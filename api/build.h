#pragma once

#include <string>

#include "api/load.h"
#include "codegen/codegen.h"

namespace croq::api {

/// Which conditions on shapes generated code checks at its entry.
enum class EntryChecks : uint8_t {
  /// The kernel's asserts and the language's rules. The verifier is not asked.
  Stated,
  /// Also those under which the verifier proves the kernel.
  Inferred,
};

/// Cancellation came while a kernel's entry checks were being inferred, so some might be missing.
class ChecksUnfinished : public Cancelled {
 public:
  explicit ChecksUnfinished(const ir::Kernel& kernel);

  Finding finding;
};

/// The file with other values for some macros, for calls near a shape.
struct Variant {
  ir::DimensionValues shape;
  /// `NAME=VALUE`.
  std::vector<std::string> overrides;
};

struct BuildOptions {
  codegen::Artifact artifact = codegen::Artifact::Source;
  EntryChecks checks = EntryChecks::Inferred;
  /// Whether compiler messages and profilers point into the `.co` file.
  bool line_directives = true;
  /// Of the one kernel that is selected. They need inferred entry checks.
  std::vector<Variant> variants;
};

struct Built {
  std::string bytes;
  /// The C header of a shared library.
  std::string header;
  /// What the compilers said, with each kernel's registers and spills.
  std::string log;
};

/// Throws `UsageError` if the options name no backend, or none for the architecture.
const codegen::Backend& chosen_backend(const Options& options);

/// Compiles the selected kernels. Throws `UsageError` if one has an error, a tool is missing or a
/// compiler fails, and `Cancelled`.
Built build(const LoadedFile& file, const Options& options, const BuildOptions& how = {});

/// The kernel as `build` hands it to the backend.
ir::Kernel optimised_ir(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                        EntryChecks checks);

enum class RuntimeHeaders : uint8_t { Pasted, Included };

/// One kernel as a native source file for someone to edit.
std::string export_source(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                          RuntimeHeaders headers);

}  // namespace croq::api
