// Parts that hold other parts: branches, loops and roles.
#include <fmt/core.h>

#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

constexpr int kMaxDepth = 2;

bool can_nest(const Builder& k) { return k.place.depth < kMaxDepth; }

/// Fills and closes the brace that was just opened.
void write_inside(Builder& k, Place inner) {
  ++inner.depth;
  const Place outer = std::exchange(k.place, inner);
  write_parts(k, k.pick({1, 1, 2}));
  k.close();
  k.place = outer;
}

void uniform_branch(Builder& k) {
  k.mode();
  k.write(k.pick({"if ($MODE > 0) {", "if ($MODE == 2 || $MODE < 0) {",
                  "if ($MODE < 1) {\nv = -v;\n} else {"}));
  write_inside(k, k.place);
}

void data_branch(Builder& k) {
  k.input("s32 [$ROWS] gate$ID");
  k.base = k.base + with_all(k.named("gate"), 1);
  k.write(k.pick({"if (gate$ID.at(b) != 0) {", "if (gate$ID.at(b) > 0) {"}));
  Place inner = k.place;
  inner.participants = std::min(inner.participants, Place::Participants::ByData);
  write_inside(k, inner);
}

void divergent_branch(Builder& k) {
  k.write(k.pick({"if ($T % 4 != 1) {", "if ($T % 4 == 0 || $T > 20) {"}));
  Place inner = k.place;
  inner.participants = Place::Participants::None;
  write_inside(k, inner);
}

void repetition(Builder& k) {
  k.write(k.pick({"foreach again$ID in [2] {", "foreach again$ID in [__min($STEPS, 3)] {"}));
  Place inner = k.place;
  inner.repeated = true;
  write_inside(k, inner);
}

/// Two participant sets of whole warps work side by side, each with a named barrier of its own.
void roles(Builder& k) {
  const int width = k.layout.width;
  const int cut = 32 * k.between(1, width / 32 - 1);
  const bool async = k.one_in(2);
  const int first_barrier = k.between(1, 3) * 2;
  for (int side = 0, sides = k.between(1, 2); side < sides; ++side) {
    Place inner = k.place;
    inner.participants = Place::Participants::Role;
    inner.size = k.set("SIZE", side == 0 ? cut : width - cut);
    k.set("T", side == 0 ? "t" : fmt::format("(t - {})", cut));
    k.set("MEET", fmt::format("__bar_sync({}, $SIZE);", first_barrier + side));
    k.write(fmt::format("inthreads{} (t {} {}) {{", async ? ".async" : "",
                        side == 0 ? "<" : ">=", cut));
    write_inside(k, inner);
  }
  k.set("SIZE", width);
  k.set("T", "t");
  k.set("MEET", "sync.barrier : block;");
  if (async) k.write("$MEET");
}

/// Shows that the rare condition by itself is no fault.
void rare_branch(Builder& k) {
  k.write(can_meet(k) && k.one_in(2) ? "if $RARE { $MEET v = -v; }" : "v = $RARE ? v + 1.0f : v;");
}

}  // namespace

Parts nesting_parts() {
  return {{"uniform branch", can_nest, uniform_branch, 3},
          {"data branch", can_nest, data_branch},
          {"divergent branch", can_nest, divergent_branch},
          {"repetition", can_nest, repetition, 3},
          {"roles",
           [](const Builder& k) { return can_nest(k) && whole_block(k) && k.layout.width > 32; },
           roles, 5},
          {"rare branch", anywhere, rare_branch}};
}

}  // namespace croq::pipeline
