#pragma once

#include <gmock/gmock.h>

#include "api/device_code.h"
#include "api/diff/skeleton.h"
#include "interp/run.h"
#include "ir/validate.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {

inline std::string_view bytes_of(const interp::Tensor& tensor) {
  if (tensor.data == nullptr) return {};
  return {reinterpret_cast<const char*>(tensor.data), tensor.bytes()};
}

inline std::vector<std::string> faults_of(const interp::RunResult& result) {
  std::vector<std::string> faults;
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::Note) continue;
    faults.push_back(std::to_string(finding.location.line) + ": " + finding.message);
  }
  return faults;
}

/// Gives the number of runs that were compared.
inline int expect_same_meaning(api::LoadedFile file) {
  const auto device_code = api::load_device_code(file, {});
  const interp::RunOptions options{.device_code = device_code.get()};
  int compared = 0;
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    SCOPED_TRACE(file.report.path + ": " + kernel->name);
    const ir::Kernel optimised = optimise(*kernel, *options.target);
    EXPECT_THAT(ir::validate(optimised), ::testing::IsEmpty());
    // Atomics may apply in another order once barriers are gone.
    const bool ordered = std::ranges::none_of(kernel->stmts, [](const ir::Stmt& stmt) {
      return std::holds_alternative<ir::Atomic>(stmt.op);
    });
    for (const Scenario& scenario : verdict::choose_scenarios(api::skeleton_of(*kernel), {}, 2)) {
      const auto first = interp::make_arguments(*kernel, scenario, options);
      const auto second = interp::make_arguments(*kernel, scenario, options);
      const interp::RunResult before = interp::run(*kernel, first, options);
      if (!faults_of(before).empty()) continue;
      const interp::RunResult after = interp::run(optimised, second, options);
      EXPECT_THAT(faults_of(after), ::testing::IsEmpty());
      ++compared;
      if (!ordered) continue;
      EXPECT_TRUE(bytes_of(before.tensor) == bytes_of(after.tensor));
      for (size_t nth = 0; nth < first.size(); ++nth)
        EXPECT_TRUE(bytes_of(first[nth].tensor) == bytes_of(second[nth].tensor)) << nth;
    }
  }
  return compared;
}

}  // namespace croq::codegen::testing
