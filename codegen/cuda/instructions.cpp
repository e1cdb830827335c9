#include "codegen/cuda/instructions.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace croq::codegen::cuda {
namespace {

using ir::Type;

constexpr size_t kOperandsPerLine = 8;

std::string ptx_type(Type type) {
  if (type == Type::F8E4M3) return "e4m3";
  if (type == Type::F8E5M2) return "e5m2";
  return std::string(ir::name_of(type));
}

/// Tensor cores take an `F32` as a `TF32`.
std::string operand_type(Type type) { return ptx_type(type == Type::F32 ? Type::TF32 : type); }

/// The operands of one `asm`, which are numbered as they are added: outputs first.
class Operands {
 public:
  std::string input(std::string_view constraint, std::string_view value) {
    inputs_.push_back(fmt::format("\"{}\"({})", constraint, value));
    return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
  }

  std::string inputs(std::string_view array, int count, int stride) {
    std::vector<std::string> numbers;
    numbers.reserve(count);
    for (int nth = 0; nth < count; ++nth)
      numbers.push_back(input("r", fmt::format("{}[{}]", array, nth * stride)));
    return "{" + joined(numbers) + "}";
  }

  std::string accumulator(Type type, int count) {
    std::string numbers;
    for (int nth = 0; nth < count; ++nth) {
      outputs_.push_back(fmt::format("\"+{}\"(d[{}])", type == Type::F32 ? 'f' : 'r', nth));
      const bool breaks = nth % (2 * kOperandsPerLine) == 0;
      numbers += fmt::format("{}%{}", nth == 0 ? "" : breaks ? ", \"\n      \"" : ", ", nth);
    }
    return "{" + numbers + "}";
  }

  Instruction define(const std::string& name, const std::string& parameters, const std::string& ptx,
                     bool touches_memory) const {
    return {name, fmt::format("CROQ_DEVICE void {}({}) {{\n  asm volatile(\n      \"{}\"\n      "
                              ":{}\n      :{}{});\n}}\n",
                              name, parameters, ptx, listed(outputs_), listed(inputs_),
                              touches_memory ? "\n      : \"memory\"" : "")};
  }

 private:
  static std::string listed(const std::vector<std::string>& operands) {
    std::string text;
    for (size_t nth = 0; nth < operands.size(); ++nth) {
      text += (nth == 0 ? " " : nth % kOperandsPerLine == 0 ? ",\n        " : ", ") + operands[nth];
    }
    return text;
  }

  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

std::string as_identifier(std::string text) {
  std::ranges::replace(text, '.', '_');
  return text;
}

std::string accumulator_parameter(const MmaForm& form) {
  return form.accumulator == Type::F32 ? "float* d" : "unsigned* d";
}

/// Each thread holds two columns of every eight, in two rows.
int accumulator_words(const MmaForm& form) {
  return form.n / 2 * ir::byte_size(form.accumulator) / 4;
}

std::string types_of(const MmaForm& form) {
  return fmt::format("{}.{}.{}", ptx_type(form.accumulator), operand_type(form.a),
                     operand_type(form.b));
}

Instruction warp_instruction(const MmaForm& form) {
  Operands operands;
  const std::string d = operands.accumulator(form.accumulator, accumulator_words(form));
  const std::string a = operands.inputs("a", 4, 1);
  // B's registers alternate with those of the next eight columns.
  const std::string b = operands.inputs("b", form.sparse ? 4 : 2, 2);
  const std::string metadata = form.sparse ? ", " + operands.input("r", "metadata") + ", 0" : "";
  const std::string shape = fmt::format("m16n8k{}", form.k);
  return operands.define(
      as_identifier(fmt::format("mma{}.{}.{}", form.sparse ? ".sp" : "", shape, types_of(form))),
      accumulator_parameter(form) + ", const unsigned* a, const unsigned* b" +
          (form.sparse ? ", unsigned metadata" : ""),
      fmt::format("mma{}.sync.aligned.{}.row.col.{}.{} \"\n      \"{}, {}, {}, {}{};",
                  form.sparse ? ".sp::ordered_metadata" : "", shape, types_of(form),
                  ptx_type(form.accumulator), d, a, b, d, metadata),
      false);
}

Instruction warpgroup_instruction(const MmaForm& form) {
  Operands operands;
  std::vector<std::string> list = {operands.accumulator(form.accumulator, accumulator_words(form))};
  list.push_back(form.a_in_registers ? operands.inputs("a", 4, 1) : operands.input("l", "a"));
  list.push_back(operands.input("l", "b"));
  if (form.sparse) list.push_back(operands.input("r", "metadata") + ", 0");
  list.emplace_back("p");
  if (ir::is_float(form.a)) list.emplace_back("1, 1");
  if (ir::byte_size(form.a) == 2) {
    if (!form.a_in_registers) list.emplace_back(form.a_mn_major ? "1" : "0");
    list.emplace_back(form.b_mn_major ? "1" : "0");
  }
  const std::string flag = operands.input("r", "int{accumulate}");
  const std::string sparse = form.sparse ? ".sp" : "";
  const std::string shape = fmt::format("m64n{}k{}.{}", form.n, form.k, types_of(form));
  const char a_kind = form.a_in_registers ? 'r' : form.a_mn_major ? 't' : 's';
  return operands.define(
      as_identifier(
          fmt::format("wgmma{}.{}.{}{}", sparse, shape, a_kind, form.b_mn_major ? 't' : 's')),
      fmt::format("{}, {} a, u64 b{}, bool accumulate", accumulator_parameter(form),
                  form.a_in_registers ? "const unsigned*" : "u64",
                  form.sparse ? ", unsigned metadata" : ""),
      fmt::format("{{ .reg .pred p; setp.ne.b32 p, {}, 0; wgmma.mma_async{}.sync.aligned.{} \"\n   "
                  "   \"{}; }}",
                  flag, sparse, shape, joined(list)),
      true);
}

}  // namespace

Instruction mma_instruction(const MmaForm& form) {
  return form.warpgroup ? warpgroup_instruction(form) : warp_instruction(form);
}

Instruction tma_instruction(const TmaForm& form) {
  Operands operands;
  std::string name = fmt::format("tma_{}_{}d", form.loads ? "load" : "store", form.rank);
  std::string opcode =
      fmt::format("cp.async.bulk.tensor.{}d.{}", form.rank,
                  form.loads ? "shared::cluster.global.mbarrier::complete_tx::bytes"
                             : "global.shared::cta.bulk_group");
  std::string parameters = "const void* tile, const TensorMap* map";
  const std::string tile = "[" + operands.input("r", "shared_address(tile)") + "]";
  std::string tensor = "[" + operands.input("l", "map") + ", {";
  std::string rest;
  if (form.loads) {
    parameters += ", Event* event";
    rest += ", [" + operands.input("r", "shared_address(event)") + "]";
  }
  if (form.multicast) {
    name += "_multicast";
    opcode += ".multicast::cluster";
    parameters += ", u16 blocks";
    rest += ", " + operands.input("h", "blocks");
  }
  if (form.has_policy) {
    name += "_hinted";
    opcode += ".L2::cache_hint";
    parameters += ", u64 policy";
    rest += ", " + operands.input("l", "policy");
  }
  for (int axis = 0; axis < form.rank; ++axis) {
    parameters += fmt::format(", int x{}", axis);
    tensor += operands.input("r", fmt::format("x{}", axis)) + (axis + 1 < form.rank ? ", " : "}]");
  }
  return operands.define(name, parameters,
                         fmt::format("{} \"\n      \"{}, {}{};", opcode, form.loads ? tile : tensor,
                                     form.loads ? tensor : tile, rest),
                         true);
}

}  // namespace croq::codegen::cuda
