#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "difftest/job.h"
#include "interp/run.h"

namespace croq::difftest {

/// Fills what nothing has written yet. In every float type it is a large finite number, so it
/// passes for neither a likely result nor a NaN.
constexpr unsigned char kPoison = 0x7B;

inline std::string_view bytes_of(const interp::Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data), tensor.bytes()};
}

/// The elements that the scenario's seed gives an input, whatever its kind.
interp::Tensor draw(const Input& input, const Scenario& scenario);

/// Turns inputs back into tensors. It remembers the large seeded ones, since the candidates of a
/// search all share them.
class InputMaker {
 public:
  /// Not to be written. Throws `UsageError` if the seed gives other elements than it did when the
  /// input was described.
  interp::Tensor tensor(const Input& input, const Scenario& scenario);
  /// Fresh copies, for the interpreter.
  std::vector<interp::Argument> arguments(const Case& work);

 private:
  std::map<uint64_t, interp::Tensor> seeded_;
  size_t remembered_bytes_ = 0;
};

}  // namespace croq::difftest
