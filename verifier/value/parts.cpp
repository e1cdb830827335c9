#include "verifier/value/parts.h"

#include <algorithm>

namespace croq::verifier {
namespace {

constexpr size_t kShortestRun = 3;

using Offsets = std::vector<Wide>;

/// Parts whose values differ only in their constants.
struct Family {
  Part base;
  std::vector<Offsets> members;
};

Offsets difference(const Offsets& a, const Offsets& b) {
  Offsets result(a.size());
  std::ranges::transform(a, b, result.begin(), std::minus());
  return result;
}

void add_runs(Family family, std::vector<Part>& runs) {
  std::vector<Offsets>& members = family.members;
  std::ranges::sort(members);
  for (size_t first = 0; first < members.size();) {
    size_t end = first + 1;
    Part run = family.base;
    if (end < members.size() && members[end] != members[first]) {
      run.steps = difference(members[end], members[first]);
      while (end < members.size() && difference(members[end], members[end - 1]) == run.steps) ++end;
    }
    if (end - first < kShortestRun) {
      end = first + 1;
      run.steps.clear();
    }
    run.count = end - first;
    for (size_t nth = 0; nth < run.values.size(); ++nth)
      run.values[nth] = run.values[nth] + members[first][nth];
    runs.push_back(std::move(run));
    first = end;
  }
}

}  // namespace

std::vector<Part> rolled_up(const std::vector<Part>& parts) {
  std::vector<Family> families;
  for (Part base : parts) {
    Offsets offsets;
    for (Term& value : base.values) {
      offsets.push_back(value.is(Kind::Linear) ? value->constant : 0);
      value = value - offsets.back();
    }
    const auto known = std::ranges::find(families, base, &Family::base);
    (known != families.end() ? *known : families.emplace_back(std::move(base)))
        .members.push_back(std::move(offsets));
  }
  std::vector<Part> runs;
  for (Family& family : families) add_runs(std::move(family), runs);
  return runs;
}

}  // namespace croq::verifier
