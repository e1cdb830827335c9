#pragma once

#include "codegen/print/device.h"

namespace croq::codegen {

/// A function, and whether it must stand where the kernel stood because it calls C++.
struct PrintedFunction {
  std::string declaration;
  std::string definition;
  bool calls_cpp = false;
};

struct PrintedKernel {
  std::vector<PrintedFunction> launches;
  /// A `croq::kernel::Body` named `croq_host_<name>`.
  PrintedFunction host;
};

/// Throws `UsageError` for what the platform cannot express.
PrintedKernel print_kernel(const Entry& entry, const std::string& name, bool has_variants,
                           const Options& options, const Platform& platform,
                           std::map<std::string, std::string>& instructions);

}  // namespace croq::codegen
