#pragma once

#include <fmt/core.h>

#include <string>

#include "difftest/pack.h"
#include "difftest/prepare.h"
#include "support/system/files.h"

namespace croq::difftest {

/// The job for one kernel of `fixture/library.cpp`, at two shapes.
inline Unit fixture_unit(const std::string& name, Rule rule = {}) {
  Unit unit{.path = name + ".co", .backend = "cpu"};
  unit.text = fmt::format(R"(__co__ auto {}(f32 [M, N] x) {{
  f32 [M, N] y;
  parallel row by M : block, t by N : thread {{
    y.at(row, t) = 2.0f * x.at(row, t) + 1.0f;
  }}
  return y;
}})",
                          name);
  unit.libraries.push_back({true, read_file(CROQ_FIXTURE, kMaxUnitBytes)});
  Sources sources;
  const ir::Module module =
      frontend::compile(sources, sources.add(unit.path, unit.text), {}).module;
  const ir::Kernel& kernel = module.kernels.at(0);
  CompiledKernel& compiled = unit.compiled_kernels.emplace_back(
      CompiledKernel{.kernel = name, .line = 1, .rule = std::move(rule)});
  for (const int64_t columns : {9, 100}) {
    const Scenario scenario{.shape = {{"M", 4}, {"N", columns}}, .seed = 3};
    const Stimulus stimulus =
        make_stimulus(kernel, scenario, interp::make_arguments(kernel, scenario, {}));
    compiled.cases.push_back(interpret(kernel, stimulus, {}, !compiled.rule.exact()).work.value());
  }
  return unit;
}

}  // namespace croq::difftest
