#include "codegen/codegen.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "codegen/contract_checks.h"
#include "codegen/cpu/backend.h"
#include "codegen/cuda/backend.h"
#include "codegen/hip/backend.h"
#include "codegen/print/entry_points.h"
#include "codegen/runtime_files.h"
#include "ir/analysis/regions.h"
#include "support/system/files.h"

namespace croq::codegen {

std::string Backend::generate(const Program& program, const Options& options) const {
  std::vector<ir::Kernel> kernels;
  kernels.reserve(program.entries.size());
  Program optimised = program;
  for (Entry& entry : optimised.entries) {
    entry.kernel = &kernels.emplace_back(
        optimise(with_contract_checks(*entry.kernel, *options.target, options.checks),
                 *options.target, options.checks));
  }
  return print(optimised, options);
}

std::span<const Backend* const> all_backends() {
  static const std::array<const Backend*, 3> backends = {&cuda::backend(), &hip::backend(),
                                                         &cpu::backend()};
  return backends;
}

const Backend* find_backend(std::string_view name) {
  const auto found = std::ranges::find(all_backends(), name, &Backend::name);
  return found != all_backends().end() ? *found : nullptr;
}

std::string c_header(const Program& program) {
  const auto abi = std::ranges::find(runtime_files(), "croq/abi.h", &RuntimeFile::path);
  return std::string(kHeaderBanner) + "#pragma once\n\n" + std::string(abi->text) +
         "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n" + print_c_declarations(program) +
         "\n#ifdef __cplusplus\n}\n#endif\n";
}

bool calls_cpp(const ir::Kernel& kernel) { return ir::contains<ir::Call>(kernel, kernel.body); }

void write_runtime_files(const std::string& directory) {
  for (const RuntimeFile& file : runtime_files()) {
    const std::filesystem::path path = std::filesystem::path(directory) / file.path;
    // If this fails, so does the write, with a better message.
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    write_file(path, file.text);
  }
}

}  // namespace croq::codegen
