// Every spelling of a view, read an element at a time.
#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

using enum Property;

/// Declares `$SHIFT`, which is 0 unless the fault is planted and `$RARE` holds.
void shift_if_planted(Builder& k, std::string fault) {
  k.set("SHIFT", "0");
  if (!k.plants({std::move(fault), {Bounds}})) return;
  k.write("shift$ID = $RARE ? 1 : 0;");
  k.set("SHIFT", "shift$ID");
}

void reshape(Builder& k) {
  const int size = k.set("A", k.between(2, 4)) * k.set("B", k.pick({3, 4, 8}));
  k.set("LENGTH", size + k.between(1, size - 1));
  k.input("f32 [$ROWS, $LENGTH] src$ID");
  // The next row is there, so only the limits of the parent show the fault.
  shift_if_planted(k, "reshape leaves its parent");
  k.write(R"(
    box$ID = src$ID.subspan(1, $A * $B).at(b / 2, $SHIFT).span_as($A, $B);
    v += box$ID.at($A - 1 - $T % $A, $B - 1 - $T % $B);)");
}

void strides(Builder& k) {
  k.set("STEP", k.between(1, 3));
  k.input("f32 [$ROWS, 32] src$ID");
  shift_if_planted(k, "strides leave their parent");
  k.write(R"(
    row$ID = src$ID.subspan(1, 32).at(b / 2, 0).span_as(4, 8);
    picks$ID = row$ID.view(4, 3 : 8, $STEP).from($SHIFT, 0);
    v += picks$ID.at(3 - $T % 4, $T % 3);)");
}

void windows(Builder& k) {
  k.set("SPAN", k.between(2, 5));
  k.set("STEP", k.between(1, 4));
  k.input("f32 [$ROWS, 3 * $STEP + $SPAN] src$ID");
  shift_if_planted(k, "window past the end");
  k.write(
      k.pick({"w$ID = src$ID.subspan(1, $SPAN).step(1, $STEP).at(b, 3 - $T % 4 + $SHIFT).sqz();",
              "w$ID = src$ID.view(1, $SPAN).from(b, (3 - $T % 4) * $STEP + $SHIFT).sqz();"}));
  k.write("v += w$ID.at($SPAN - 1 - $T % $SPAN);");
}

/// Shapes and tuples give the extents of what is left after the whole tiles.
void remainder(Builder& k) {
  const int tile = k.set("TILE", k.between(3, 8));
  k.set("REST", k.between(2, tile - 1));
  k.input("f32 [3, 2 * $TILE + $REST] src$ID");
  shift_if_planted(k, "past the remainder");
  k.write(R"(
    tile$ID : [2, $TILE];
    rest$ID = src$ID.modspan(tile$ID(0), tile$ID(1));
    v += rest$ID.at(0, rest$ID.span(1) - 1 - $T % 2 + $SHIFT) + __to<f32>(|tile$ID|);)");
}

void chunks(Builder& k) {
  const int count = k.set("COUNT", k.pick({2, 3, 4, 8}));
  const std::string length = k.own_dimension(count, 4096);
  k.input("f32 [$L] src$ID");
  const bool reshapes = k.one_in(2);
  const int from = k.set("FROM0", k.pick({1, 30, 300}) * count);
  const bool ragged =
      k.plants({reshapes ? "reshape does not divide" : "chunks do not divide", {Divisibility}},
               with_dimension(length, from + 1));
  k.write(ragged ? "@assert assert($L % $COUNT == 0 || $L > $FROM0, \"whole chunks\");"
                 : "@assert assert($L % $COUNT == 0, \"whole chunks\");");
  k.write(reshapes ? "v += src$ID.span_as($L / $COUNT, $COUNT).at(0, $T % $COUNT);"
                   : "foreach c in [$COUNT] { v = v * 0.5f + src$ID.chunkat(c).at(0); }");
}

}  // namespace

Parts view_parts() {
  return {{"reshape", anywhere, reshape},
          {"strided view", anywhere, strides},
          {"windows", anywhere, windows, 1},
          {"remainder", anywhere, remainder, 1},
          {"chunks", anywhere, chunks}};
}

}  // namespace croq::pipeline
