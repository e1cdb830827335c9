// Transfers by `dma` and `tma`, and their futures.
#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

using enum Property;
using enum ir::Type;

constexpr int kTmaBytes = 16;

/// Gives the part a dimension `$L` of at most `most` elements that the engine can move.
void choose_length(Builder& k, ir::Type type, bool tma, int most) {
  const int multiple = k.set("MULTIPLE", tma ? kTmaBytes / ir::byte_size(type) : 1);
  k.own_dimension(multiple, most);
  if (tma) k.write("@assert assert($L % $MULTIPLE == 0, \"TMA needs rows of 16 bytes\");");
}

/// Sets `$COPY`, and the `$HIGH` by `$WIDE` tile that it makes of a `$R` by `$C` one.
void choose_dma(Builder& k, ir::Type type) {
  switch (k.between(0, 3)) {
    case 0:
      k.set("COPY", "dma.transp<1, 0>");
      k.set("HIGH", "$C");
      k.set("WIDE", "$R");
      return;
    case 1:
      k.set("TOP", k.between(0, 2));
      k.set("LEFT", k.between(0, 3));
      k.set("FILL", ir::is_float(type) ? "1.5f" : "7");
      k.set("COPY", "dma.pad<{$TOP, $LEFT}, {1, 2}, {0, 0}, $FILL>");
      k.set("HIGH", "($R + $TOP + 1)");
      k.set("WIDE", "($C + $LEFT + 2)");
      return;
    default: k.set("COPY", "dma.copy");
  }
}

/// A tile that may overhang its tensor both ways goes to shared memory, and is read there.
void staged_load(Builder& k) {
  const ir::Type type = k.set("E", k.pick({F32, F32, F16, BF16, S32, U8, S16}));
  const bool tma = k.one_in(3);
  choose_length(k, type, tma, 256);
  k.set("HIGH", k.set("R", k.pick({3, 4, 8})));
  k.set("WIDE", k.set("C", tma ? k.pick({16, 32, 64}) : k.pick({4, 7, 16, 33})));
  k.set("COPY", k.layout.legacy ? "tma.copy" : k.pick({"tma.copy", "tma.load"}));
  if (!tma) choose_dma(k, type);
  k.input("$E [$ROWS, $L] src$ID");
  k.write("@shared shared $E [$HIGH, $WIDE] tile$ID;");
  k.set("MOVE", "src$ID.subspan($R, $C).at(b / $R, 0) => tile$ID;");
  k.set("READ", "v = v * 0.5f + __to<f32>(tile$ID.at($T % $HIGH, $T * 3 % $WIDE));");
  if (k.one_in(2)) {
    const bool skipped = starts_unwritten(k) && k.plants({"load skipped", {Uninit}});
    k.write(skipped ? "if (!$RARE) { $COPY $MOVE }\n$MEET\n$READ" : "$COPY $MOVE\n$READ");
  } else {
    k.write("load$ID = $COPY.async $MOVE");
    if (k.plants({"read before the wait", {Race}})) k.write("if $RARE { $READ }");
    k.write(k.leaves_in_flight(
                {"copy never waited for", {Barrier, Race}, Fault::Sign::FindingOrRefusal})
                ? "if (!$RARE) {\nwait load$ID;\n$MEET\n$READ\n}"
                : "wait load$ID;\n$READ");
  }
  if (k.plants({"shared side overhangs", {Bounds}})) {
    k.write(R"(
      $MEET
      shift$ID = $RARE ? 1 : 0;
      dma.copy src$ID.view($HIGH, 1).from(0, 0) => tile$ID.view($HIGH, 1).from(shift$ID, 0);
      $MEET)");
  }
  if (k.plants({"copy onto itself", {Race}, Fault::Sign::FindingOrRefusal})) {
    k.write(R"(
      $MEET
      if $RARE {
        dma.copy tile$ID.view($HIGH, $WIDE - 1).from(0, 0) => tile$ID.view($HIGH, $WIDE - 1).from(0, 1);
      }
      $MEET)");
  }
  protect_reuse(k);
}

/// The participants' values leave through shared memory, clipped to a row of an output.
void staged_store(Builder& k) {
  const ir::Type type = k.set("E", k.pick({F32, F16, BF16}));
  // A TMA store is complete only when the launch ends, so it cannot be made twice.
  const bool tma = k.one_in(2) && !k.place.repeated;
  choose_length(k, type, tma, k.place.size);
  k.set("COPY", tma ? "tma.copy" : "dma.copy");
  k.write(R"(
    @parameter global $E [$ROWS, $L] sink$ID
    @shared shared $E [1, $SIZE] line$ID;
    line$ID.at(0, $T) = __to<$E>(v);)");
  const bool collides = !k.place.persistent && k.plants({"tiles collide", {Race}});
  k.set("ROW", collides ? "$RARE ? 0 : b" : "b");
  k.write("row$ID = $ROW;\n$COPY line$ID => sink$ID.subspan(1, $SIZE).at(row$ID, 0);");
  if (tma && k.plants({"TMA store read back", {Race}}))
    k.write("$MEET\nif $RARE { v += __to<f32>(sink$ID.at(b, 0)); }");
  protect_reuse(k);
}

void private_copy(Builder& k) {
  k.set("C", k.between(2, 4));
  k.input("f32 [$ROWS, $WIDTH * $C - 1] src$ID");
  k.write("mine$ID = dma.copy src$ID.subspan(1, $C).at(b, t) => local;");
  k.set("LAST", k.plants({"local overrun", {Bounds}}) ? "($RARE ? $C : $C - 1)" : "$C - 1");
  k.write("v += mine$ID.data.at(0, $LAST);");
}

/// Three copies are in flight at once, and their futures change places.
void chained_copies(Builder& k) {
  k.write(R"(
    @shared shared f32 [1, $WIDTH] relay$ID;
    first$ID = dma.copy.async z.subspan(1, $WIDTH).at(0, 0) => shared;
    second$ID = dma.copy.async z.subspan(1, $WIDTH).at($STEPS / 2, 0) => shared;
    third$ID = dma.copy.async z.subspan(1, $WIDTH).at($STEPS - 1, 0) => shared;
    rotate(first$ID, second$ID, third$ID);
    wait first$ID;)");
  // On a second visit the copy writes the bits that are there already, which is harmless.
  if (!k.place.repeated && k.plants({"waited for the wrong future", {Race}}))
    k.write("if $RARE { v += second$ID.data.at(0, $WIDTH - 1 - t); }");
  k.write(R"(
    wait second$ID, third$ID;
    dma.copy select(b % 2, first$ID.data, third$ID.data) => relay$ID;
    v += relay$ID.at(0, $WIDTH - 1 - t) - second$ID.data.at(0, t);)");
  protect_reuse(k);
}

/// A tile is turned on its way out, and clipped.
void transposed_store(Builder& k) {
  choose_length(k, F32, false, 8);
  k.write(R"(
    @parameter global f32 [$ROWS, $SIZE / 8, $L] sink$ID
    @shared shared f32 [1, 8, $SIZE / 8] square$ID;
    square$ID.at(0, $T % 8, $T / 8) = v;
    dma.transp<0, 2, 1> square$ID => sink$ID.subspan(1, $SIZE / 8, 8).at(b, 0, 0);)");
  protect_reuse(k);
}

/// The next row of `z` is fetched while this one is read.
void prefetch(Builder& k) {
  k.set("MORE", k.leaves_in_flight(
                    {"last prefetch left in flight", {Barrier}, Fault::Sign::FindingOrRefusal})
                    ? "i + 1 < $STEPS || $RARE"
                    : "i + 1 < $STEPS");
  k.write(R"(
    now$ID = dma.copy.async z.subspan(1, $WIDTH).at(0, 0) => shared;
    next$ID = dma.any;
    foreach i in [$STEPS] {
      wait now$ID;
      $MEET
      if ($MORE) {
        next$ID = dma.copy.async z.subspan(1, $WIDTH).at(__min(i + 1, $STEPS - 1), 0) => shared;
      }
      v = v * 0.5f + now$ID.data.at(0, $WIDTH - 1 - t);)");
  if (k.plants({"prefetched tile read early", {Race}}))
    k.write("if ($RARE && i + 1 < $STEPS) { v += next$ID.data.at(0, $WIDTH - 1 - t); }");
  k.write("swap(now$ID, next$ID);\n}");
  protect_reuse(k);
}

}  // namespace

Parts copy_parts() {
  return {{"staged load", can_copy, staged_load, 6},
          {"staged store", can_copy, staged_store, 3},
          {"private copy", anywhere, private_copy, 1},
          {"chained copies", whole_block, chained_copies},
          {"transposed store", can_copy, transposed_store, 1},
          {"prefetch", whole_block, prefetch}};
}

}  // namespace croq::pipeline
