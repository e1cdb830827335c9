#pragma once

#include <string>
#include <vector>

#include "tests/pipeline/builder.h"

namespace croq::pipeline {

/// A piece of a thread's work. It may read `b`, its row, and `t`, its thread in the block, and it
/// folds whatever it computes into `v`, which reaches the caller. Every name that it declares ends
/// in `$ID`. It is right in any place that `fits`, and gives the same values under every schedule.
/// Under `Participants::None` the first and last participants are present, and every
/// fourth.
struct Part {
  std::string name;
  bool (*fits)(const Builder&);
  void (*write)(Builder&);
  /// How often it is picked, beside the others that fit.
  int weight = 2;
};
using Parts = std::vector<Part>;

// The families.
Parts scalar_parts();
Parts loop_parts();
Parts view_parts();
Parts size_parts();
Parts sharing_parts();
Parts collective_parts();
Parts reuse_parts();
Parts copy_parts();
Parts event_parts();
Parts fragment_parts();
Parts nesting_parts();
Parts pasted_parts();
/// Only for `Family::Calls`.
Parts call_parts();

/// Writes this many parts, chosen among those that fit the builder's place.
void write_parts(Builder& k, int count);

inline bool anywhere(const Builder&) { return true; }
inline bool can_meet(const Builder& k) { return k.place.participants != Place::Participants::None; }
/// Tile operations order themselves only where the frontend can see who takes part.
inline bool can_copy(const Builder& k) { return k.place.participants >= Place::Participants::Role; }
inline bool whole_block(const Builder& k) {
  return k.place.participants == Place::Participants::Block;
}
inline bool has_two_roles(const Builder& k) { return whole_block(k) && k.layout.width > 32; }

/// Keeps the next pass from writing the part's shared buffers while this one reads them.
void protect_reuse(Builder& k);

/// Whether a buffer that is left unwritten stays so: a persistent block keeps those of earlier
/// rows.
inline bool starts_unwritten(const Builder& k) { return !k.place.persistent; }

/// Sets `$RARE` and `k.rare`.
void choose_trigger(Builder& k);

/// Starts the description of a launch's threads, in `k.place`.
void enter_launch(Builder& k);
/// Opens the levels below the block, and names the thread `t`.
void open_threads(Builder& k);
/// Declares `v`, from `$FROM`.
void start_value(Builder& k);

/// Writes a launch that reads `$FROM` and writes all of `$TO`, both `[$ROWS, $WIDTH]`. `$LAUNCH` is
/// its keyword. `owns_result` says that `$TO` starts uninitialised.
void write_launch(Builder& k, int parts, bool owns_result);
/// The same, for `Family::OrderedBlocks`.
void write_ordered_launch(Builder& k, int parts);

/// A whole kernel of `Family::Values`.
void write_value_kernel(Builder& k, uint64_t seed);

}  // namespace croq::pipeline
