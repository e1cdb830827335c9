#include "difftest/inputs.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "difftest/compare.h"
#include "interp/arguments.h"
#include "support/error.h"

namespace croq::difftest {
namespace {

constexpr size_t kLargeInputBytes = size_t{1} << 20;
constexpr size_t kMaxRememberedBytes = size_t{4} << 30;

}  // namespace

interp::Tensor draw(const Input& input, const Scenario& scenario) {
  interp::Tensor tensor = interp::Tensor::zeros(input.type, input.shape);
  const auto range = scenario.ranges.find(input.name);
  interp::fill_randomly(tensor, scenario.seed, input.position,
                        range != scenario.ranges.end() ? &range->second : nullptr);
  return tensor;
}

interp::Tensor InputMaker::tensor(const Input& input, const Scenario& scenario) {
  if (input.kind != Input::Kind::Seeded) {
    interp::Tensor tensor = interp::Tensor::zeros(input.type, input.shape);
    std::memset(tensor.data, kPoison, tensor.bytes());
    std::memcpy(tensor.data, input.bytes.data(), std::min(input.bytes.size(), tensor.bytes()));
    return tensor;
  }
  if (const auto known = seeded_.find(input.bits); known != seeded_.end()) {
    return {input.type, input.shape, known->second.data, known->second.owner};
  }
  interp::Tensor tensor = draw(input, scenario);
  if (hash_bytes(bytes_of(tensor)) != input.bits) {
    throw UsageError(
        fmt::format("the seed gives `{}` other values here than where the pack was made; use one "
                    "version of Croq",
                    input.name));
  }
  if (tensor.bytes() >= kLargeInputBytes) {
    if (remembered_bytes_ + tensor.bytes() > kMaxRememberedBytes) {
      seeded_.clear();
      remembered_bytes_ = 0;
    }
    seeded_.emplace(input.bits, tensor);
    remembered_bytes_ += tensor.bytes();
  }
  return tensor;
}

std::vector<interp::Argument> InputMaker::arguments(const Case& work) {
  std::vector<interp::Argument> arguments;
  for (const Input& input : work.inputs) {
    if (input.kind == Input::Kind::Scalar) {
      arguments.push_back({.scalar = std::bit_cast<interp::Scalar>(input.bits)});
    } else {
      arguments.push_back({.tensor = tensor(input, work.scenario).clone()});
    }
  }
  return arguments;
}

}  // namespace croq::difftest
