// The passes that move and merge loads: where they apply, where they must not, and at random.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "ir/print.h"
#include "tests/codegen/same_meaning.h"

namespace croq::codegen::testing {
namespace {

std::string kernel_with(std::string_view body) {
  return fmt::format(R"(
__co__ void k(global f32 [N] x, global f32 [N] y, global s32 [N] ids, global f32 [N, 64] a, global f32 [64, 64] out) {{
  assert(N >= 700 && N <= 900, "");
  parallel b by 1 : block {{
    shared f32 [8, 64] s;
    parallel t by 64 : thread {{
      mutable f32 sum = 0.0f;
      {}
      out.at(0, t) = sum;
    }}
  }}
}})",
                     body);
}

struct Case {
  std::string_view name;
  /// What the pass leaves in the IR.
  std::string_view trace;
  bool applies;
  std::string_view body;
};

constexpr std::string_view kWide = "_run";
constexpr std::string_view kBatch = "_ahead";
constexpr std::string_view kChunks = "for chunk";
constexpr std::string_view kStages = " stage = ";
constexpr std::string_view kOverlap = "future started";

// clang-format off
const Case kCases[] = {
    {"a guarded run", kWide, true, "foreach e in [16] { if (t * 16 + e < N) { y.at(t * 16 + e) += x.at(t * 16 + e); } }"},
    {"a run with holes", kWide, false, "foreach e in [8] { if (e % 2 == 0) { y.at(t * 8 + e) = 1.0f; } }"},
    {"a run that feeds itself", kWide, false, "foreach e in [4] { y.at(t * 8 + e + 1) = y.at(t * 8 + e) * 2.0f; }"},
    {"a sliding window", kWide, false, "foreach e in [8] { sum += x.at(t + e); }"},
    {"a run under a changing guard", kWide, false, "foreach e in [8] { if (sum < 0.5f) { sum += 0.2f; y.at(t * 8 + e) = sum; } }"},
    {"a strided sum", kBatch, true, "foreach i in [cdiv(N, 64)] { if (i * 64 + t < N) { sum += x.at(i * 64 + t); } }"},
    {"loads that the loop decides on", kBatch, true, "foreach i in [40] { if (sum < 1.0f) { sum += x.at(i * 64 + t) * 0.0f + 0.3f; } }"},
    {"an update in place", kBatch, true, "foreach i in [N / 64] { y.at(i * 64 + t) *= 2.0f; }"},
    {"an element that is updated again", kBatch, false, "foreach i in [N / 64] { y.at(i / 2 * 64 + t) *= 2.0f; }"},
    {"a recurrence", kBatch, false, "foreach i in [N / 64 - 1] { y.at(i * 64 + 64 + t) = y.at(i * 64 + t) + 1.0f; }"},
    {"a chase", kBatch, false, "mutable s32 at = t; foreach i in [N / 64] { at = ids.at(at) & 511; } sum = at;"},
    {"a gather", kChunks, true, "foreach r in [8] { s.at(r, t) = r < N % 8 ? a.at(ids.at(r) & 511, t) : 0.0f; } sum = s.at(7, t) + s.at(0, t);"},
    {"a store that a later one replaces", kChunks, false, "foreach r in [8] { s.at(0, t) = a.at(r, t); } sum = s.at(0, t);"},
    {"a row of the thread's own", kChunks, false, "mutable s32 own = t; foreach r in [8] { s.at(r, t) = a.at(own + r, t); } sum = s.at(3, t);"},
    {"an edge inside a chunk", kChunks, false, "foreach r in [8] { s.at(r, t) = t < N % 61 ? a.at(r, t) : 0.0f; } sum = s.at(3, t);"},
    {"a loop of tiles", kStages, true, "foreach k in [N / 8 - 87] { dma.copy a.subspan(8, 64).at(k, 0) => s; sum += s.at(k % 8, 63 - t); sync.barrier : block; }"},
    {"a loop of gathers", kStages, true, "foreach k in [N % 7] { foreach r in [8] { s.at(r, t) = a.at((ids.at(r) & 511) + k, t); } sync.barrier : block; sum += s.at(k, 63 - t); sync.barrier : block; }"},
    {"a tile that is read after the loop", kStages, false, "foreach k in [9] { dma.copy a.subspan(8, 64).at(k, 0) => s; sum += s.at(1, t); sync.barrier : block; } sum += s.at(0, t);"},
    {"a tile that is kept in part", kStages, false, "foreach k in [9] { if (k % 2 == 0) { dma.copy a.subspan(8, 64).at(k, 0) => s; } sum += s.at(1, t); sync.barrier : block; }"},
    {"a tile that is read before it is filled", kStages, false, "foreach k in [9] { if (k > 0) { sum += s.at(1, t); } sync.barrier : block; dma.copy a.subspan(8, 64).at(k, 0) => s; }"},
    {"a tile that is changed", kStages, false, "foreach k in [9] { dma.copy a.subspan(8, 64).at(k, 0) => s; s.at(0, t) += 1.0f; sum += s.at(0, t); sync.barrier : block; }"},
    {"a source that the loop writes", kStages, false, "foreach k in [7] { dma.copy out.subspan(8, 64).at(k, 0) => s; out.at(k * 8 + 8, t) = s.at(0, t); sync.barrier : block; }"},
    {"a tile that the loop chooses", kStages, false, "mutable s32 at = 0; foreach k in [9] { dma.copy a.subspan(8, 64).at(at, 0) => s; sum += s.at(0, t); at += 2; sync.barrier : block; }"},
    {"a loop of TMA tiles", kStages, true, "foreach k in [9] { tma.copy a.subspan(8, 64).at(k + 85, 0) => s; sum += s.at(k % 8, 63 - t); sync.barrier : block; }"},
    {"copies that are awaited at once", kStages, true, "foreach k in [9] { f = tma.copy.async a.subspan(4, 64).at(k, 0) => s.subspan(4, 64).at(0, 0); g = dma.copy.async a.subspan(4, 64).at(2 * k, 0) => s.subspan(4, 64).at(1, 0); wait f, g; sync.barrier : block; sum += s.at(k % 8, 63 - t); sync.barrier : block; }"},
    {"a TMA tile that the loop chooses", "dma ", false, "mutable s32 at = 0; foreach k in [9] { tma.copy a.subspan(8, 64).at(at, 0) => s; sum += s.at(0, t); at += 2; sync.barrier : block; }"},
    {"a TMA tile under a role", kStages, false, "foreach k in [9] { inthreads (t == 0) { tma.copy a.subspan(8, 64).at(k + t, 0) => s; } sync.barrier : block; sum += s.at(0, t); sync.barrier : block; }"},
    {"TMA tiles in two loops", kStages, true, "foreach j in [3] { foreach k in [N % 7 + j] { tma.copy a.subspan(8, 64).at(k + j, 0) => s; sum += s.at(j, 63 - t); sync.barrier : block; } }"},
    {"a tile that TMA stores again", kStages, true, "foreach k in [7] { tma.copy a.subspan(8, 64).at(k, 0) => s; tma.copy s => out.subspan(8, 64).at(k + 1, 0); sync.barrier : block; }"},
    {"pages", kOverlap, true, "foreach p in [4] { page = ids.at(p) & 63; dma.copy a.subspan(2, 64).at(page, 0) => s.subspan(2, 64).at(p, 0); } sum = s.at(t % 8, t);"},
    {"pages in one place", kOverlap, false, "foreach p in [4] { dma.copy a.subspan(2, 64).at(p, 0) => s.subspan(2, 64).at(p / 2, 0); } sum = s.at(t % 4, t);"},
};
// clang-format on

TEST(SpeedPasses, ApplyOnlyWhereTheyKeepTheMeaning) {
  for (const Case& one : kCases) {
    SCOPED_TRACE(one.name);
    api::LoadedFile file = api::load_text("k.co", kernel_with(one.body), {});
    ASSERT_NE(file.only_kernel(), nullptr) << file.report.findings.front().message;
    const std::string text = ir::to_string(optimise(*file.only_kernel(), ir::default_target()));
    EXPECT_EQ(text.find(one.trace) != std::string::npos, one.applies) << text;
    EXPECT_GT(expect_same_meaning(std::move(file)), 0);
  }
}

class RandomBody {
 public:
  explicit RandomBody(uint64_t seed) : random_(seed) {}

  std::string make() {
    if (random_() % 2 == 0)
      return fmt::format("foreach e in [{}] {{ {} {} }}", pick({"2", "4", "8", "N % 9", "N / 90"}),
                         access(), access());
    return fmt::format("foreach k in [{}] {{ {} {} sum += s.at({}, {}); {} {} }}",
                       pick({"N % 6", "5", "N / 100"}), fill(), barrier(),
                       pick({"0", "k % 8", "t % 8"}), pick({"t", "63 - t"}), barrier(),
                       pick({"", "", "y.at(k * 64 + t) = sum;", "if (k == 3) { break; }"}));
  }

 private:
  std::string pick(std::initializer_list<std::string_view> all) {
    return std::string(all.begin()[random_() % all.size()]);
  }
  std::string barrier() {
    return pick({"sync.barrier : block;", "sync.barrier : block;", "sync.barrier : block;", ""});
  }

  std::string access() {
    const std::string layout =
        pick({"t * 10 + e", "t * 8 + e", "e * 64 + t", "t * 10 + 9 - e", "t * 16 + e"});
    const std::string other =
        random_() % 3 == 0 ? pick({"t * 10", "t * 8 + e + 1", "e / 2 * 64 + t"}) : layout;
    const std::string guard = pick({"{} < N", "{} < N", "{} < N && sum < 0.5f", "e > 0", "t < 40",
                                    "ids.at(e) % 2 == 0", "!({} >= N)"});
    const std::string work =
        pick({"sum += x.at({0});", "y.at({0}) = x.at({1}) + sum;", "y.at({0}) += y.at({1});",
              "sum += y.at({1});", "y.at({0}) = 1.0f; sum += y.at({1});",
              "v = x.at({1}); if (v > sum) {{ sum = v; y.at({0}) = v; }}",
              "sum += x.at(ids.at({0}) & 511);"});
    return fmt::format("if ({}) {{ {} }}{}", fmt::format(fmt::runtime(guard), layout),
                       fmt::format(fmt::runtime(work), layout, other),
                       pick({"", "", " else { sum -= 0.25f; }"}));
  }

  std::string fill() {
    if (random_() % 4 == 0) {
      const std::string_view engine = random_() % 2 == 0 ? "tma" : "dma";
      return fmt::format("f = {}.copy.async a.subspan(8, 64).at({}, 0) => s; {} wait f;", engine,
                         pick({"k", "k * 30", "ids.at(k) & 63", "0"}),
                         pick({"", "sum += x.at(t);", "y.at(t) = sum;", "sync.barrier : block;"}));
    }

    if (random_() % 3 == 0) {
      return fmt::format(
          "foreach p in [2] {{ dma.copy a.subspan(4, 64).at({}, 0) => s.subspan(4, 64).at({}, 0); "
          "}}",
          pick({"k + p", "k * 2 + p", "p"}), pick({"p", "1 - p", "(p + k) % 2"}));
    }
    const std::string column = pick({"t", "t", "t % 32 + t / 32 * 32", "63 - t", "(t + 4) % 64"});
    return fmt::format(
        "foreach r in [8] {{ if ({}) {{ s.at({}, {}) = a.at({}, {}); }} else {{ s.at(r, {}) = {}; "
        "}} }}",
        pick({"true", "r + k < N % 11", "t < 32", "t < 30", "t / 16 != r"}),
        pick({"r", "r", "7 - r"}), column,
        pick({"k * 8 + r", "ids.at(r) & 511", "ids.at(r + k) & 511", "t / 8", "t"}),
        pick({"t", column}), column, pick({"0.0f", "-0.0f", "1.0f", "sum"}));
  }

  std::mt19937_64 random_;
};

TEST(SpeedPasses, KeepTheMeaningOfRandomLoops) {
  int compared = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const std::string body = RandomBody(seed).make();
    SCOPED_TRACE(body);
    compared += expect_same_meaning(api::load_text("k.co", kernel_with(body), {}));
  }
  EXPECT_GT(compared, 300);
}

TEST(SlowCopies, AreNotedAtTheirLines) {
  const auto notes = [](std::string_view tile, int columns) {
    const std::string text = fmt::format(R"(
__co__ void k(global bf16 [T, 256] x, global s32 [2] at, global bf16 [64, {1}] y) {{
  parallel b by 1 : block {{
    shared bf16 [64, {1}] s;
    n = (at.at(0) & 63) + 1;
    parallel t by 128 : thread {{
      tma.copy x.{0}.subspan(64, {1}).at(0, 0) => s;
      dma.copy s => y;
    }}
  }}
}})",
                                         tile, columns);
    std::vector<uint32_t> lines;
    for (const Finding& finding : api::load_text("k.co", text, {}).report.findings) {
      if (finding.code->name == "slow-copy") lines.push_back(finding.location.line);
    }
    return lines;
  };
  EXPECT_THAT(notes("view(n, 256).from(0, 0)", 128), ::testing::IsEmpty());
  EXPECT_THAT(notes("view(n, 256).from(0, 0)", 32), ::testing::ElementsAre(7));
  EXPECT_THAT(notes("view(64, n).from(0, 0)", 128), ::testing::ElementsAre(7));
  EXPECT_THAT(notes("view(64, 128).from(0, n)", 128), ::testing::ElementsAre(7));
}

}  // namespace
}  // namespace croq::codegen::testing
