#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/kernel.h"

/// Much of a statement's meaning is decided by later text: an accumulator takes its shape from the
/// MMA that uses it, a block its size from the innermost level, a load its event from the trigger
/// that follows. So a kernel is lowered in rounds. Each round reads the facts that earlier ones
/// learned, and the first round to learn nothing new is the result; the others are thrown away
/// with their findings.
namespace croq::frontend {

/// The address of a piece of the syntax tree, which is the same in every round.
using Node = const void*;

class NameRecorder;

struct LaunchFacts {
  /// The block's size, or 0 if it is not a literal.
  int threads = 0;
  ir::Scope unit = ir::Scope::Thread;
  /// Who runs its MMAs, if it has any.
  std::optional<ir::Scope> mma_owner;

  bool operator==(const LaunchFacts&) const = default;
};

struct AccumulatorFacts {
  int64_t rows = 0;
  int64_t columns = 0;
  ir::Type type = ir::Type::F32;
};

/// The widest units of threads that agree on a transfer's operands, and on whether it is reached.
struct Agreement {
  ir::Scope operands = ir::Scope::Block;
  ir::Scope control = ir::Scope::Block;

  bool operator==(const Agreement&) const = default;
};

/// A `chunkat`, and one of its dimensions.
using ChunkKey = std::pair<Node, size_t>;

/// The size that an operation needs a chunk to have, and the code for shapes that give another.
struct RegularChunk {
  int64_t extent = 0;
  const Code* code = nullptr;
};

struct Facts {
  /// Mutable scalars that are assigned after their declaration; the others become constants.
  std::set<Node> reassigned;
  std::map<Node, LaunchFacts> launches;
  std::map<Node, AccumulatorFacts> accumulators;
  std::map<Node, ir::Scope> fragment_owners;
  /// Each `mma.load` that only names memory which its MMA reads.
  std::set<Node> named_operands;
  std::map<ChunkKey, RegularChunk> regular_chunks;
  /// Futures that are swapped, rotated or selected together, in order of discovery.
  std::vector<std::vector<Node>> future_groups;
  /// Futures whose group is copied into declared buffers rather than `=> shared`.
  std::set<Node> aimed_futures;
  /// Loads that a `trigger ... after` names.
  std::set<Node> bound_loads;
  std::map<Node, Agreement> agreements;
  /// Where a warpgroup's MMA takes a loaded B operand, which only the legacy dialect allows.
  std::optional<Location> loaded_b_operand;

  /// Hears what each name meant in this round. Null unless a symbol index is wanted.
  NameRecorder* names = nullptr;
  /// Whether to lower the body of a statement whose header fails. Only a kernel that has a syntax
  /// error, or whose IR is not wanted, can afford what that leaves behind.
  bool salvages = false;
  /// Tells a header that failed from a body that did.
  size_t blocks_entered = 0;

  bool changed = false;

  void learn(std::set<Node>& set, Node node) { changed = set.insert(node).second || changed; }

  /// Keeps the first value learned for a node.
  template <typename Key, typename T>
  void learn(std::map<Key, T>& map, const std::type_identity_t<Key>& key, const T& value) {
    changed = map.emplace(key, value).second || changed;
  }

  template <typename T>
  void revise(std::map<Node, T>& map, Node node, const T& value) {
    T& entry = map[node];
    changed = changed || entry != value;
    entry = value;
  }
};

template <typename T>
T known_or(const std::map<Node, T>& map, Node node, const T& fallback) {
  const auto found = map.find(node);
  return found == map.end() ? fallback : found->second;
}

}  // namespace croq::frontend
