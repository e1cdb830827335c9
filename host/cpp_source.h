#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace croq::host {

/// The `Call` statements of a kernel; none if it is not valid.
std::vector<ir::StmtId> calls_in(const ir::Kernel& kernel);

/// The name of the device function that performs one `Call`.
std::string entry_name(const ir::Kernel& kernel, ir::StmtId call);

enum class SourceExtent : uint8_t { Whole, UpToLastCall };

/// The file as C++. Each valid kernel is a function that calls the interpreter, followed by the
/// entries of its calls. With `UpToLastCall`, the text ends after the last of those.
std::string cpp_source(const ir::Module& module, const Sources& sources,
                       SourceExtent extent = SourceExtent::Whole);

/// False only if no source has the word `main` outside comments and literals.
bool may_define_main(const Sources& sources);

}  // namespace croq::host
