// Which barriers, waits and fences the generated source has, and in what order.

#include <gmock/gmock.h>

#include "support/system/files.h"
#include "support/text.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {
namespace {

using ::testing::ElementsAre;

/// The calls that order things, in the order of the text. Repeats of an MMA count once.
std::vector<std::string> ordering_of(const std::string& text, std::string_view arch = "sm_90a") {
  const std::string source = Loaded(text, arch).source();
  std::vector<std::string> calls;
  for (const std::string_view line : split(source, '\n')) {
    for (const std::string_view kind :
         {"sync_", "fence_", "wait", "arrive", "commit_mmas", "meet", "raise_", "lower_"}) {
      if (line.starts_with("cq::") && line.substr(4).starts_with(kind)) {
        calls.emplace_back(line.substr(4, line.find('(') - 4));
      }
    }
  }
  return calls;
}

std::string in_block(const std::string& body) {
  return "__co__ void k(global f16 [64, 64] x, global f16 [64, 64] y) {\n"
         "  parallel b by 1 : block {\n"
         "    shared f16 [64, 64] p;\n"
         "    shared f16 [64, 64] q;\n"
         "    parallel wg by 1 : group-4, t by 128 : thread {\n" +
         body + "\n}}}\n";
}

TEST(Ordering, IndependentCopiesShareOneWaitAndOneBarrier) {
  EXPECT_THAT(ordering_of(in_block(
                  "dma.copy x => p; dma.copy x => q; y.at(0, t % 64) = p.at(1, 1) + q.at(2, 2);")),
              ElementsAre("wait_all_copies", "sync_block"));
}

TEST(Ordering, ABufferThatIsRefilledInALoopKeepsBothBarriers) {
  EXPECT_THAT(
      ordering_of(in_block("foreach i in [64] { dma.copy y => p; y.at(i, t % 64) = p.at(1, 1); }")),
      ElementsAre("sync_block", "wait_all_copies", "sync_block"));
}

TEST(Ordering, ACopyWaitsForTheReadsOfTheConditionThatItIsUnder) {
  EXPECT_THAT(ordering_of(in_block("if (y.at(0, 0) > 0.0f) { dma.copy x => y; }")),
              ElementsAre("sync_block"));
}

TEST(Ordering, ABarrierThatTheAuthorWroteStays) {
  EXPECT_THAT(ordering_of(in_block("sync.barrier : block; sync.barrier : block;")),
              ElementsAre("sync_block", "sync_block"));
}

TEST(Ordering, OrdinaryWritesAreFencedBeforeTheBarrierThatHandsThemToTensorCores) {
  EXPECT_THAT(ordering_of(in_block(R"(
      foreach j in [32] { p.at(t % 64, t / 64 * 32 + j) = x.at(t % 64, j); }
      sync.barrier : block;
      sum = mma.fill.f32 0.0f;
      mma.row.row sum, p, p;
      mma.store sum, y;)")),
              ElementsAre("fence_proxy_shared", "sync_block", "commit_mmas", "wait_mmas<0>"));
}

TEST(Ordering, NeighbouringMmasAreInFlightTogether) {
  EXPECT_THAT(ordering_of(in_block(R"(
      dma.copy x => p;
      sum = mma.fill.f32 0.0f;
      mma.row.row sum, p, p;
      mma.row.col sum, p, p;
      mma.store sum, y;)")),
              ElementsAre("wait_all_copies", "fence_proxy_shared", "sync_block", "commit_mmas",
                          "commit_mmas", "wait_mmas<0>"));
}

TEST(Ordering, AnMmaFinishesInEveryWarpBeforeItsOperandIsOverwritten) {
  EXPECT_THAT(ordering_of(in_block(R"(
      dma.copy x => p;
      sum = mma.fill.f32 0.0f;
      mma.row.row sum, p, p;
      p.at(t / 64, t % 64) = x.at(0, 0);
      mma.store sum, y;)")),
              ElementsAre("wait_all_copies", "fence_proxy_shared", "sync_block", "commit_mmas",
                          "wait_mmas<0>", "sync_block"));
}

TEST(Ordering, TheBarriersAroundAFlagStay) {
  const std::string source = R"(
      __co__ void k(global f16 [2, 64] x, global s32 [1] flag) {
        parallel b by 2 : block {
          shared f16 [1, 64] line;
          parallel t by 64 : thread {
            if (t == 0) {
              while (__atomic_load(flag.at(0)) != b) {}
              sync.fence : device;
            }
            dma.copy x.subspan(1, 64).at(0, 0) => line;
            dma.copy line => x.subspan(1, 64).at(1, 0);
            if (t == 0) {
              sync.fence : device;
              __atomic_store(flag.at(0), b + 1);
            }
          }
        }
      })";
  EXPECT_THAT(ordering_of(source), ElementsAre("fence_device", "sync_block", "wait_all_copies",
                                               "sync_block", "sync_block", "fence_device"));
}

TEST(Ordering, TheBlockThatLoadsAcquiredDataFencesTheCopyEngineItself) {
  const std::vector<std::string> calls =
      ordering_of(read_file(CROQ_SOURCE_DIR "/tests/codegen/kernels/acquired_tile.co", 1 << 16));
  const auto acquire = std::ranges::find(calls, "fence_device");
  ASSERT_GE(calls.end() - acquire, 3);
  EXPECT_THAT(std::vector(acquire, acquire + 3),
              ElementsAre("fence_device", "sync_block", "fence_proxy"));
}

TEST(Ordering, WhatAnotherLaunchMayHandOverIsNotPromisedToBeConstant) {
  const auto source = [](const std::string& modifier) {
    return Loaded(
               "__co__ void k(global s32 [1] flag, global s32 [1] x, global s32 [1] y) {"
               "parallel" +
               modifier +
               " by 1 { while (__atomic_load(flag.at(0)) == 0) {}"
               "sync.fence : device; y.at(0) = x.at(0); } }")
        .source();
  };
  EXPECT_NE(source("").find("__restrict__ x"), std::string::npos);
  EXPECT_EQ(source(".async").find("__restrict__"), std::string::npos);
}

std::string with_registers(const std::string& producer, int lowered, int raised) {
  return "__co__ void k(global s32 [1] y) { parallel b by 1 : block {\n"
         "  parallel wg by 3 : group-4, t by 128 : thread {\n"
         "    inthreads.async (" +
         producer + ") { call croq::cuda::setreg_dec(" + std::to_string(lowered) +
         "); }\n"
         "    inthreads.async (wg > 0) { call croq::cuda::setreg_inc(" +
         std::to_string(raised) +
         "); }\n"
         "}}}\n";
}

TEST(Ordering, RegistersMoveOnlyWhenTheRequestsCanBeMet) {
  EXPECT_THAT(ordering_of(with_registers("wg == 0", 40, 232)),
              ElementsAre("lower_registers<40>", "raise_registers<232>"));
  EXPECT_THAT(ordering_of(with_registers("wg == 0 && b == 1", 40, 232)), ElementsAre());
}

TEST(Ordering, RegistersStayWhenThoseWhoGiveThemUpMayHaveLeft) {
  std::string source = with_registers("wg == 0", 40, 232);
  source.insert(source.find("inthreads"), "if (wg == 0) { yield; }\n");
  EXPECT_THAT(ordering_of(source), ElementsAre());
}

TEST(Ordering, MaxnregIsLoweredToWhatTheBlockHasRoomFor) {
  const auto source = [](const std::string& registers) {
    return Loaded("__co__ void k(global s32 [416] y) { [[maxnreg(" + registers +
                  ")]] parallel b by 1 : block { parallel t by 416 : thread { y.at(t) = t; } } }")
        .source();
  };
  EXPECT_EQ(occurrences(source("100"), "__maxnreg__(100)"), 1);
  EXPECT_EQ(occurrences(source("152"), "__maxnreg__(128)"), 1);
}

/// Two warps wait on `slot` and then copy together.
int barriers_after_wait_on(const std::string& slot) {
  const std::string source = Loaded(R"(__co__ void k(global f32 [2, 32] y) {
    parallel b by 1 : block {
      shared f32 [2, 32] s;
      shared event<32> full[2];
      parallel w by 4 : group, t by 32 : thread {
        inthreads.async (w >= 2) { s.at(w - 2, t) = 1.0f; trigger full.at(w - 2); }
        inthreads.async (w < 2) { wait full.at()" +
                                    slot + "); dma.copy s => y; }}}}")
                                 .source();
  return occurrences(source, "cq::sync_warps");
}

TEST(Ordering, AWaitStandsInForABarrierOnlyIfAllParticipantsMakeItAlike) {
  EXPECT_EQ(barriers_after_wait_on("0"), 0);
  EXPECT_EQ(barriers_after_wait_on("w"), 1);
}

TEST(Ordering, AnEventInALoopIsInvalidatedBeforeItIsSetUpAgain) {
  const auto with = [](const std::string& head) {
    return Loaded("__co__ void k() { parallel b by 1 : block { " + head +
                  "{ shared event<32> e[1]; parallel t by 32 : thread { trigger e.at(0); wait "
                  "e.at(0); } } } }")
        .source();
  };
  EXPECT_EQ(occurrences(with("if (b == 0)"), "cq::reset_events"), 0);
  EXPECT_EQ(occurrences(with("foreach i in [3]"), "cq::reset_events"), 1);
  EXPECT_EQ(occurrences(with("foreach i in [3]"), "cq::init_events"), 1);
}

TEST(Ordering, AThreadFencesItsWriteBeforeItLeaves) {
  const std::string source = Loaded(in_block(R"(
      if (t >= 64) { p.at(0, t - 64) = x.at(0, 0); yield; }
      sync.barrier : block;
      if (t == 0) { tma.copy p.subspan(1, 64).at(0, 0) => y.subspan(1, 64).at(0, 0); })"))
                                 .source();
  EXPECT_LT(source.find("cq::fence_proxy_shared"), source.find("return;"));
}

TEST(Tma, AStoreThatEndsWithinAChunkIsLeftToItsThread) {
  const auto source = [](const std::string& columns) {
    return Loaded(R"(__co__ void k(global f32 [8, 64] y) { parallel b by 1 : block {
      shared f32 [8, 64] tile;
      parallel t by 64 : thread { foreach r in [8] { tile.at(r, t) = 1.0f; } }
      tma.copy tile => y.view(8, )" +
                  columns + ").from(0, 0).subspan(8, 64).at(0, 0); } }")
        .source();
  };
  EXPECT_EQ(occurrences(source("52"), "cq::commit_stores"), 1);
  EXPECT_EQ(occurrences(source("50"), "cq::commit_stores"), 0);
}

TEST(Ordering, AnEventBetweenBlocksOrdersGlobalMemoryOnlyIfThatIsWritten) {
  const auto with = [](const std::string& before) {
    return Loaded(
               "__co__ void k(global s32 [2, 128] y) { parallel rank by 2 : cluster {\n"
               "  parallel b by 2 : block { shared event done[1];\n"
               "    parallel wg by 1 : group-4, t by 128 : thread {\n" +
               before + "trigger.cluster done.at(0); wait done.at(0); }}}}\n")
        .source();
  };
  EXPECT_EQ(occurrences(with(""), "cq::fence_cluster"), 0);
  EXPECT_EQ(occurrences(with("y.at(b, t) = t;"), "cq::fence_cluster"), 2);
}

TEST(Checks, IndicesAreCheckedOnlyWhenAskedAndNotProved) {
  Loaded loaded(
      "__co__ void k(global s32 [8] x, global s32 [8] y) { parallel t by 8 { y.at(t) = "
      "x.at(x.at(t)); } }");
  EXPECT_EQ(occurrences(loaded.source(), "cq::require"), 0);
  loaded.options.checks = RuntimeChecks::All;
  EXPECT_EQ(occurrences(loaded.source(), "k.co:1: an index of `x` is out of bounds"), 1);
  EXPECT_EQ(occurrences(loaded.source(), "an index of `y`"), 0);
  loaded.program.entries.front().bounds_proved = true;
  EXPECT_EQ(occurrences(loaded.source(), "cq::require"), 0);
}

}  // namespace
}  // namespace croq::codegen::testing
