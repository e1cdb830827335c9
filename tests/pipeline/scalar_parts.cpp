// Arithmetic of every width, and indices and divisors that come of it.
#include <fmt/core.h>

#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

using enum Property;
using enum ir::Type;

ir::Type integer_type(Builder& k) { return k.pick({S8, U8, S16, U16, S32, U32, S64, U64}); }

/// It may wrap, but has a value for all operands.
std::string expression(Builder& k, int depth) {
  if (depth == 0) return k.pick({"p$ID.at(b, t)", "q$ID.at(b, t)", "p$ID.at(b, t)", "t", "b"});
  const std::string left = expression(k, depth - 1);
  const std::string right = k.one_in(4) ? k.pick({"3", "255", "65537", "2147483647"})
                                        : expression(k, k.between(0, depth - 1));
  const std::string_view type = ir::name_of(integer_type(k));
  switch (k.between(0, 7)) {
    case 0: return fmt::format("__to<{}>({})", type, left);
    case 1: return fmt::format("({} {} {})", left, k.pick({"<<", ">>"}), depth * 3);
    case 2: return fmt::format("({} {} (({} & 7) + 1))", left, k.pick({"/", "%"}), right);
    case 3: return fmt::format("({0} {2} {1} ? {0} : {1})", left, right, k.pick({"<", ">=", "=="}));
    case 4:
      return fmt::format("{0}(__to<{1}>({2}), __to<{1}>({3}))", k.pick({"__min", "__max"}), type,
                         left, right);
    default: return fmt::format("({} {} {})", left, k.pick({"+", "-", "*", "&", "|", "^"}), right);
  }
}

void integers(Builder& k) {
  k.set("P", integer_type(k));
  k.set("Q", integer_type(k));
  k.input("$P [$ROWS, $WIDTH] p$ID");
  k.input("$Q [$ROWS, $WIDTH] q$ID");
  k.set("VALUE", expression(k, k.between(1, 3)));
  k.write(R"(
    r$ID = $VALUE;
    v = v * 0.5f + __to<f32>(r$ID % 61) + (r$ID < 0 ? 0.25f : 0.0f);)");
}

void floats(Builder& k) {
  k.set("F", k.pick({F16, BF16, F32, F64}));
  k.input("$F [$ROWS, $WIDTH] p$ID");
  k.write(k.pick({"v = __to<f32>(__to<$F>(v) * p$ID.at(b, t) + p$ID.at(b, 0));",
                  "v = __fmaf(v, 0.5f, __max(__to<f32>(p$ID.at(b, t)), 0.0f));",
                  "v = v > p$ID.at(b, t) ? v * 0.5f : __to<f32>(p$ID.at(b, t) - p$ID.at(0, t));"}));
}

/// Types that are only stored: a byte or less of float, and `bool`.
void small_types(Builder& k) {
  k.set("F", k.pick({F8E4M3, F8E5M2}));
  k.input("$F [$ROWS, $WIDTH] p$ID");
  k.input("bool [$ROWS, $WIDTH] q$ID");
  k.write("if (q$ID.at(b, t)) { v += __to<f32>(p$ID.at(b, t)); }");
}

void division(Builder& k) {
  k.set("P", k.pick({U8, S16, U16, S32, S64}));
  k.input("$P [$ROWS, $WIDTH] p$ID");
  k.set("BY", k.pick({"$T + 1", "(p$ID.at(b, t) & 63) + 1", "__to<u8>($STEPS) + 1",
                      "__to<s64>(b + 1) * 16777216", "p$ID.at(b, t) == 0 ? 1 : p$ID.at(b, t)"}));
  if (k.plants({"divisor is zero", {Bounds}})) k.set("BY", "$T + ($RARE ? 0 : 1)");
  if (k.plants({"divisor from data", {Bounds}}, with_all(k.named("p"), 77)))
    k.set("BY", "p$ID.at(b, t) - 77");
  if (k.layout.free_steps && k.plants({"divisor narrowed", {Bounds}}, with_dimension("K", 256)))
    k.set("BY", "__to<u8>(K)");
  if (k.layout.free_rows && k.plants({"divisor wraps", {Bounds}}, with_dimension("N", 256)))
    k.set("BY", "(b + 1) * 16777216");
  k.write(fmt::format("v += __to<f32>(100 {} ($BY));", k.pick({"/", "%"})));
}

void lookup(Builder& k) {
  const int size = k.set("ENTRIES", k.pick({16, 50, 64, 100}));
  const ir::Type type = k.set("P", integer_type(k));
  const bool is_signed = ir::lowest(type) < 0;
  const std::string ids = k.named("ids");
  k.input("$P [$ROWS, $WIDTH] ids$ID");
  k.input("f32 [$ENTRIES] table$ID");
  k.set("I", "i$ID");
  k.write("$I = ids$ID.at(b, t);");
  std::string use =
      k.pick({"if ($I >= 0 && $I < $ENTRIES) { v += table$ID.at($I); }",
              "v += table$ID.at(__min(__max(__to<s32>($I), 0), $ENTRIES - 1));",
              "v += table$ID.at(__to<u32>($I) % $ENTRIES);", "v += table$ID.at($I & 15);",
              "if (__to<u8>($I) < $ENTRIES) { v += table$ID.at(__to<u8>($I)); }"});
  if (k.plants({"guard includes the end", {Bounds}}, with_all(ids, size)))
    use = "if ($I >= 0 && $I <= $ENTRIES) { v += table$ID.at($I); }";
  if (is_signed && k.plants({"negative remainder", {Bounds}}, with_all(ids, -5)))
    use = "v += table$ID.at($I % $ENTRIES);";
  if (ir::byte_size(type) > 1 && k.plants({"guard narrowed", {Bounds}}, with_all(ids, 257)))
    use = "if (__to<u8>($I) < $ENTRIES) { v += table$ID.at($I); }";
  if (ir::byte_size(type) == 8 &&
      k.plants({"guard cut to 32 bits", {Bounds}}, with_all(ids, (int64_t{1} << 32) + 1)))
    use = "if (__to<u32>($I) < $ENTRIES) { v += table$ID.at($I); }";
  if (k.plants({"index off by one", {Bounds}}))
    use = "v += table$ID.at($ENTRIES - ($RARE ? 0 : 1) - $T % 8);";
  k.write(use);
}

/// An index whose value is in range, but whose terms need more than 31 bits.
void wide_index(Builder& k) {
  k.input("f32 [$ROWS, 8] table$ID");
  k.input("u16 [$ROWS] p$ID");
  k.set("ROW", k.pick({"b", "__to<s64>(b) * 10000000 / 10000000"}));
  k.set("COLUMN", k.pick({"__to<u32>(p$ID.at(b)) * p$ID.at(b) % 7",
                          "__to<s64>(p$ID.at(b)) * p$ID.at(b) % 7"}));
  if (k.layout.free_rows && k.plants({"index overflows", {Bounds}}, with_dimension("N", 220)))
    k.set("ROW", "b * 10000000 / 10000000");
  if (k.plants({"narrow product overflows", {Bounds}}, with_all(k.named("p"), 65535)))
    k.set("COLUMN", "p$ID.at(b) * p$ID.at(b) % 7");
  k.write("v += table$ID.at($ROW, $COLUMN);");
}

/// A product is an index where it is small, and is tested for having wrapped where it is not.
void wrapped_product(Builder& k) {
  k.input("f32 [64] table$ID");
  k.input("u16 [$ROWS, $WIDTH] p$ID");
  k.write(R"(
    s32 square$ID = p$ID.at(b, t) * p$ID.at(b, t);
    if (p$ID.at(b, t) < 8) {
      v += table$ID.at(square$ID);
    } else {
      v += square$ID < 0 ? -1.0f : __to<f32>(square$ID / 4 % 5);
    })");
}

void scalar_index(Builder& k) {
  k.input("f32 [64] table$ID");
  k.write("@parameter u64 at$ID");
  const bool as_signed =
      k.plants({"unsigned guard made signed", {Bounds}}, with_all(k.named("at"), -(1 << 30)));
  k.set("TESTED", as_signed ? "__to<s64>(at$ID)" : "at$ID");
  k.write("if ($TESTED < 64) { v += table$ID.at(at$ID); }");
}

void selection(Builder& k) {
  k.input("f32 [$ROWS, $WIDTH] one$ID");
  k.input("f32 [$ROWS, $WIDTH] other$ID");
  k.input("u16 [$ROWS] p$ID");
  k.set("CHOICE", k.pick({"b % 2", "$STEPS % 2", "p$ID.at(b) & 1"}));
  if (k.plants({"choice out of range", {Bounds}})) k.set("CHOICE", "$RARE ? 2 : b % 2");
  if (k.plants({"choice wraps", {Bounds}}, with_all(k.named("p"), 65535)))
    k.set("CHOICE", "(p$ID.at(b) * p$ID.at(b)) % 2");
  k.write(k.pick({"v += select($CHOICE, one$ID, other$ID).at(b, t);",
                  "v += select($CHOICE, one$ID.at(b, t), other$ID.at(b, t));"}));
}

void assertion(Builder& k) {
  k.set("BOUND", k.plants({"assert fails", {Bounds}}) ? "($RARE ? $SIZE - 1 : $SIZE)" : "$SIZE");
  k.write("assert($T < $BOUND && b < $ROWS, \"out of place\");");
}

}  // namespace

Parts scalar_parts() {
  return {{"integers", anywhere, integers, 3},
          {"floats", anywhere, floats, 1},
          {"division", anywhere, division},
          {"lookup", anywhere, lookup, 3},
          {"wide index", anywhere, wide_index},
          {"wrapped product", anywhere, wrapped_product, 1},
          {"scalar index", anywhere, scalar_index, 1},
          {"small types", anywhere, small_types, 1},
          {"select", anywhere, selection},
          {"assert", anywhere, assertion, 1}};
}

}  // namespace croq::pipeline
