#pragma once

#include <iosfwd>

#include "api/options.h"

namespace croq::lsp {

/// Speaks the Language Server Protocol until the client says `exit` or the input ends. The time
/// that is left of the options' deadline is the limit of each proof. False if no `shutdown` came
/// first.
bool serve(api::Options options, std::istream& in, std::ostream& out);

}  // namespace croq::lsp
