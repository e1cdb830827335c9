#include "verdict/notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ir/query.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "verifier/stray_tiles.h"

namespace croq::verdict {

Findings note_stray_tiles(const verifier::Analysis& analysis) {
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  std::vector<verifier::StrayTile> tiles;
  try {
    tiles = verifier::find_stray_tiles(analysis);
  } catch (const verifier::TooComplex&) {
    return {};
  }
  Findings notes;
  std::map<std::pair<std::string, std::string>, size_t> by_cure;
  for (const verifier::StrayTile& tile : tiles) {
    if (ir::is_ignored(kernel, codes::kTileFromData, tile.location)) continue;
    const std::string& name = kernel[tile.tensor].name;
    const auto [known, is_new] = by_cure.try_emplace({tile.table->name, tile.clause}, notes.size());
    if (!is_new) {
      Finding& note = notes[known->second];
      if (note.location != tile.location &&
          std::ranges::count(note.related, tile.location, &Related::location) == 0)
        note.related.push_back({tile.location, fmt::format("so can this tile of `{}`", name)});
      continue;
    }
    Finding& note =
        notes.emplace_back(codes::kTileFromData, tile.location,
                           fmt::format("values of `{}` can put this tile wholly outside `{}`",
                                       tile.table->name, name));
    note.label = tile.is_store ? "nothing is then stored" : "it then reads as zeros";
    note.hint = tile.clause.empty()
                    ? fmt::format("say what `{}` may hold with `//@ requires`", tile.table->name)
                    : fmt::format("if they never do, add `//@ requires {}`", tile.clause);
    note.kernel = kernel.name;
  }
  return notes;
}

void lower_refused_launches(const verifier::Analysis& analysis, Findings& findings) {
  for (Finding& finding : findings) {
    if (finding.code != &codes::kTmaAlignment || finding.severity != Severity::Warning) continue;
    const auto refuses_it = [&](const verifier::Requirement& requirement) {
      return requirement.tensor == nullptr &&
             !analysis.symbolic().satisfies(finding.scenario, requirement);
    };
    const auto is_its_rule = [&](const verifier::UnprovedObligation& unproved) {
      return unproved.obligation.code == finding.code &&
             unproved.obligation.location == finding.location;
    };
    if (std::ranges::any_of(analysis.requirements(), refuses_it) &&
        std::ranges::none_of(analysis.unproved_obligations(), is_its_rule)) {
      finding.severity = Severity::Note;
      finding.message += ", so generated code refuses this shape";
    }
  }
}

}  // namespace croq::verdict
