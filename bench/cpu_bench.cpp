// The interpreter and the verifier against their yardsticks, with all checkers on.
#include <benchmark/benchmark.h>
#include <cblas.h>

#include <algorithm>
#include <chrono>
#include <sstream>

#include "driver/batch.h"
#include "driver/cli.h"
#include "interp/run.h"
#include "support/system/process.h"

namespace croq {
namespace {

constexpr int kGemmSize = 2048;
constexpr double kScalarSteps = 96.0 * 96 * 96;
const char* const kScalarMatmul = CROQ_SOURCE_DIR "/bench/kernels/scalar_matmul.co";

void report_rate(benchmark::State& state, const char* name, double per_iteration) {
  state.counters[name] =
      benchmark::Counter(per_iteration, benchmark::Counter::kIsIterationInvariantRate);
}

void interpret(benchmark::State& state, const std::string& path, const Scenario& scenario,
               const interp::RunOptions& options) {
  const api::LoadedFile file = api::load_file(path, {});
  const ir::Kernel& kernel = *file.only_kernel();
  const std::vector<interp::Argument> arguments = interp::make_arguments(kernel, scenario, options);
  while (state.KeepRunning()) {
    const interp::RunResult result = interp::run(kernel, arguments, options);
    if (!result.finished || !result.findings.empty()) state.SkipWithError("the run was not clean");
  }
}

void gemm(benchmark::State& state, interp::Arithmetic arithmetic) {
  const int64_t size = state.range(0);
  interpret(state, CROQ_SOURCE_DIR "/corpus/kernels/gemm_warp_specialised.co",
            {.shape = {{"M", size}, {"N", size}, {"K", size}}},
            {.arithmetic = arithmetic, .jobs = static_cast<int>(state.range(1))});
  report_rate(state, "FLOP", 2.0 * size * size * size);
}

void openblas_sgemm(benchmark::State& state) {
  const int n = static_cast<int>(state.range(0));
  const std::vector<float> a(n * n, 0.5F);
  std::vector<float> c(n * n);
  openblas_set_num_threads(static_cast<int>(state.range(1)));
  while (state.KeepRunning()) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, n, 1, a.data(), n, a.data(), n, 0,
                c.data(), n);
  }
  report_rate(state, "FLOP", 2.0 * n * n * n);
}

void scalar_matmul(benchmark::State& state) {
  interpret(state, kScalarMatmul, {}, {.jobs = static_cast<int>(state.range(0))});
  report_rate(state, "multiply-adds", kScalarSteps);
}

void vector_add(benchmark::State& state) {
  interpret(state, CROQ_SOURCE_DIR "/corpus/tutorial/1_vector_add.co",
            {.shape = {{"N", state.range(0)}}}, {});
  report_rate(state, "elements", static_cast<double>(state.range(0)));
}

void mock_matmul(benchmark::State& state, const std::string& program) {
  while (state.KeepRunning()) {
    if (!run_process({{program, "-t", "gpu", kScalarMatmul}}).succeeded())
      state.SkipWithError("the mock interpreter failed");
  }
  report_rate(state, "multiply-adds", kScalarSteps);
}

void verify_corpus(benchmark::State& state) {
  std::vector<double> seconds;
  while (state.KeepRunning()) {
    for (const std::string& path : driver::source_paths({CROQ_SOURCE_DIR "/corpus"})) {
      std::stringstream stream;
      driver::Console console{stream, stream, stream};
      const auto start = std::chrono::steady_clock::now();
      driver::run_cli({"verify", path}, console);
      seconds.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
  std::sort(seconds.begin(), seconds.end());
  state.counters["median_s"] = seconds[seconds.size() / 2];
  state.counters["max_s"] = seconds.back();
}

benchmark::internal::Benchmark* timed(benchmark::internal::Benchmark* entry) {
  return entry->UseRealTime()->Unit(benchmark::kMillisecond);
}

void register_all(const std::string& mock) {
  using benchmark::RegisterBenchmark;
  for (auto* entry : {RegisterBenchmark("openblas_sgemm", openblas_sgemm),
                      RegisterBenchmark("gemm_fast", gemm, interp::Arithmetic::Fast),
                      RegisterBenchmark("gemm_exact", gemm, interp::Arithmetic::Exact)}) {
    timed(entry)->ArgNames({"size", "jobs"})->ArgsProduct({{kGemmSize}, {1, 2}});
  }
  timed(RegisterBenchmark("scalar_matmul", scalar_matmul))->ArgName("jobs")->Arg(1)->Arg(2);
  if (!mock.empty()) timed(RegisterBenchmark("mock_matmul", mock_matmul, mock));
  timed(RegisterBenchmark("vector_add", vector_add))->Arg(1'000'000)->Arg(10'000'000);
  timed(RegisterBenchmark("verify_corpus", verify_corpus))->Iterations(1);
}

}  // namespace
}  // namespace croq

/// Besides Google Benchmark's options it takes one operand: the path of Choreo's `co-mock`.
int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  croq::register_all(argc > 1 ? argv[1] : "");
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
