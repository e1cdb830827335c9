#include "tune/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/system/files.h"
#include "support/system/process.h"
#include "tune/macros.h"

namespace croq::tune {

std::string source_of(const Tree& tree, const Candidate& candidate, Level level) {
  const Texts texts = tree.texts_of(candidate.id);
  return level == Level::Native ? texts.native : with_values(texts.co, candidate.parameters);
}

std::string patch_between(const Tree& tree, const std::vector<Candidate>& pair) {
  if (!find_program("diff")) return "(install diffutils to see how the sources differ)\n";
  const Level level = std::min(pair[0].level, pair[1].level);
  const TemporaryDirectory folder;
  Process process{.arguments = {"diff", "-u"}};
  for (size_t nth = 0; nth < pair.size(); ++nth) {
    const std::string path = folder / std::to_string(nth);
    write_file(path, source_of(tree, pair[nth], level));
    process.arguments.insert(process.arguments.end(),
                             {"--label", fmt::format("#{}", pair[nth].id), path});
  }
  return run_process(process).output;
}

}  // namespace croq::tune
