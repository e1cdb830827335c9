#include "support/system/installation.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>

#include "support/error.h"
#include "support/system/process.h"

namespace croq {

namespace {

/// `lib/croq` for a program, and the folder `support` beside a module that holds this code.
std::filesystem::path support_folder() {
  Dl_info symbol;
  link_map* object = nullptr;
  ::dladdr1(reinterpret_cast<void*>(support_folder), &symbol, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
  if (object != nullptr && *object->l_name != '\0')
    return std::filesystem::path(object->l_name).parent_path() / "support";
  return std::filesystem::path(executable_path()).parent_path().parent_path() / "lib" / "croq";
}

}  // namespace

std::string installed_path(std::string_view name) {
  std::string path = support_folder() / name;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    throw UsageError(fmt::format("this installation of Croq is incomplete: '{}' is missing", path));
  }
  return path;
}

}  // namespace croq
