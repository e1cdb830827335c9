// Matrix products on tensor cores: shapes, types, operand layouts, epilogues and rings.

#include <fmt/core.h>

#include "difftest/generate/draft.h"

namespace croq::difftest {
namespace {

using enum ir::Type;

/// How an operand is indexed. `$<NAME>S` is its tensor's shape, `$<NAME>T` its tile's and
/// `$<NAME>I` the tile's index.
void set_operand(Draft& draft, const std::string& name, const std::string& outer,
                 const std::string& block, bool k_first) {
  const auto ordered = [&](const std::string& along, const std::string& k) {
    return k_first ? k + ", " + along : along + ", " + k;
  };
  draft.set(name + "S", ordered(outer, "K"));
  draft.set(name + "T", ordered("$B" + outer, "$BK"));
  draft.set(name + "I", ordered(block, "k"));
}

struct Transposed {
  bool a = false;
  bool b = false;
};

void open_product(Draft& draft, Transposed transposed) {
  const auto [a_transposed, b_transposed] = transposed;
  set_operand(draft, "A", "M", "bm", a_transposed);
  set_operand(draft, "B", "N", "bn", b_transposed);
  draft.set("MMA",
            fmt::format("mma.{}.{}", a_transposed ? "col" : "row", b_transposed ? "col" : "row"));
  draft.line("__co__ void $NAME(global $T [$AS] a, global $T [$BS] b, global $C [M, N] c) {");
  draft.line("assert(M <= 4096 && N <= 4096 && K <= 4096, \"indices must fit 32 bits\");");
}

/// Chooses the accumulator `$ACC` and the output `$C` for operands of a type.
ir::Type choose_results(Draft& draft, ir::Type type) {
  const ir::Type accumulator = draft.set("ACC", type == F16 && draft.one_in(3) ? F16 : F32);
  draft.set("C", accumulator == F16 ? F16 : draft.pick({F32, F32, F16, BF16}));
  return accumulator;
}

/// Changes `acc` by rows and elements, in registers.
void write_epilogue(Draft& draft) {
  const int kind = draft.between(0, 3);
  if (kind == 0) {
    draft.line("apply {i, j} in acc.span {");
    draft.line("acc.at(i, j) = __max(acc.at(i, j), 0.0f) + __to<f32>(i - 2 * j);");
    draft.close();
  } else if (kind == 1) {
    draft.line("frag f32 [64] rows;");
    draft.line(draft.pick({"reduce_max(rows, acc, 1);", "reduce_sum(rows, acc, 1);"}));
    draft.line("apply {i, j} in acc.span {");
    draft.line("acc.at(i, j) = acc.at(i, j) - rows.at(i);");
    draft.close();
  }
}

}  // namespace

void write_warp_mma_kernel(Draft& draft) {
  const ir::Type type = draft.set("T", draft.pick({F16, F16, BF16}));
  choose_results(draft, type);
  const int width = draft.set("WIDTH", draft.pick({8, 16}));
  draft.set("BM", 16 * draft.set("WM", draft.between(1, 3)));
  const int warps_across = draft.set("WN", draft.between(1, 2));
  draft.set("BN", width * warps_across * draft.set("TILES", draft.between(1, 3)));
  draft.set("BK", 16 * draft.set("SLICES", draft.between(1, 3)));
  const bool a_transposed = draft.one_in(4);
  const bool b_transposed = draft.one_in(2);
  open_product(draft, {.a = a_transposed, .b = b_transposed});
  draft.set("APART", a_transposed ? "subspan(16, 16).at(s, wm)" : "subspan(16, 16).at(wm, s)");
  draft.set("BPART", b_transposed ? "subspan(16, $WIDTH).at(s, wn * $TILES + j)"
                                  : "subspan($WIDTH, 16).at(wn * $TILES + j, s)");
  draft.line("parallel {bm, bn} by [cdiv(M, $BM), cdiv(N, $BN)] : block {");
  draft.line("shared $T [$AT] a_s;");
  draft.line("shared $T [$BT] b_s;");
  draft.line("parallel {wm, wn} by [$WM, $WN] : group {");
  draft.line(draft.pick({"frag.$ACC acc[$TILES] {0.0f};", "frag.$ACC acc[$TILES] {0.5f};"}));
  draft.line("foreach k in [cdiv(K, $BK)] {");
  draft.line("dma.copy a.subspan($AT).at($AI) => a_s;");
  draft.line("dma.copy b.subspan($BT).at($BI) => b_s;");
  draft.line("foreach s in [$SLICES] {");
  draft.line("a_part = mma.load a_s.$APART;");
  draft.line("foreach j in [$TILES] {");
  draft.line("b_part = mma.load b_s.$BPART;");
  draft.line("$MMA acc[j], a_part, b_part;");
  draft.close(3);
  draft.line("foreach j in [$TILES] {");
  draft.line(width == 8 ? "mma.store acc[j], c.subspan(16, 8).at(bm # wm, bn # wn # j);"
                        : "mma.store.mask acc[j], c.subspan(16, 16).at(bm # wm, bn # wn # j), "
                          "M - (bm * $WM + wm) * 16, N - ((bn * $WN + wn) * $TILES + j) * 16;");
}

void write_warpgroup_mma_kernel(Draft& draft) {
  const ir::Type type = draft.set("T", draft.pick({F16, F16, BF16, F8E4M3, F8E5M2}));
  const ir::Type accumulator = choose_results(draft, type);
  const bool wide = ir::byte_size(type) == 2;
  const bool b_transposed = wide && draft.one_in(3);
  const int row_bytes = b_transposed ? 128 : draft.pick({32, 64, 128, 128});
  const int groups = draft.set("GROUPS", draft.between(1, 2));
  draft.set("BM", 64 * groups);
  draft.set("BN", b_transposed ? 64 * draft.between(1, 3) : 8 * draft.between(1, 32));
  draft.set("BK", row_bytes / ir::byte_size(type));
  draft.set("SWIZZLE", draft.one_in(5) ? "" : fmt::format(".swiz<{}>", row_bytes));
  const bool tma = draft.one_in(2);
  draft.set("COPY", tma ? "tma.load" : "dma.copy");
  open_product(draft, {.b = b_transposed});
  if (tma) draft.line("assert(K % 16 == 0 && N % 8 == 0, \"TMA needs rows of 16 bytes\");");
  draft.line("parallel {bm, bn} by [cdiv(M, $BM), cdiv(N, $BN)] : block {");
  draft.line("shared $T [$AT] a_s;");
  draft.line("shared $T [$BT] b_s;");
  const bool staged = draft.one_in(3);
  if (staged) draft.line("shared $C [$BM, $BN] c_s;");
  draft.line("parallel wg by $GROUPS : group-4 {");
  draft.line(draft.pick({"acc = mma.fill.$ACC 0.0f;", "acc = mma.fill.$ACC 1.0f;"}));
  draft.line("foreach k in [cdiv(K, $BK)] {");
  draft.line("$COPY$SWIZZLE a.subspan($AT).at($AI) => a_s;");
  draft.line("$COPY$SWIZZLE b.subspan($BT).at($BI) => b_s;");
  draft.set("ROWS", "a_s.subspan(64, $BK).at(wg, 0)");
  if (row_bytes == 32 && draft.one_in(2)) {
    draft.line("a_part = mma.load $ROWS;");
    draft.line("$MMA acc, a_part, b_s;");
  } else if (draft.one_in(2)) {
    draft.line("$MMA acc, $ROWS, b_s;");
  } else {
    draft.line("product = $MMA.async acc, $ROWS, b_s;");
    draft.line("wait product;");
  }
  draft.close();
  if (accumulator == F32) write_epilogue(draft);
  if (!staged) {
    draft.line("mma.store acc, c.subspan(64, $BN).at(bm # wg, bn);");
    return;
  }
  draft.line("mma.store acc, c_s.subspan(64, $BN).at(wg, 0);");
  draft.close();
  draft.line(tma ? "tma.copy c_s => c.subspan($BM, $BN).at(bm, bn);"
                 : "dma.copy c_s => c.subspan($BM, $BN).at(bm, bn);");
}

void write_mma_ring_kernel(Draft& draft) {
  const ir::Type type = draft.set("T", draft.pick({F16, BF16, F8E4M3}));
  const ir::Type accumulator = choose_results(draft, type);
  const int consumers = draft.set("CONSUMERS", draft.between(1, 2));
  const int row_bytes = draft.set("SWIZZLE", draft.pick({32, 64, 128, 128}));
  draft.set("GROUPS", consumers + 1);
  draft.set("BM", 64 * consumers);
  draft.set("BN", draft.pick({8, 24, 64, 96, 128, 192}));
  draft.set("BK", row_bytes / ir::byte_size(type));
  draft.set("STAGES", draft.between(1, 5));
  open_product(draft, {});
  draft.line("assert(K % 16 == 0, \"TMA needs rows that are multiples of 16 bytes\");");
  draft.line("parallel {bm, bn} by [cdiv(M, $BM), cdiv(N, $BN)] : block {");
  draft.line("shared event full[$STAGES], empty[$STAGES] = ready;");
  draft.line("shared $T [$AT] a_s[$STAGES];");
  draft.line("shared $T [$BT] b_s[$STAGES];");
  draft.line("parallel wg by $GROUPS : group-4, t by 128 : thread {");
  draft.line(draft.pick({"inthreads.async (wg == 0 && t == 0) {", "inthreads.async (wg == 0) {"}));
  draft.line("foreach k in [cdiv(K, $BK)] {");
  draft.line("wait empty.at(k);");
  draft.line("a_load = tma.load.async.swiz<$SWIZZLE> a.subspan($AT).at($AI) => a_s[k % $STAGES];");
  draft.line("b_load = tma.load.async.swiz<$SWIZZLE> b.subspan($BT).at($BI) => b_s[k % $STAGES];");
  draft.line("trigger full.at(k) after a_load, b_load;");
  draft.close(2);
  draft.line("inthreads.async (wg > 0) {");
  draft.line("acc = mma.fill.$ACC 0.0f;");
  draft.line("foreach k in [cdiv(K, $BK)] {");
  draft.line("slot = k % $STAGES;");
  draft.line("wait full.at(k);");
  draft.set("OPERANDS", "acc, a_s[slot].subspan(64, $BK).at(wg - 1, 0), b_s[slot]");
  if (draft.one_in(2)) {
    draft.line("$MMA $OPERANDS;");
  } else {
    draft.line("product = $MMA.async $OPERANDS;");
    draft.line("wait product;");
  }
  draft.line("trigger empty.at(k);");
  draft.close();
  if (accumulator == F32) write_epilogue(draft);
  draft.line("mma.store acc, c.subspan(64, $BN).at(bm * $CONSUMERS + wg - 1, bn);");
}

}  // namespace croq::difftest
