#pragma once

#include <memory>
#include <string>

#include "api/load.h"
#include "interp/device_code.h"
#include "verdict/options.h"

namespace croq::api {

/// Whether two kernels take and return the same, whatever they call it.
bool have_same_parameters(const ir::Kernel& left, const ir::Kernel& right);

/// The file that `--against` names.
class ReferenceFile {
 public:
  /// `name` is `FILE.co` or `FILE.co:KERNEL`. Throws `UsageError` if it cannot be read or has an
  /// error.
  ReferenceFile(const std::string& name, const Options& options);

  /// The named kernel, the only one, or the one that has this kernel's name. Throws `UsageError` if
  /// there is none, or if their parameters or results differ.
  verdict::Reference for_kernel(const ir::Kernel& kernel) const;

 private:
  LoadedFile file_;
  std::unique_ptr<interp::DeviceCode> device_code_;
};

}  // namespace croq::api
