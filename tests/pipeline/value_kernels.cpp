// Kernels with an `ensures`, whose faults give wrong numbers only at shapes that no test would
// pick. They break no other property: a wrong index is always a smaller one, of an input.
#include <fmt/core.h>

#include <bit>
#include <functional>

#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

/// The shape at which a counter reaches this value.
using Reach = std::function<Scenario(int64_t value)>;

Reach along(const std::string& dimension, int64_t tile) {
  return [=](int64_t value) { return with_dimension(dimension, (value + 2) * tile); };
}

bool plants(Builder& k, const std::string& name, const Scenario& when) {
  return k.plants({name, {Property::Value}}, when);
}

/// Sets `$NAME` to a counter, which may go wrong from a limit between `least` and four times that.
void set_counter(Builder& k, const std::string& name, const std::string& counter, int least,
                 const Reach& reach) {
  const int limit = k.set("LIMIT", k.between(least, 4 * least));
  const int bit = k.set("BIT", static_cast<int>(std::bit_ceil(static_cast<unsigned>(least))));
  k.set("COUNTER", "(" + counter + ")");
  k.set(name, "$COUNTER");
  if (plants(k, "an index wraps", reach(limit))) k.set(name, "($COUNTER % $LIMIT)");
  if (plants(k, "an index sticks", reach(limit))) k.set(name, "__min($COUNTER, $LIMIT)");
  if (plants(k, "one index is wrong", reach(limit)))
    k.set(name, "($COUNTER == $LIMIT ? 0 : $COUNTER)");
  if (plants(k, "an index loses a bit", reach(bit))) k.set(name, "($COUNTER & ~$BIT)");
  if (least <= 256 && plants(k, "an index is too narrow", reach(256)))
    k.set(name, "__to<s32>(__to<u8>($COUNTER))");
}

/// Sets `$NAME` to the trip count of a loop, which may have a cap.
void set_trips(Builder& k, const std::string& name, const std::string& trips, int least,
               const Reach& reach) {
  const int limit = k.set("LIMIT", k.between(least, 4 * least));
  k.set(name,
        plants(k, "a loop ends early", reach(limit)) ? "__min(" + trips + ", $LIMIT)" : trips);
}

/// Writes an accumulation, which may be left out or repeated far along `step` and `other`.
void write_update(Builder& k, const std::string& update, const std::string& step, int least,
                  const Reach& reach, const std::string& other, const Reach& other_reach) {
  const int limit = k.set("LIMIT", k.between(least, 4 * least));
  const int near = k.set("NEAR", k.between(least / 4, least / 2));
  const int far = k.set("FAR", k.between(9, 20));
  k.set("UPDATE", update);
  k.set("STEP", step);
  k.set("OTHER", other);
  k.set("WHOLE", "$UPDATE");
  if (plants(k, "a term is left out", reach(limit)))
    k.set("WHOLE", "if ($STEP != $LIMIT) { $UPDATE }");
  if (plants(k, "a term is left out in a far corner", reach(near) + other_reach(far)))
    k.set("WHOLE", "if ($STEP < $NEAR || $OTHER < $FAR) { $UPDATE }");
  if (plants(k, "a term is counted twice", reach(limit)))
    k.set("WHOLE", "$UPDATE if ($STEP == $LIMIT) { $UPDATE }");
  k.write("$WHOLE");
}

void declare(Builder& k, const std::string& dimension, int small, int most) {
  k.base.shape[dimension] = small;
  k.write(fmt::format("@assert assert({} <= {}, \"indices must fit 32 bits\");", dimension, most));
}

void write_map(Builder& k) {
  k.parts.emplace_back("map");
  declare(k, "N", 200, 1 << 24);
  const auto [formula, code] = k.pick<std::pair<const char*, const char*>>(
      {{"x[i] * w[i]", "w.at(i) * v"},
       {"gelu(x[i] + w[i])", "__gelu(w.at(i) + v)"},
       {"max(x[i], 0) - w[i]", "(v > 0.0f ? v : 0.0f) - w.at(i)"},
       {"x[i] * sigmoid(x[i]) * w[i]", "v * w.at(i) / (1.0f + __exp(-v))"}});
  k.set("FORMULA", formula);
  k.set("CODE", code);
  k.write(R"(
    @parameter global f32 [N] x, global f32 [N] w, global f32 [N] y
    @contract //@ ensures y[i] == $FORMULA)");
  if (k.one_in(2)) {
    k.write("parallel piece by cdiv(N, 64) : block {\nparallel t by 64 : thread {");
  } else {
    const int workers = k.set("WORKERS", k.between(2, 5));
    set_trips(k, "TURNS", "cdiv(N, 64 * $WORKERS)", 100, along("N", int64_t{64} * workers));
    k.write(R"(
      parallel worker by $WORKERS : block, t by 64 : thread {
        foreach turn in [$TURNS] {
          piece = turn * $WORKERS + worker;)");
  }
  set_counter(k, "PIECE", "piece", 200, along("N", 64));
  k.write(R"(
        i = piece * 64 + t;
        if (i < N) {
          v = x.at($PIECE * 64 + t);
          y.at(i) = $CODE;
        }
      }
    })");
}

void write_transposition(Builder& k) {
  k.parts.emplace_back("transposition");
  declare(k, "M", 20, 32768);
  declare(k, "N", 24, 32768);
  set_counter(k, "DOWN", "bm", 100, along("M", 16));
  set_counter(k, "ACROSS", "bn", 100, along("N", 16));
  k.write(R"(
    @parameter global f32 [M, N] x, global f32 [N, M] y
    @contract //@ ensures y[n, m] == x[m, n]
    parallel {bm, bn} by [cdiv(M, 16), cdiv(N, 16)] : block {
      shared f32 [16, 16] tile;
      dma.copy x.subspan(16, 16).at($DOWN, $ACROSS) => tile;
      parallel {ty, tx} by [16, 16] : thread {
        if (bn * 16 + ty < N && bm * 16 + tx < M) {
          y.at(bn * 16 + ty, bm * 16 + tx) = tile.at(tx, ty);
        }
      }
    })");
}

void write_reduction(Builder& k) {
  k.parts.emplace_back("reduction");
  declare(k, "M", 2, 8192);
  declare(k, "N", 100, 131072);
  const bool is_norm = k.one_in(2);
  k.set("FORMULA", is_norm ? "sqrt(sum(n < N: x[m, n] * x[m, n]) + 1)" : "sum(n < N: x[m, n])");
  set_counter(k, "ROW", "m", 1100, along("M", 1));
  set_counter(k, "PIECE", "step", 260, along("N", 64));
  set_trips(k, "STEPS", "cdiv(N, 64)", 260, along("N", 64));
  k.write(R"(
    @parameter global f32 [M, N] x, global f32 [M] y
    @contract //@ ensures y[m] == $FORMULA
    parallel m by M : block {
      shared f32 [64] sums;
      parallel t by 64 : thread {
        mutable f32 sum = 0.0f;
        foreach step in [$STEPS] {
          v = step * 64 + t < N ? x.at($ROW, $PIECE * 64 + t) : 0.0f;)");
  write_update(k, is_norm ? "sum += v * v;" : "sum += v;", "step", 260, along("N", 64), "m",
               along("M", 1));
  k.write("}");
  k.write(k.one_in(2) ? "total = __block_sum(sum);" : R"(
        sums.at(t) = sum;
        foreach level in [6] {
          sync.barrier : block;
          if (t < (32 >> level)) {
            sums.at(t) += sums.at(t + (32 >> level));
          }
        }
        sync.barrier : block;
        total = sums.at(0);)");
  k.set("TOTAL", is_norm ? "__sqrt(total + 1.0f)" : "total");
  k.write("if (t == 0) {\ny.at(m) = $TOTAL;\n}\n}\n}");
}

/// Opens what gives a role `bm` and `bn`. Returns how many braces that took.
int open_tile(Builder& k, int workers) {
  if (workers == 0) return 0;
  k.write(R"(
    foreach turn in [$TURNS] {
      tile = turn * $WORKERS + worker;
      if (tile < down * across) {
        bm = tile / across;
        bn = tile % across;)");
  return 2;
}

void write_epilogue(Builder& k, bool scales) {
  if (scales) {
    set_counter(k, "BAND", "bm", 20, along("M", 64));
    k.write(R"(
      apply {i, j} in acc.span {
        if (bm * 64 + i < M) {
          acc.at(i, j) *= scales.at($BAND * 64 + i);
        }
      })");
  }
  k.write("mma.store acc, c.subspan(64, 16).at(bm, bn);");
}

void write_ring(Builder& k, int workers, bool scales) {
  k.parts.emplace_back("ring");
  k.set("SLOTS", k.between(2, 4));
  k.write(R"(
    @assert assert(K % 8 == 0, "TMA needs rows that are multiples of 16 bytes");
    shared event full[$SLOTS], empty[$SLOTS] = ready;
    shared f16 [64, 32] a_s[$SLOTS];
    shared f16 [16, 32] b_s[$SLOTS];
    parallel wg by 2 : group-4, t by 128 : thread {
      inthreads.async (wg == 0 && t == 0) {
        mutable s32 loaded = 0;)");
  int braces = open_tile(k, workers);
  k.write(R"(
        foreach k in [$STEPS] {
          wait empty.at(loaded);
          a_load = tma.load.async a.subspan(64, 32).at($DOWN, $ALONG) => a_s[loaded % $SLOTS];
          b_load = tma.load.async b.subspan(16, 32).at($ACROSS, k) => b_s[loaded % $SLOTS];
          trigger full.at(loaded) after a_load, b_load;
          loaded += 1;
        })");
  k.close(braces + 1);
  k.write("inthreads.async (wg == 1) {\nmutable s32 used = 0;");
  braces = open_tile(k, workers);
  k.write("acc = mma.fill.f32 0.0f;\nforeach k in [$STEPS] {\nwait full.at(used);");
  write_update(k, "mma.row.row acc, a_s[used % $SLOTS], b_s[used % $SLOTS];", "k", 140,
               along("K", 32), "bn", along("N", 16));
  k.write("trigger empty.at(used);\nused += 1;\n}");
  write_epilogue(k, scales);
  k.close(braces + 2);
}

void write_steps_in_turn(Builder& k, int workers, bool scales) {
  k.write(R"(
    shared f16 [64, 32] a_s;
    shared f16 [16, 32] b_s;
    parallel wg by 1 : group-4 {)");
  const int braces = open_tile(k, workers);
  k.write(R"(
      acc = mma.fill.f32 0.0f;
      foreach k in [$STEPS] {
        dma.copy a.subspan(64, 32).at($DOWN, $ALONG) => a_s;
        dma.copy b.subspan(16, 32).at($ACROSS, k) => b_s;)");
  write_update(k, "mma.row.row acc, a_s, b_s;", "k", 140, along("K", 32), "bn", along("N", 16));
  k.write("sync.barrier : block;\n}");
  write_epilogue(k, scales);
  k.close(braces + 1);
}

void write_product(Builder& k) {
  k.parts.emplace_back("matrix product");
  declare(k, "M", 64, 32768);
  declare(k, "N", 16, 32768);
  declare(k, "K", 32, 32768);
  const bool scales = k.one_in(3);
  k.set("FACTOR", scales ? " * scales[m]" : "");
  k.write(R"(
    @parameter global f16 [M, K] a, global f16 [N, K] b, global f32 [M] scales, global f32 [M, N] c
    @contract //@ ensures c[m, n] == sum(k < K: a[m, k] * b[n, k])$FACTOR
    down = cdiv(M, 64);
    across = cdiv(N, 16);)");
  set_counter(k, "DOWN", "bm", 20, along("M", 64));
  set_counter(k, "ACROSS", "bn", 70, along("N", 16));
  set_counter(k, "ALONG", "k", 140, along("K", 32));
  set_trips(k, "STEPS", "cdiv(K, 32)", 140, along("K", 32));
  const int workers = k.set("WORKERS", k.pick({0, 0, 2, 3}));
  if (workers > 0) {
    k.parts.emplace_back("persistent");
    set_trips(k, "TURNS", "cdiv(down * across, $WORKERS)", 40, along("N", int64_t{16} * workers));
  }
  k.write(workers > 0 ? "parallel worker by $WORKERS : block {"
                      : "parallel {bm, bn} by [down, across] : block {");
  (k.one_in(2) ? write_ring : write_steps_in_turn)(k, workers, scales);
  k.close();
}

}  // namespace

void write_value_kernel(Builder& k, uint64_t seed) {
  k.write(fmt::format("@@contract\n__co__ void k{}() {{\n@@assert", seed));
  k.pick({write_map, write_transposition, write_reduction, write_product, write_product})(k);
}

}  // namespace croq::pipeline
