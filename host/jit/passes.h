#pragma once

#include <string_view>

namespace llvm {
class Module;
}  // namespace llvm

namespace croq::host {

/// Turns a module for the GPU, which has been given the host's data layout, into self-contained
/// entries that can touch nothing without asking a hook first.
void confine_device_code(llvm::Module& module, std::string_view runtime_directory);

}  // namespace croq::host
