#include "api/device_code.h"

#include "api/layer_options.h"
#include "host/device_functions.h"

namespace croq::api {

std::unique_ptr<interp::DeviceCode> load_device_code(LoadedFile& file, const Options& options) {
  return host::load_device_functions(file.module, file.report.sources, compile_options(options));
}

}  // namespace croq::api
