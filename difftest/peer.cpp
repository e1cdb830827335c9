#include "difftest/peer.h"

#include <fmt/core.h>

#include <algorithm>

#include "difftest/compare.h"
#include "interp/tensor.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

/// The elements that still hold the marker. An integer or a narrow float may have its bits by
/// chance, so it counts only as part of a run.
std::vector<bool> unwritten_in(ir::Type type, std::string_view elements) {
  const int size = ir::byte_size(type);
  const int64_t least = size >= 4 && ir::is_float(type) ? 1 : 8 / size;
  std::vector<bool> unwritten(elements.size() / size);
  for (int64_t index = 0, run = 0; index < std::ssize(unwritten); ++index) {
    run = is_poison(type, elements, index) ? run + 1 : 0;
    if (run >= least) std::fill_n(unwritten.begin() + (index + 1 - least), least, true);
  }
  return unwritten;
}

}  // namespace

std::optional<std::string> compare_with_peer(const Peer& peer, const Output& output,
                                             std::string expected, std::string_view actual) {
  if (expected == actual && !peer.are_filled) return std::nullopt;
  const ir::Type type = output.type;
  const int size = ir::byte_size(type);
  const std::vector<bool> own = unwritten_in(type, actual);
  const std::vector<bool> other = unwritten_in(type, expected);
  const int64_t count = std::ssize(own);
  std::vector<int64_t> skipped;
  for (int64_t index = 0; index < count; ++index) {
    if (own[index] && (peer.are_filled || !is_poison(type, expected, index)))
      skipped.push_back(index);
    if (other[index] && peer.are_filled)
      expected.replace(index * size, size, actual.substr(index * size, size));
  }
  if (!skipped.empty()) {
    return fmt::format("never writes {} of the {} elements of `{}`, at {}, which {}",
                       skipped.size(), count, output.name, describe_cluster(output.shape, skipped),
                       peer.are_filled ? "the contract specifies" : peer.name + " writes");
  }
  const std::vector<int64_t> wrong = compare_elements(type, expected, actual, peer.rule).elements;
  const auto written = static_cast<double>(std::count(other.begin(), other.end(), false));
  if (static_cast<double>(wrong.size()) <= peer.outliers * written ||
      (peer.rule.unordered && is_permutation(type, expected, actual)))
    return std::nullopt;
  return fmt::format(
      "differs from {} in {} of the {} elements of `{}`, at {}; {}[{}] is {}, not {}", peer.name,
      wrong.size(), count, output.name, describe_cluster(output.shape, wrong), output.name,
      joined(interp::index_of(wrong[0], output.shape)), describe_element(type, actual, wrong[0]),
      describe_element(type, expected, wrong[0]));
}

}  // namespace croq::difftest
