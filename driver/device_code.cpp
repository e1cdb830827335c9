#include "driver/device_code.h"

#include "host/device_functions.h"

namespace croq::driver {

host::CompileOptions compile_options(const Options& options) {
  return {.defines = options.frontend.defines,
          .include_directories = options.frontend.include_directories,
          .target = options.frontend.target,
          .cancellation = options.cancellation};
}

std::unique_ptr<interp::DeviceCode> load_device_code(LoadedFile& file, const Options& options) {
  return host::load_device_functions(file.module, file.report.sources, compile_options(options));
}

}  // namespace croq::driver
