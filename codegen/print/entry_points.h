#pragma once

#include "codegen/codegen.h"

/// The functions through which a kernel's host code is called.
namespace croq::codegen {

std::string abi_name(const Entry& entry);

/// The generic and the typed function of each entry, `croq_library` and `croq_library_v2`.
std::string print_c_entry_points(const Program& program, std::string_view backend,
                                 std::string_view arch);

/// `croq_choose_NAME`, which runs one of the entry's variants if it can. Empty if it has none.
std::string print_choice(const Entry& entry, const Program& program);

/// The typed function of each entry, declared and documented.
std::string print_c_declarations(const Program& program);

/// The function that the file's own C++ calls.
std::string print_cpp_entry_point(const Entry& entry);

}  // namespace croq::codegen
