#include "runtime/include/croq/mpi/tile.h"
#include "tests/targets/tools.h"

namespace croq::targets {
namespace {

using mpi::Span;
using testing::Not;

/// The ranks talk through shared memory, and the launcher over the loopback interface.
Ran mpirun(int ranks, const std::string& program) {
  return run(
      {"mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl",
       "self,vader", "--mca", "oob_tcp_if_include", "lo", "-np", std::to_string(ranks), program},
      {"OMPI_MCA_plm_rsh_agent=false"});
}

std::string build(const TemporaryDirectory& folder, const std::string& path) {
  const Ran built = run_croq({"build", "-t", "cpu", path, "-o", folder / "k"});
  EXPECT_EQ(built.status, 0) << built.text;
  return folder / "k";
}

TEST(Mpi, FourRanksMatchTheInterpreterAndOtherNumbersAreRefused) {
  SKIP_WITHOUT("mpicc");
  SKIP_WITHOUT("mpirun");
  const TemporaryDirectory folder;
  const std::string path = source_path("tests/files/ranks/matmul.co");
  const std::string program = build(folder, path);
  const Ran interpreted = run_croq({"run", path});
  ASSERT_THAT(interpreted.text, testing::StartsWith("PASS"));
  const Ran four = mpirun(4, program);
  EXPECT_EQ(four.status, 0);
  EXPECT_THAT(four.text, HasSubstr(interpreted.text.substr(0, interpreted.text.find('\n'))));
  for (const Ran& wrong : {mpirun(3, program), run({program})}) {
    EXPECT_EQ(wrong.status, 1);
    EXPECT_THAT(wrong.text, HasSubstr("matmul.co:14: this level needs 4 ranks"));
  }
}

TEST(Mpi, ARankThatFailsEndsTheJob) {
  SKIP_WITHOUT("mpicc");
  SKIP_WITHOUT("mpirun");
  const TemporaryDirectory folder;
  const Ran ran = mpirun(4, build(folder, kernel_path("failing_rank.co")));
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.text, testing::AllOf(HasSubstr("rank 2: "), HasSubstr("this rank gives up"),
                                       Not(HasSubstr("returned"))));
}

TEST(Mpi, TilesHoldAllThatARankTouches) {
  SKIP_WITHOUT("mpicc");
  const Ran diff = run_croq({"diff", "-t", "cpu", source_path("tests/files/ranks/patterns.co"),
                             source_path("tests/files/ranks/matmul.co")});
  EXPECT_EQ(diff.status, 0) << diff.text;
  EXPECT_THAT(diff.text, HasSubstr("agrees bit for bit"));
}

TEST(Mpi, ATileIsTheBoxAroundItsAccesses) {
  mpi::Tile tile({4, 10}, 2, true);
  tile.add({Span::of(1), Span::between(5, 6)});
  tile.add({Span::of(2), Span::between(7, 99)});
  tile.add({Span::of(4), Span::any()});
  std::vector<std::pair<mpi::s64, mpi::s64>> rows;
  tile.each_row([&](mpi::s64 at, mpi::s64 bytes) { rows.emplace_back(at, bytes); });
  EXPECT_THAT(rows, testing::ElementsAre(testing::Pair(30, 10), testing::Pair(50, 10)));
}

TEST(Mpi, SpansHoldEveryResult) {
  using Value = mpi::s64 (*)(mpi::s64, mpi::s64);
  const std::pair<Span (*)(Span, Span), Value> operations[] = {
      {mpi::add, kernel::add}, {mpi::sub, kernel::sub}, {mpi::mul, kernel::mul},
      {mpi::div, kernel::div}, {mpi::rem, kernel::rem}, {mpi::cdiv, kernel::cdiv},
      {mpi::min, kernel::min}, {mpi::max, kernel::max}};
  std::vector<Span> spans = {Span::any()};
  for (int low = -4; low <= 7; ++low) {
    for (int high = low; high <= 7; high += 2) spans.push_back(Span::between(low, high));
  }
  const auto holds = [](Span a, Span b, Span result, Value value) {
    for (mpi::s64 x = std::max(a.low, -9LL); x <= std::min(a.high, 9LL); ++x) {
      for (mpi::s64 y = std::max(b.low, -9LL); y <= std::min(b.high, 9LL); ++y) {
        if (y != 0 && (value(x, y) < result.low || value(x, y) > result.high)) return false;
      }
    }
    return true;
  };
  for (const auto& [on_spans, on_values] : operations) {
    for (const Span a : spans) {
      for (const Span b : spans)
        ASSERT_TRUE(holds(a, b, on_spans(a, b), on_values))
            << a.low << ".." << a.high << ", " << b.low << ".." << b.high;
    }
  }
}

}  // namespace
}  // namespace croq::targets
