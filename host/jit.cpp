#include "host/jit.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "support/error.h"
#include "support/system/installation.h"

namespace croq::host {

const Jit& load_jit() {
  // Never closed: LLVM cannot be unloaded.
  void* plugin = ::dlopen(installed_path(kPluginName).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = plugin != nullptr ? ::dlsym(plugin, "croq_jit") : nullptr;
  if (entry == nullptr) {
    throw UsageError(fmt::format("running C++ needs LLVM 19 (libllvm19): {}", ::dlerror()));
  }
  return *reinterpret_cast<const Jit* (*)()>(entry)();
}

}  // namespace croq::host
