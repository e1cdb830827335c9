#pragma once

#include "codegen/mpi/footprint.h"

/// The text around an `mpi` level, for `runtime/include/croq/mpi/ranks.h`.
namespace croq::codegen::mpi {

/// The line that a file has when it must be built with MPI.
constexpr std::string_view kIncludeLine = "#include <croq/mpi/ranks.h>\n";

bool uses_ranks(const ir::Kernel& kernel);

/// The function that each rank runs. `rank` has printed its statements, with the level's indices in
/// `indices`, and what it left undeclared is passed to it.
std::string define_body(Function& rank, const std::string& name, const std::string& indices);

/// Prints the statements with which the host has all the ranks run that function.
void print_level(Function& host, Function& rank, const Level& level, const std::string& name,
                 Location location);

/// The compiler options for Open MPI. Throws `UsageError` if it is not installed.
std::vector<std::string> compiler_options();

}  // namespace croq::codegen::mpi
