#include "api/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "api/build.h"
#include "host/cache.h"
#include "support/error.h"
#include "support/system/process.h"
#include "support/text.h"

namespace croq::api {
namespace {

/// The file that holds this code.
std::string own_path() {
  Dl_info symbol{};
  ::dladdr(reinterpret_cast<void*>(own_path), &symbol);
  return symbol.dli_fname != nullptr && *symbol.dli_fname == '/' ? symbol.dli_fname
                                                                 : executable_path();
}

std::string key_of(const LoadedFile& file, const Options& options) {
  const frontend::Options& language = options.frontend;
  std::string key =
      fmt::format("library {} {} {} {} {} {} {} {} {} {}", host::stamp_of(own_path()),
                  options.backend, language.target->name, language.kernel, options.fast_math,
                  static_cast<int>(options.runtime_checks),
                  language.dialect ? static_cast<int>(*language.dialect) : -1,
                  language.max_local_bytes.value_or(-1), language.prepack, language.prepack_v2);
  const auto add = [&](const std::string& text) { key += " " + host::digest_of(text); };
  for (const auto* list : {&language.defines, &language.overrides, &language.include_directories,
                           &language.requirements, &language.guarantees})
    add(joined(*list, std::string_view("\0", 1)));
  for (const std::string& tool : chosen_backend(options).tools()) add(tool + host::stamp_of(tool));
  for (size_t nth = 0; nth < file.report.sources.size(); ++nth) {
    add(file.report.sources[FileId(nth)].path());
    add(file.report.sources[FileId(nth)].text());
  }
  return key;
}

}  // namespace

std::span<const croq_kernel_v2> open_library(const LoadedFile& file, const Options& options) {
  const host::Cache cache;
  const std::string key = key_of(file, options);
  std::optional<std::string> bytes = cache.find(key);
  if (!bytes) {
    bytes = build(file, options, {.artifact = codegen::Artifact::Shared}).bytes;
    cache.store(key, *bytes, reachable_headers(file.report.path, options),
                host::Cache::Check::Content);
  }
  const std::string path = cache.path_of(host::digest_of(*bytes) + ".so");
  write_file(path, *bytes);
  void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw UsageError(fmt::format("cannot load the kernels: {}", ::dlerror()));
  const auto list =
      reinterpret_cast<decltype(&croq_library_v2)>(::dlsym(library, "croq_library_v2"));
  return {list(), file.valid_kernels().size()};
}

}  // namespace croq::api
