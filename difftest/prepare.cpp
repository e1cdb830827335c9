#include "difftest/prepare.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "difftest/compare.h"
#include "difftest/inputs.h"
#include "ir/contract.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "support/error.h"

namespace croq::difftest {
namespace {

Input describe_tensor(const std::string& name, size_t position, const interp::Tensor& tensor,
                      const Scenario& scenario) {
  Input input{name,        position,     Input::Kind::Seeded,
              tensor.type, tensor.shape, hash_bytes(bytes_of(tensor))};
  if (bytes_of(draw(input, scenario)) != bytes_of(tensor)) {
    input.kind = Input::Kind::Stored;
    input.bytes = bytes_of(tensor);
  }
  return input;
}

/// Evenly spaced among the elements that changed.
std::vector<int64_t> sample_changes(const interp::Tensor& before, const interp::Tensor& after) {
  constexpr int64_t kStretch = 512;
  const int size = ir::byte_size(after.type);
  const int64_t count = after.size();
  std::vector<int64_t> changed;
  for (int64_t first = 0; first < count; first += kStretch) {
    const int64_t end = std::min(count, first + kStretch);
    if (std::memcmp(before.element(first), after.element(first), (end - first) * size) == 0)
      continue;
    for (int64_t index = first; index < end; ++index) {
      if (std::memcmp(before.element(index), after.element(index), size) != 0) {
        changed.push_back(index);
      }
    }
  }
  // An odd step meets every position within a tile.
  const size_t step =
      (changed.size() / kMaxSampleElements + (changed.size() > kMaxSampleElements)) | 1;
  std::vector<int64_t> sample;
  for (size_t nth = 0; nth < changed.size(); nth += step) sample.push_back(changed[nth]);
  return sample;
}

Output whole_output(std::string name, int parameter, const interp::Tensor& tensor,
                    bool keep_values) {
  Output output{std::move(name), parameter, tensor.type, tensor.shape};
  if (keep_values || tensor.shape.empty()) {
    output.values = bytes_of(tensor);
  } else {
    output.hashes = hash_tiles(tensor.type, tensor.shape, bytes_of(tensor));
  }
  return output;
}

Output sampled_output(std::string name, int parameter, const interp::Tensor& before,
                      const interp::Tensor& after) {
  Output output{std::move(name), parameter, after.type, after.shape};
  output.sampled = true;
  output.sample = sample_changes(before, after);
  output.values = gather(after.type, bytes_of(after), output.sample);
  return output;
}

interp::Tensor returned_by(const ir::Kernel& kernel, const interp::RunResult& result) {
  if (kernel.result->rank > 0) return result.tensor;
  interp::Tensor scalar = interp::Tensor::zeros(kernel.result->type, {});
  interp::write_element(scalar.type, scalar.data, result.scalar);
  return scalar;
}

}  // namespace

std::vector<bool> read_buffers(const ir::Kernel& kernel) {
  std::vector<bool> read(kernel.buffers.size());
  const auto mark = [&](ir::ViewId view) { read[kernel[view].buffer.index()] = true; };
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    for (const ir::ViewId view : ir::operands_of(stmt).read) mark(view);
    ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.op == ir::Op::Load) mark(expr.view);
    });
  });
  return read;
}

ir::BufferId returned_buffer(const ir::Kernel& kernel) {
  ir::BufferId buffer;
  bool several = false;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* returned = std::get_if<ir::Return>(&stmt.op);
    if (returned == nullptr) return;
    several |= buffer && buffer != returned->buffer;
    buffer = returned->buffer;
  });
  return several ? ir::BufferId() : buffer;
}

Stimulus make_stimulus(const ir::Kernel& kernel, const Scenario& scenario,
                       std::vector<interp::Argument> arguments) {
  const std::vector<bool> written = ir::written_buffers(kernel);
  const std::vector<bool> read = read_buffers(kernel);
  Stimulus stimulus{scenario, std::move(arguments)};
  for (size_t nth = 0; nth < kernel.parameters.size(); ++nth) {
    const ir::Parameter& parameter = kernel.parameters[nth];
    const auto& [tensor, scalar] = stimulus.arguments[nth];
    if (parameter.kind != ir::ParameterKind::Tensor) {
      // Every stream is the default one, on which the runner waits and times.
      const bool stream = parameter.kind == ir::ParameterKind::Stream;
      stimulus.inputs.push_back({.name = parameter.name,
                                 .position = nth,
                                 .bits = stream ? 0 : std::bit_cast<uint64_t>(scalar)});
    } else if (written[parameter.buffer.index()] && !read[parameter.buffer.index()] &&
               !ir::is_constrained(kernel, parameter)) {
      std::memset(tensor.data, kPoison, tensor.bytes());
      stimulus.inputs.push_back(
          {parameter.name, nth, Input::Kind::Poison, tensor.type, tensor.shape});
    } else {
      stimulus.inputs.push_back(describe_tensor(parameter.name, nth, tensor, scenario));
    }
  }
  return stimulus;
}

Reference interpret(const ir::Kernel& kernel, const Stimulus& stimulus, interp::RunOptions options,
                    bool keep_values) {
  const std::vector<bool> written = ir::written_buffers(kernel);
  std::vector<interp::Argument> arguments = stimulus.arguments;
  std::vector<int> outputs;
  for (size_t nth = 0; nth < std::min(kernel.parameters.size(), arguments.size()); ++nth) {
    const ir::BufferId buffer = kernel.parameters[nth].buffer;
    if (!buffer || !written[buffer.index()]) continue;
    arguments[nth].tensor = arguments[nth].tensor.clone();
    outputs.push_back(static_cast<int>(nth));
  }
  options.seed = stimulus.scenario.seed;
  options.blocks = stimulus.scenario.blocks;
  interp::RunResult result = interp::run(kernel, arguments, options);
  Reference reference{.findings = std::move(result.findings)};
  bool clean = result.finished;
  for (Finding& finding : reference.findings) {
    finding.scenario = stimulus.scenario;
    clean = clean && finding.severity == Severity::Note;
  }
  if (!clean) return reference;

  const bool sampled = !options.blocks.empty();
  Case& work = reference.work.emplace(Case{stimulus.scenario, stimulus.inputs});
  for (const int nth : outputs) {
    const std::string& name = kernel.parameters[nth].name;
    const interp::Tensor& tensor = arguments[nth].tensor;
    work.outputs.push_back(sampled
                               ? sampled_output(name, nth, stimulus.arguments[nth].tensor, tensor)
                               : whole_output(name, nth, tensor, keep_values));
  }
  if (!kernel.result) return reference;
  const interp::Tensor tensor = returned_by(kernel, result);
  const ir::BufferId buffer = returned_buffer(kernel);
  const std::string name = buffer ? kernel[buffer].name : "result";
  const auto is_it = [&](const interp::Argument& given) {
    return given.tensor.data == tensor.data;
  };
  if (!sampled || tensor.shape.empty()) {
    work.outputs.push_back(whole_output(name, kReturned, tensor, keep_values));
  } else if (std::none_of(arguments.begin(), arguments.end(), is_it)) {
    // The interpreter's fresh buffers hold zeros.
    const interp::Tensor fresh = interp::Tensor::zeros(tensor.type, tensor.shape);
    work.outputs.push_back(sampled_output(name, kReturned, fresh, tensor));
  }
  return reference;
}

Reference interpret_again(const ir::Kernel& kernel, const Case& work,
                          const interp::RunOptions& options, bool keep_values) {
  return interpret(kernel, {work.scenario, InputMaker().arguments(work), work.inputs}, options,
                   keep_values);
}

const codegen::Backend& require_compiler(std::string_view name) {
  const codegen::Backend* backend = codegen::find_backend(name);
  if (backend == nullptr) throw UsageError(fmt::format("this build has no '{}' backend", name));
  const std::string missing = backend->missing_tools(codegen::Artifact::Shared);
  if (!missing.empty()) throw UsageError(missing);
  return *backend;
}

std::string compile_library(const Unit& unit, std::string_view source) {
  return require_compiler(unit.backend)
      .compile(source, codegen::Artifact::Shared,
               {.target = unit.language.target, .fast_math = unit.fast_math})
      .bytes;
}

}  // namespace croq::difftest
