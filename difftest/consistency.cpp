#include "difftest/consistency.h"

#include <algorithm>

#include "difftest/compare.h"
#include "runtime/include/croq/abi.h"
#include "support/error.h"

namespace croq::difftest {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 40;

void require(bool holds, const std::string& what) {
  if (!holds) throw UsageError(what + " is not valid");
}

int64_t checked_elements(const std::string& name, ir::Type type,
                         const std::vector<int64_t>& shape) {
  require(type <= ir::Type::F64, "the type of `" + name + "`");
  require(shape.size() <= CROQ_MAX_RANK, "the rank of `" + name + "`");
  int64_t nonzero_product = 1;
  for (const int64_t extent : shape) {
    require(extent >= 0 && extent <= kMaxElements / nonzero_product, "the shape of `" + name + "`");
    nonzero_product *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : nonzero_product;
}

bool has_parameter(const Case& work, const Output& output) {
  if (output.parameter == kReturned) return true;
  if (output.parameter < 0 || output.parameter >= std::ssize(work.inputs)) return false;
  const Input& input = work.inputs[output.parameter];
  return input.kind != Input::Kind::Scalar && input.type == output.type &&
         input.shape == output.shape;
}

bool has_contents(const Output& output, int64_t elements) {
  const int64_t size = ir::byte_size(output.type);
  if (output.sampled) {
    return output.hashes.empty() && std::ssize(output.values) == std::ssize(output.sample) * size &&
           std::ranges::all_of(output.sample,
                               [&](int64_t index) { return index >= 0 && index < elements; });
  }
  if (output.hashes.empty()) return std::ssize(output.values) == elements * size;
  return std::ssize(output.hashes) == count_tiles(output.shape);
}

void check_case(const Case& work) {
  for (const Input& input : work.inputs) {
    require(input.kind <= Input::Kind::Stored, "the kind of `" + input.name + "`");
    checked_elements(input.name, input.type, input.shape);
  }
  for (const Output& output : work.outputs) {
    const int64_t elements = checked_elements(output.name, output.type, output.shape);
    require(has_parameter(work, output), "the parameter of `" + output.name + "`");
    require(has_contents(output, elements), "the expected value of `" + output.name + "`");
  }
}

}  // namespace

void check_consistency(const Unit& unit) {
  require(unit.language.dialect.value_or(ir::Dialect::Current) <= ir::Dialect::Legacy,
          "the dialect");
  for (const CompiledKernel& compiled : unit.compiled_kernels) {
    require(compiled.library < unit.libraries.size(), "the library of `" + compiled.kernel + "`");
    for (const Case& work : compiled.cases) check_case(work);
    if (!compiled.peer) continue;
    const std::string peer = "the peer of `" + compiled.kernel + "`";
    require(compiled.peer->library < unit.libraries.size() && !compiled.cases.empty(), peer);
    for (const Output& output : compiled.peer->outputs) {
      checked_elements(output.name, output.type, output.shape);
      require(has_parameter(compiled.cases.back(), output), peer);
    }
  }
}

}  // namespace croq::difftest
