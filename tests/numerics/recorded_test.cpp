#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "numerics/convert.h"
#include "numerics/simd/kernels.h"
#include "numerics/tensor_core.h"
#include "tests/numerics/gpu/cases.h"

namespace croq::recorded {
namespace {

struct Instruction {
  std::string kind;
  std::string a;
  std::string b;
  std::string c;
  int k = 0;

  bool sparse() const { return kind.ends_with(".sp"); }
};

std::vector<int> kept_zeros(const Instruction& instruction, const std::byte* a, unsigned metadata) {
  std::vector<int> places;
  if (!instruction.sparse()) return places;
  std::vector<float> values(kRows * instruction.k);
  numerics::decode_many(*ir::type_named(instruction.a), a, values.data(), values.size());
  for (int kept = 0; kept < kRows * instruction.k / 2; ++kept) {
    const int place = kept / 2 * 4 + (metadata >> kept % 8 * 2 & 3);
    if (values[place] == 0) places.push_back(place);
  }
  return places;
}

uint64_t modelled(const Instruction& instruction, Values values,
                  const numerics::simd::Kernels& kernels) {
  Inputs inputs =
      Generator(values).inputs(layout_named(instruction.a), layout_named(instruction.b),
                               layout_named(instruction.c), instruction.k, instruction.sparse());
  for (size_t tile = 0; tile < kTiles; ++tile) {
    const auto part = [tile](std::vector<uint8_t>& all) {
      return reinterpret_cast<std::byte*>(all.data() + all.size() / kTiles * tile);
    };
    const std::vector<int> zeros = kept_zeros(instruction, part(inputs.a), inputs.metadata[tile]);
    numerics::multiply_accumulate({.warpgroup = instruction.kind.starts_with("wgmma"),
                                   .sparse = instruction.sparse(),
                                   .a_type = *ir::type_named(instruction.a),
                                   .b_type = *ir::type_named(instruction.b),
                                   .accumulator_type = *ir::type_named(instruction.c),
                                   .m = kRows,
                                   .n = kColumns,
                                   .k = instruction.k,
                                   .a = part(inputs.a),
                                   .b = part(inputs.b),
                                   .accumulator = part(inputs.c),
                                   .kept_zeros = zeros},
                                  kernels);
  }
  return digest(inputs.c);
}

TEST(Recorded, TheModelGivesHoppersBits) {
  std::ifstream file(CROQ_SOURCE_DIR "/tests/numerics/gpu/hopper.txt");
  int compared = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream fields(line);
    Instruction instruction;
    fields >> instruction.kind >> instruction.a >> instruction.b >> instruction.c >> instruction.k;
    uint64_t expected = 0;
    for (int index = 0; fields >> std::hex >> expected; ++index) {
      const auto values = static_cast<Values>(index);
      // The payload of a NaN in `F64` is not modelled.
      if (values == Values::Specials && instruction.c == "f64") continue;
      const auto& kernels = index % 2 == 0 ? numerics::simd::best() : numerics::simd::portable();
      EXPECT_EQ(modelled(instruction, values, kernels), expected)
          << line.substr(0, 36) << ": " << kValueNames[index];
      ++compared;
    }
  }
  EXPECT_EQ(compared, 33 * 7 - 1);
}

}  // namespace
}  // namespace croq::recorded
