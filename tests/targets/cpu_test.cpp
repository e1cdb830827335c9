#include "tests/targets/tools.h"

namespace croq::targets {
namespace {

void expect_agreement(Words files) {
  files.insert(files.begin(), {"diff", "-t", "cpu", "--launches", "1", "--launch-timeout", "120"});
  const Ran diff = run_croq(files);
  EXPECT_EQ(diff.status, 0) << diff.text;
  EXPECT_THAT(diff.text, HasSubstr("agrees"));
}

TEST(Cpu, AgreesOnTheTutorial) { expect_agreement(correct_files("corpus/tutorial")); }
TEST(Cpu, AgreesOnTheLibraryKernels) { expect_agreement(correct_files("corpus/kernels")); }
TEST(Cpu, AgreesOnTheLegacyDialect) { expect_agreement(correct_files("corpus/legacy")); }
TEST(Cpu, AgreesOnTheRepairedFaults) { expect_agreement(correct_files("corpus/faults")); }
TEST(Cpu, AgreesOnBlocksThatPassResults) {
  for (const auto& [name, shape] : {std::pair("stream_k.co", "M=64,N=128,K=448"),
                                    {"single_pass_scan.co", "N=2000"},
                                    {"last_block.co", "M=200"}}) {
    expect_agreement({source_path("corpus/blocks/") + name, "--shape", shape, "--no-verify"});
  }
}
TEST(Cpu, RunsTheNearestVariantThatAcceptsTheShape) {
  const TemporaryDirectory folder;
  const Ran built =
      run_croq({"build", "-t", "cpu", kernel_path("variants.co"), "-o", folder / "k", "--variant",
                "N=8:MARK=1,STEP=4", "--variant", "N=1024:MARK=2,STEP=256"});
  ASSERT_EQ(built.status, 0) << built.text;
  EXPECT_EQ(run({folder / "k"}).text, "112210");
}
TEST(Cpu, AgreesOnEveryFormOfEachOperation) {
  expect_agreement(correct_files("tests/codegen/kernels"));
}
TEST(Cpu, AgreesOnMeetingsAndDevices) {
  expect_agreement({kernel_path("threads.co"), kernel_path("hetero.co")});
}

TEST(Cpu, ReportsADeadlockInsteadOfHanging) {
  const TemporaryDirectory folder;
  write_file(folder / "k.co", R"(
__co__ void stuck(s32 [1] x) {
  parallel t by 64 : thread {
    if (t < 32 + x.at(0)) __bar_sync(1, 64);
  }
}
int main() {
  auto x = choreo::make_spandata<choreo::s32>(1);
  x.data()[0] = 0;
  stuck(x.view());
}
)");
  const Ran built = run_croq({"build", "-t", "cpu", folder / "k.co", "-o", folder / "k"});
  ASSERT_EQ(built.status, 0) << built.text;
  const Ran ran = run({folder / "k"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.text, HasSubstr("k.co:3: the kernel failed: deadlock"));
}

TEST(Cpu, SpinLoopsEndOnAnyNumberOfCores) {
  const TemporaryDirectory folder;
  const Ran built = run_croq({"build", "-t", "cpu", kernel_path("waits.co"), "-o", folder / "k"});
  ASSERT_EQ(built.status, 0) << built.text;
  for (const std::string cores : {"1", "3", "12"})
    EXPECT_EQ(run({folder / "k"}, {"CROQ_CPU_CORES=" + cores}).text, "PASS\n") << cores;
}

TEST(Cpu, AFailedBlockEndsThoseThatWaitForIt) {
  const TemporaryDirectory folder;
  write_file(folder / "k.co", R"(
__co__ void orphan(s32 [1] x) {
  s32 [2] here {0};
  parallel b by 2 : block {
    __atomic_store(here.at(b), 1);
    while (__atomic_load(here.at(1 - b)) < b + 1) {}
    assert(x.at(0) > 0, "given up");
  }
}
int main() {
  auto x = choreo::make_spandata<choreo::s32>(1);
  x.data()[0] = 0;
  orphan(x.view());
}
)");
  const Ran built = run_croq(
      {"build", "-t", "cpu", folder / "k.co", "--runtime-check", "all", "-o", folder / "k"});
  ASSERT_EQ(built.status, 0) << built.text;
  EXPECT_THAT(run({folder / "k"}, {"CROQ_CPU_CORES=2"}).text, HasSubstr("given up"));
}

class Sanitizer : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT("c++");
    write_file(folder_ / "k.cpp", "int main() {}\n");
    if (compile_and_run().status != 0) GTEST_SKIP() << "ThreadSanitizer does not work here";
  }

  Ran watch(const std::string& path, Words options = {}) {
    options.insert(options.begin(), {"build", "-t", "cpu", path, "-o", folder_ / "k.cpp"});
    const Ran built = run_croq(options);
    return built.status != 0 ? built : compile_and_run();
  }

 private:
  Ran compile_and_run() {
    const Ran compiled =
        run({"c++", "-std=c++17", "-w", "-fsanitize=thread", "-g1",
             "-I" + source_path("runtime/include"), "-I" + source_path("corpus/kernels"),
             folder_ / "k.cpp", "-o", folder_ / "k"});
    return compiled.status != 0 ? compiled : run({folder_ / "k"}, {"TSAN_OPTIONS=halt_on_error=1"});
  }

  TemporaryDirectory folder_;
};

TEST_F(Sanitizer, FindsNoRaceInBarriersEventsOrCopies) {
  for (const std::string& path : {kernel_path("threads.co"), kernel_path("waits.co"),
                                  source_path("corpus/kernels/double_buffer.co"),
                                  source_path("corpus/kernels/gemm_warp_specialised.co")}) {
    const Ran ran = watch(path);
    EXPECT_EQ(ran.status, 0) << path << ran.text;
    EXPECT_THAT(ran.text, HasSubstr("PASS"));
  }
}

TEST_F(Sanitizer, SeesAMissingBarrier) {
  const Ran ran = watch(kernel_path("threads.co"), {"-DFORGET_THE_BARRIER"});
  EXPECT_THAT(ran.text, testing::AllOf(HasSubstr("data race"), HasSubstr("threads.co:")));
}

TEST(DeviceCpu, RunsBesideAGpuInTheInterpreter) {
  const Ran ran = run_croq({"verify", kernel_path("hetero.co")});
  EXPECT_EQ(ran.status, 0) << ran.text;
}

TEST(DeviceCpu, TakesTurnsOnlyWhereResidentThreadsMayWaitForOneAnother) {
  const Ran built = run_croq({"build", kernel_path("waits.co"), "-D", "WHERE=cpu", "--no-verify",
                              "--emit", "source", "-o", "-"});
  EXPECT_THAT(built.text, testing::ContainsRegex("serial::launch\\([^\n]*lower_blocks"));
  EXPECT_THAT(built.text, testing::ContainsRegex("launch_in_turns\\([^\n]*later_thread"));
  EXPECT_THAT(built.text, testing::ContainsRegex("launch_in_turns\\([^\n]*all_meet"));
}

TEST(DeviceCpu, ThreadsThatTakeTurnsKeepTheirPlaceAndReportFailures) {
  SKIP_WITHOUT("c++");
  const TemporaryDirectory folder;
  write_file(folder / "k.cpp", R"(
#include <croq/kernel/failure.h>
#include <croq/kernel/scalar.h>
#include <croq/kernel/serial.h>
using namespace croq;
int main() {
  for (const bool cooperative : {false, true}) {
    int turn[3] = {};
    serial::launch_in_turns({{3, 1, 1}, 2, 4, cooperative, 1}, [&] {
      const int place = 1 - serial::threadIdx.x + (cooperative ? 4 - 2 * serial::blockIdx.x : 0);
      int* flag = turn + (cooperative ? 0 : serial::blockIdx.x);
      while (serial::atomic_load(flag) != place) continue;
      printf("%u.%u ", serial::blockIdx.x, serial::threadIdx.x);
      serial::atomic_store(flag, place + 1);
    });
  }
  try {
    const int never = 0;
    serial::launch_in_turns({{1, 1, 1}, 2, 0, false, 1}, [&] {
      serial::require(serial::threadIdx.x == 0, "failed");
      while (serial::atomic_load(&never) == 0) continue;
    });
  } catch (const kernel::Failure& failure) {
    puts(failure.message);
  }
}
)");
  for (const char* crew : {"-DFIBERS", "-DCROQ_SYSTEM_THREADS"}) {
    const Ran compiled =
        run({"c++", "-std=c++17", "-w", "-pthread", crew, "-I" + source_path("runtime/include"),
             folder / "k.cpp", "-o", folder / "k"});
    ASSERT_EQ(compiled.status, 0) << compiled.text;
    EXPECT_EQ(run({folder / "k"}).text, "0.1 0.0 1.1 1.0 2.1 2.0 2.1 2.0 1.1 1.0 0.1 0.0 failed\n");
  }
}

TEST(DeviceCpu, CompilesIntoACudaLibrary) {
  const TemporaryDirectory folder;
  const Ran built = run_croq({"build", kernel_path("hetero.co"), "-o", folder / "k.so"});
  if (built.text.find("nvcc was not found") != std::string::npos) GTEST_SKIP() << built.text;
  EXPECT_EQ(built.status, 0) << built.text;
}

}  // namespace
}  // namespace croq::targets
