#pragma once

#include "codegen/codegen.h"
#include "driver/load.h"

/// What the commands that generate code have in common.
namespace croq::driver {

/// The backend of `-t`. Throws `UsageError` if there is none, or none for the architecture.
const codegen::Backend& chosen_backend(const Options& options);

/// For the file at `path`, whose own folder is searched for its includes.
codegen::Options codegen_options(const Options& options, const std::string& path);

/// The file's valid kernels. Throws `UsageError` if a selected one could not be lowered.
codegen::Program program_of(const LoadedFile& file);

/// The same, after giving each kernel the entry checks that the verifier infers, if any are wanted.
codegen::Program guarded_program_of(LoadedFile& file, const Options& options);

}  // namespace croq::driver
