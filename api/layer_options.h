#pragma once

#include <string>

#include "api/options.h"
#include "host/compiler.h"
#include "verdict/options.h"

/// What `Options` means to each library below.
namespace croq::api {

frontend::Options frontend_options(const Options& options);
/// Printing and device code are left to the caller.
interp::RunOptions run_options(const Options& options);
verdict::Options verdict_options(const Options& options);
host::CompileOptions compile_options(const Options& options);
/// For the file at `path`, whose own folder is searched for its includes.
codegen::Options codegen_options(const Options& options, const std::string& path);

}  // namespace croq::api
