#pragma once

#include <span>
#include <string>
#include <string_view>

namespace croq::codegen {

/// One of the headers under `runtime/include`, built into the program so that compiling generated
/// source needs nothing but a compiler.
struct RuntimeFile {
  std::string_view path;
  std::string_view text;
};

std::span<const RuntimeFile> runtime_files();

/// Writes them all under `directory`, which is then the folder to give to `-I`.
void write_runtime_files(const std::string& directory);

}  // namespace croq::codegen
