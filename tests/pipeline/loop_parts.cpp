// Loops, and the local buffers that they fill.
#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

using enum Property;

Fault endless(std::string name) { return {std::move(name), {Deadlock}, Fault::Sign::EndlessRun}; }

void walk_with_jumps(Builder& k) {
  k.set("COUNTER", k.pick({"s32", "s32", "u32", "s64", "u16"}));
  k.set("STRIDE", k.between(1, 3));
  k.write("mutable $COUNTER i$ID = 0;\nwhile (i$ID < $STEPS) {");
  if (k.plants(endless("continue skips the step"))) k.write("if $RARE { continue; }");
  k.set("ROW", k.plants({"reads one step ahead", {Bounds}}) ? "i$ID + ($RARE ? $STEPS - i$ID : 0)"
                                                            : "i$ID");
  k.write("e$ID = z.at($ROW, t);");
  if (k.one_in(2)) k.write("if (e$ID > 1.0f) {\ni$ID += 1;\ncontinue;\n}");
  k.write("v = v * 0.5f + e$ID;");
  if (k.one_in(2)) k.write("if (e$ID < -1.5f) { break; }");
  k.write("i$ID += $STRIDE;\n}");
}

void counting(Builder& k) {
  k.write("@parameter s64 last$ID");
  k.set("COUNTER", "s64");
  k.set("STRIDE", 1);
  k.set("WHILE", k.pick({"i$ID < $STEPS", "i$ID != $STEPS", "i$ID <= last$ID && i$ID < 9"}));
  if (k.plants(endless("counts past the largest s64"),
               with_scalar(k.named("last"), "9223372036854775807")))
    k.set("WHILE", "i$ID <= last$ID");
  if (k.plants(endless("steps over its end"))) {
    k.set("WHILE", "i$ID != 2 * $STEPS + ($RARE ? 1 : 0)");
    k.set("STRIDE", 2);
  }
  if (k.layout.free_steps && k.plants(endless("counter too narrow"), with_dimension("K", 256))) {
    k.set("WHILE", "i$ID < K");
    k.set("COUNTER", "u8");
  }
  k.write(R"(
    mutable $COUNTER i$ID = 0;
    while ($WHILE) {
      v = v * 0.5f + 1.0f;
      i$ID += $STRIDE;
    })");
}

/// The ends of the interval become neighbours, but never equal.
void bisection(Builder& k) {
  k.set("WHILE", "low$ID < middle$ID && middle$ID < high$ID");
  if (k.plants(endless("bisects until the ends are equal")))
    k.set("WHILE", "$RARE ? low$ID != high$ID : $WHILE");
  k.write(R"(
    mutable f32 low$ID = 0.0f;
    mutable f32 high$ID = 1.0f;
    mutable f32 middle$ID = 0.5f;
    while ($WHILE) {
      if (middle$ID * middle$ID > 0.3f) { high$ID = middle$ID; } else { low$ID = middle$ID; }
      middle$ID = (low$ID + high$ID) * 0.5f;
    }
    v += low$ID;)");
}

void ranged_loop(Builder& k) {
  const bool one_more = k.plants({"loop runs one too far", {Bounds}});
  k.set("EXTRA", one_more ? "($RARE ? 1 : 0)" : "0");
  k.write("steps$ID = $STEPS + $EXTRA;");
  k.write(
      k.pick({"foreach i in [steps$ID] { v = v * 0.5f + z.at(i, t); }",
              "with i in [steps$ID] { foreach i(1:) { v = v * 0.5f + z.at(i, t); } }",
              "foreach {i, j} in [steps$ID, 2] { v = v * 0.5f + z.at(i, (t + j) % $WIDTH); }"}));
}

void local_buffer(Builder& k) {
  k.set("CAP", k.between(2, 9));
  k.write("local f32 [$CAP] own$ID;");
  const bool short_fill = starts_unwritten(k) && k.plants({"local not filled", {Uninit}});
  k.set("FILLS", short_fill ? "if (i > 0 || !$RARE)" : "");
  k.write("foreach i in [$CAP] { $FILLS own$ID.at(i) = v + __to<f32>(i); }");
  k.write("v = own$ID.at($T % $CAP);");
  if (starts_unwritten(k) && k.plants({"unwritten value chosen", {Uninit}}))
    k.write(
        "local f32 [1] spare$ID;\nfloat unset$ID = spare$ID.at(0);\nv += $RARE ? unset$ID : 0.0f;");
}

/// Keeps the steps whose flags are set, as many as there is room for.
void compaction(Builder& k) {
  const int room = k.set("CAP", k.pick({8, 16, 64}));
  k.input("s32 [$STEPS] flags$ID");
  const bool unguarded = k.layout.free_steps &&
                         k.plants({"compaction overruns", {Bounds}},
                                  with_dimension("K", room + 1) + with_all(k.named("flags"), 1));
  k.set("FULL", unguarded
                    ? ""
                    : k.pick({"if (n$ID == $CAP) { break; }", "if (n$ID >= $CAP) { continue; }"}));
  k.write(R"(
    local s32 [$CAP] kept$ID {0};
    s32 n$ID = 0;
    foreach j in [$STEPS] {
      if (flags$ID.at(j) == 0) { continue; }
      $FULL
      kept$ID.at(n$ID) = j;
      n$ID += 1;
    }
    v += __to<f32>(kept$ID.at($T % $CAP) % 16);)");
}

}  // namespace

Parts loop_parts() {
  return {
      {"while with jumps", anywhere, walk_with_jumps}, {"counting", anywhere, counting},
      {"bisection", anywhere, bisection, 1},           {"ranged loop", anywhere, ranged_loop, 1},
      {"local buffer", anywhere, local_buffer},        {"compaction", anywhere, compaction, 1}};
}

}  // namespace croq::pipeline
