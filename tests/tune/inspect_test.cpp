#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "frontend/frontend.h"
#include "tune/inspect/native.h"
#include "tune/inspect/traffic.h"

namespace croq::tune {
namespace {

int64_t conflicts(int stride, int element_bytes, int lanes = 32) {
  std::vector<int64_t> offsets(32, -1);
  for (int lane = 0; lane < lanes; ++lane) offsets[lane] = lane * stride * element_bytes;
  return count_bank_conflicts(offsets, element_bytes);
}

TEST(Inspect, CountsBankConflicts) {
  EXPECT_EQ(conflicts(0, 4), 0);
  EXPECT_EQ(conflicts(1, 4), 0);
  EXPECT_EQ(conflicts(2, 4), 1);
  EXPECT_EQ(conflicts(32, 4), 31);
  EXPECT_EQ(conflicts(32, 4, 5), 4);
  EXPECT_EQ(conflicts(33, 4), 0);
  EXPECT_EQ(conflicts(2, 2), 0);
  EXPECT_EQ(conflicts(64, 2), 31);
  EXPECT_EQ(conflicts(1, 8), 0);
  EXPECT_EQ(conflicts(2, 8), 2);
}

TEST(Inspect, CountsTrafficByLine) {
  Sources sources;
  const FileId file =
      sources.add("k.co", R"(__co__ void k(global f32 [32, 32] x, global f32 [32, 32] y) {
  parallel b by 1 : block {
    shared f32 [32, 32] tile;
    dma.copy x => tile;
    parallel {i, j} by [32, 32] : thread {
      y.at(i, j) = tile.at(j, i) * 2.0f;
      sync.barrier : block;
      tile.at(i, j) = x.at(j, i);
    }
  }
})");
  const ir::Module module = frontend::compile(sources, file, {}).module;
  const Profile counted =
      profile(module.kernels.at(0), {}, {}, [](ir::BufferId, int64_t at) { return at * 4; });
  EXPECT_EQ(counted.lines.at(4).global_read, 4096);
  EXPECT_EQ(counted.lines.at(4).shared_written, 4096);
  EXPECT_EQ(counted.lines.at(6).bank_conflicts, 32 * 31);
  EXPECT_EQ(counted.lines.at(6).excess_sectors, 0);
  EXPECT_EQ(counted.lines.at(6).flops, 1024);
  EXPECT_EQ(counted.lines.at(8).bank_conflicts, 0);
  EXPECT_EQ(counted.lines.at(8).excess_sectors, 32 * 28);
  EXPECT_EQ(counted.launches.at(0).threads, 1024);
}

TEST(Inspect, CountsTheRequestsOfCopiesThatEachThreadMakes) {
  Sources sources;
  const FileId file = sources.add("k.co", R"(__co__ void k(global f32 [32, 32] x) {
  parallel b by 1 : block { parallel t by 32 : thread {
    local f32 [1, 4] own;
    dma.copy x.subspan(1, 4).at(t, 0) => own;
    dma.copy x.subspan(1, 4).at(t / 8, t % 8) => own;
  }}
})");
  const ir::Module module = frontend::compile(sources, file, {}).module;
  const Profile counted =
      profile(module.kernels.at(0), {}, {}, [](ir::BufferId, int64_t at) { return at * 4; });
  EXPECT_EQ(counted.lines.at(4).excess_sectors, 16);
  EXPECT_EQ(counted.lines.at(5).excess_sectors, 0);
}

TEST(Inspect, ReadsPtxas) {
  const std::vector<Resources> functions = parse_ptxas(R"(ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'gemm' for 'sm_90a'
ptxas info    : Function properties for gemm
    24 bytes stack frame, 20 bytes spill stores, 16 bytes spill loads
ptxas info    : Used 168 registers, used 1 barriers, 128 bytes smem
)");
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions[0].function, "gemm");
  EXPECT_EQ(functions[0].registers, 168);
  EXPECT_EQ(functions[0].spill_store_bytes, 20);
  EXPECT_EQ(functions[0].static_shared_bytes, 128);
}

TEST(Inspect, NamesWhatLimitsOccupancy) {
  const auto fit = [](int threads, int registers, int shared) {
    const Occupancy occupancy = occupancy_of(ir::default_target(), threads, registers, shared);
    return std::to_string(occupancy.warps) + " " + occupancy.limit;
  };
  EXPECT_EQ(fit(256, 32, 0), "64 threads");
  EXPECT_EQ(fit(256, 33, 0), "48 registers");
  EXPECT_EQ(fit(128, 32, 100 * 1024), "8 shared memory");
  EXPECT_EQ(fit(32, 32, 0), "32 blocks");
}

}  // namespace
}  // namespace croq::tune
