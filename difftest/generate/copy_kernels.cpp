// Kernels that move tiles: every engine, edge rule and spelling of a view, and pipelines.

#include <fmt/core.h>

#include "difftest/generate/draft.h"
#include "ir/stmt.h"
#include "ir/target.h"

namespace croq::difftest {
namespace {

using enum ir::Type;

ir::Type element_type(Draft& draft) {
  return draft.set("T", draft.pick({F32, F32, F16, BF16, S32, U8, S16, F64, F8E4M3}));
}

void limit_shape(Draft& draft) {
  draft.line("assert(M <= 4096 && N <= 4096, \"indices must fit 32 bits\");");
}

/// Chooses `$ROWS` and `$COLUMNS`, and returns the bytes of a row.
int choose_tile(Draft& draft, ir::Type type, ir::Engine engine) {
  const int size = ir::byte_size(type);
  if (engine == ir::Engine::Dma) {
    draft.set("ROWS", draft.pick({1, 3, 8, 16, 17, 32}));
    return draft.set("COLUMNS", draft.pick({4, 5, 16, 24, 32, 33, 64})) * size;
  }
  draft.set("UNIT", ir::kTmaAlignment / size);
  draft.line("assert(N % $UNIT == 0, \"TMA needs rows that are multiples of 16 bytes\");");
  draft.set("ROWS", draft.pick({8, 16, 32}));
  return draft.set("COLUMNS", draft.pick({16, 32, 64, 128, 256}) / size) * size;
}

/// Loads a tile of `x` into `tile`, perhaps shifted, swizzled or asynchronously.
void write_load(Draft& draft, bool tma, int row_bytes, bool by_element) {
  draft.set("SHIFT", tma ? 0 : draft.between(0, 3));
  draft.set("SOURCE",
            draft.pick({"x.subspan($ROWS, $COLUMNS).at(bm, bn)",
                        "x.subspan($ROWS, $COLUMNS).at(#bm - 1 - bm, bn)",
                        "x.view($ROWS, $COLUMNS).from(bm * $ROWS + 1, bn * $COLUMNS + $SHIFT)"}));
  draft.set("COPY", tma ? "tma.load" : "dma.copy");
  const bool swizzles =
      tma && !by_element && row_bytes >= 32 && row_bytes <= 128 && draft.one_in(2);
  draft.set("SWIZZLE", swizzles ? fmt::format(".swiz<{}>", row_bytes) : "");
  if (draft.one_in(2)) {
    draft.line("$COPY$SWIZZLE $SOURCE => tile;");
  } else {
    draft.line("load = $COPY.async$SWIZZLE $SOURCE => tile;");
    draft.line("wait load;");
  }
}

/// Threads share the elements of a `$ROWS` by `$COLUMNS` tile, naming each `i`, `j`.
void open_element_loop(Draft& draft) {
  draft.line("foreach step in [cdiv($ROWS * $COLUMNS, $THREADS)] {");
  draft.line("i = (step * $THREADS + t) / $COLUMNS;");
  draft.line("j = (step * $THREADS + t) % $COLUMNS;");
  draft.line("if (i < $ROWS) {");
}

void write_reshape(Draft& draft) {
  draft.set("A", draft.between(2, 4));
  draft.set("B", draft.between(2, 6));
  draft.set("C", draft.pick({3, 4, 8}));
  std::vector<std::string> extents = {"$A", "$B", "$C"};
  const std::vector<int> order =
      draft.pick<std::vector<int>>({{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}});
  draft.set("ORDER", fmt::format("{}, {}, {}", order[0], order[1], order[2]));
  draft.set("TURNED",
            fmt::format("{}, {}, {}", extents[order[0]], extents[order[1]], extents[order[2]]));
  draft.line("__co__ void $NAME(global $T [M, $A * $B * $C] x, global $T [M, $A * $B * $C] y) {");
  draft.line("assert(M <= 4096, \"indices must fit 32 bits\");");
  draft.line("parallel row by M : block {");
  draft.line("shared $T [$TURNED] tile;");
  draft.line("parallel t by $THREADS : thread {");
  draft.line("source = x.subspan(1, $A * $B * $C).at(row, 0).span_as($A, $B, $C);");
  draft.line("dma.transp<$ORDER> source => tile;");
  draft.line("dma.copy tile.span_as(1, $A * $B * $C) => y.subspan(1, $A * $B * $C).at(row, 0);");
}

void write_padding(Draft& draft, ir::Type type) {
  const int rows = draft.set("ROWS", draft.between(1, 9));
  const int columns = draft.set("COLUMNS", draft.pick({4, 7, 16, 32}));
  const int top = draft.set("TOP", draft.between(0, 2));
  const int left = draft.set("LEFT", draft.between(0, 4));
  draft.set("HEIGHT", rows + top + draft.set("BOTTOM", draft.between(0, 2)));
  draft.set("WIDTH", columns + left + draft.set("RIGHT", draft.between(0, 4)));
  draft.set("FILL", ir::is_float(type) ? "1.5f" : "7");
  draft.line("__co__ auto $NAME($T [M, N] x) {");
  limit_shape(draft);
  draft.line("$T [cdiv(M, $ROWS) * $HEIGHT, cdiv(N, $COLUMNS) * $WIDTH] y;");
  draft.line("parallel {bm, bn} by [cdiv(M, $ROWS), cdiv(N, $COLUMNS)] : block {");
  draft.line("shared $T [$HEIGHT, $WIDTH] tile;");
  draft.line("parallel t by $THREADS : thread {");
  draft.line(
      "dma.pad<{$TOP, $LEFT}, {$BOTTOM, $RIGHT}, {0, 0}, $FILL> "
      "x.subspan($ROWS, $COLUMNS).at(bm, bn) => tile;");
  draft.line("dma.copy tile => y.subspan($HEIGHT, $WIDTH).at(bm, bn);");
  draft.close_launch();
  draft.line("return y;");
}

void write_chunks(Draft& draft) {
  const int blocks = draft.set("BLOCKS", draft.between(1, 4));
  const int threads = draft.set("THREADS", draft.pick({2, 8, 32}));
  draft.set("HEIGHT", blocks * draft.set("ROWS", draft.between(1, 4)));
  draft.set("WIDTH", threads * draft.set("COLUMNS", draft.pick({1, 3, 4, 8})));
  draft.line("__co__ auto $NAME($T [$HEIGHT, $WIDTH] x) {");
  draft.line("$T [x.span] y;");
  draft.line("parallel b by $BLOCKS : block, t by $THREADS : thread {");
  if (draft.one_in(2)) {
    draft.line("part = dma.copy x.chunkat(b, t) => local;");
  } else {
    draft.line("band = dma.copy x.chunkat(b, _) => shared;");
    draft.line("part = dma.copy band.data.chunkat(_, t) => local;");
  }
  draft.line("local $T [$ROWS, $COLUMNS] turned;");
  draft.line("foreach {i, j} in [$ROWS, $COLUMNS] {");
  draft.line("turned.at(i, j) = part.data.at($ROWS - 1 - i, (j + 1) % $COLUMNS);");
  draft.close();
  draft.line("dma.copy turned => y.chunkat(b, t);");
  draft.close_launch();
  draft.line("return y;");
}

void write_transpose(Draft& draft, ir::Type type) {
  draft.line("__co__ void $NAME(global $T [M, N] x, global $T [N, M] y) {");
  limit_shape(draft);
  choose_tile(draft, type, ir::Engine::Dma);
  draft.line("parallel {bm, bn} by [cdiv(M, $ROWS), cdiv(N, $COLUMNS)] : block {");
  draft.line("parallel t by $THREADS : thread {");
  const bool on_load = draft.one_in(2);
  draft.set("LOAD", on_load ? "transp<1, 0>" : "copy");
  draft.set("STORE", on_load ? "copy" : "transp<1, 0>");
  draft.line("tile = dma.$LOAD x.subspan($ROWS, $COLUMNS).at(bm, bn) => shared;");
  draft.line("dma.$STORE tile.data => y.subspan($COLUMNS, $ROWS).at(bn, bm);");
}

}  // namespace

void write_copy_kernel(Draft& draft) {
  const ir::Type type = element_type(draft);
  const bool tma = draft.target().has_tma && draft.one_in(2);
  draft.set("THREADS", draft.pick({1, 32, 48, 128, 256}));
  draft.line("__co__ void $NAME(global $T [M, N] x, global $T [M, N] y) {");
  limit_shape(draft);
  const int row_bytes = choose_tile(draft, type, tma ? ir::Engine::Tma : ir::Engine::Dma);
  draft.line("parallel {bm, bn} by [cdiv(M, $ROWS), cdiv(N, $COLUMNS)] : block {");
  draft.line("shared $T [$ROWS, $COLUMNS] tile;");
  draft.line("shared $T [$ROWS, $COLUMNS] other;");
  const bool by_element = !draft.one_in(3);
  write_load(draft, tma && !draft.one_in(4), row_bytes, by_element);
  draft.line("parallel t by $THREADS : thread {");
  if (!by_element) {
    draft.line("dma.copy tile => other;");
  } else {
    open_element_loop(draft);
    draft.line(draft.pick({"other.at(i, j) = tile.at(i, j);",
                           "other.at(i, j) = tile.at($ROWS - 1 - i, j);",
                           "other.at(i, (j + 1) % $COLUMNS) = tile.at(i, j);"}));
    draft.close(2);
  }
  draft.close();
  draft.set("COPY", tma && !draft.one_in(4) ? "tma.copy" : "dma.copy");
  draft.line("$COPY other => y.subspan($ROWS, $COLUMNS).at(bm, bn);");
}

void write_view_kernel(Draft& draft) {
  const ir::Type type = element_type(draft);
  draft.set("THREADS", draft.pick({1, 32, 96}));
  switch (draft.between(0, 3)) {
    case 0: return write_reshape(draft);
    case 1: return write_padding(draft, type);
    case 2: return write_chunks(draft);
    default: return write_transpose(draft, type);
  }
}

void write_prefetch_kernel(Draft& draft) {
  element_type(draft);
  draft.set("ROWS", draft.pick({1, 4, 7, 16}));
  draft.set("COLUMNS", draft.pick({20, 32, 64, 128}));
  draft.line("__co__ void $NAME(global $T [M, N] x, global f32 [N] y) {");
  limit_shape(draft);
  draft.line("parallel bn by cdiv(N, $COLUMNS) : block {");
  draft.line("parallel t by $COLUMNS : thread {");
  draft.line("mutable f32 sum = 0.0f;");
  draft.line("now = dma.copy.async x.subspan($ROWS, $COLUMNS).at(0, bn) => shared;");
  draft.line("next = dma.any;");
  draft.line("foreach k in [cdiv(M, $ROWS)] {");
  draft.line("wait now;");
  draft.line("sync.barrier : block;");
  draft.line("if (k + 1 < cdiv(M, $ROWS)) {");
  draft.line("next = dma.copy.async x.subspan($ROWS, $COLUMNS).at(k + 1, bn) => shared;");
  draft.close();
  draft.line("foreach i in [$ROWS] {");
  draft.line("sum = sum * 0.5f + __to<f32>(now.data.at(i, $COLUMNS - 1 - t));");
  draft.close();
  draft.line("swap(now, next);");
  draft.close();
  draft.line("if (bn * $COLUMNS + t < N) { y.at(bn * $COLUMNS + t) = sum; }");
}

void write_ring_kernel(Draft& draft) {
  const ir::Type type = draft.set("T", draft.pick({F32, F16, BF16, S32, U8}));
  const int consumers = draft.between(1, 2);
  draft.set("GROUPS", consumers + 1);
  draft.set("COLUMNS", 128 * consumers);
  draft.set("ROWS", draft.pick({1, 2, 8}));
  draft.set("STAGES", draft.between(1, 5));
  draft.set("WORKERS", draft.between(1, 3));
  draft.set("UNIT", ir::kTmaAlignment / ir::byte_size(type));
  const bool persistent = draft.one_in(2);
  draft.set("ORDER", persistent ? "order" : "k");
  const auto open_steps = [&] {
    if (persistent) {
      draft.line("mutable s32 order = 0;");
      draft.line("foreach turn in [cdiv(tiles, $WORKERS)] {");
      draft.line("bn = turn * $WORKERS + worker;");
      draft.line("if (bn < tiles) {");
    }
  };
  draft.line("__co__ void $NAME(global $T [M, N] x, global f32 [N] y) {");
  limit_shape(draft);
  draft.line("assert(N % $UNIT == 0, \"TMA needs rows that are multiples of 16 bytes\");");
  draft.line("tiles = cdiv(N, $COLUMNS);");
  draft.line(persistent ? "parallel worker by $WORKERS : block {"
                        : "parallel bn by tiles : block {");
  draft.line("shared event full[$STAGES], empty[$STAGES] = ready;");
  draft.line("shared $T [$ROWS, $COLUMNS] ring[$STAGES];");
  draft.line("parallel wg by $GROUPS : group-4, t by 128 : thread {");
  draft.line(draft.pick({"inthreads.async (wg == 0 && t == 0) {", "inthreads.async (wg == 0) {"}));
  open_steps();
  draft.line("foreach k in [cdiv(M, $ROWS)] {");
  draft.line("wait empty.at($ORDER);");
  draft.line(
      "load = tma.load.async x.subspan($ROWS, $COLUMNS).at(k, bn) => ring[$ORDER % $STAGES];");
  draft.line("trigger full.at($ORDER) after load;");
  if (persistent) draft.line("order += 1;");
  draft.close(persistent ? 4 : 2);
  draft.line("inthreads.async (wg > 0) {");
  draft.line("j = (wg - 1) * 128 + t;");
  open_steps();
  draft.line("mutable f32 sum = 0.0f;");
  draft.line("foreach k in [cdiv(M, $ROWS)] {");
  draft.line("wait full.at($ORDER);");
  draft.line("slot = ring[$ORDER % $STAGES];");
  draft.line("foreach i in [$ROWS] {");
  draft.line("sum = sum * 0.5f + __to<f32>(slot.at(i, $COLUMNS - 1 - j));");
  draft.close();
  draft.line("trigger empty.at($ORDER);");
  if (persistent) draft.line("order += 1;");
  draft.close();
  draft.line("if (bn * $COLUMNS + j < N) { y.at(bn * $COLUMNS + j) = sum; }");
}

}  // namespace croq::difftest
