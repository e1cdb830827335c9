#pragma once

#include <string>
#include <vector>

#include "api/load.h"

namespace croq::lsp {

/// Something that a line means and does not say.
struct Remark {
  std::string kernel;
  uint32_t line = 0;
  std::string label;
  std::string explanation;
};

/// The implied barriers and waits, arrival counts and shared memory of the kernels without errors.
std::vector<Remark> remarks_on(const api::LoadedFile& file, const ir::Target& target);

/// Those remarks on the text `before` whose kernel is now broken and whose line is unchanged, at
/// their new lines.
std::vector<Remark> carried_over(std::vector<Remark> remarks, const SourceFile& before,
                                 const api::LoadedFile& file);

}  // namespace croq::lsp
