// The runtime header as a plain C++ compiler sees it.

#include <gmock/gmock.h>

#include "runtime/include/choreo.h"

namespace choreo {
namespace {

using testing::ElementsAre;

template <typename T, size_t Rank>
std::vector<T> elements_of(const spanned_view<T, Rank>& view) {
  return {view.data(), view.data() + view.element_count()};
}

TEST(Tensors, IndexInRowMajorOrder) {
  auto tensor = make_spandata<s32>(2, 3, 4);
  tensor[1][2][3] = 7;
  EXPECT_EQ(tensor.data()[23], 7);
  const int rows = 6;
  EXPECT_EQ(make_spanview<2>(tensor.data(), {rows, 4})[5][3], 7);
  EXPECT_EQ((make_spanview<s32, 1>(tensor.data(), {24})),
            (make_spanview<1, s32>(tensor.data(), {24})));
  EXPECT_DEATH(tensor[0][3][0] = 1, "out of bounds");
}

TEST(Tensors, FillRandomlyWithinBothBounds) {
  auto small = make_spandata<s4>(1000);
  small.fill_random(-2, 1);
  const auto [least, most] = std::minmax_element(small.data(), small.data() + 1000);
  EXPECT_EQ(*least, -2);
  EXPECT_EQ(*most, 1);
}

TEST(Types, RoundAsTheirNamesakesInCuda) {
  EXPECT_EQ(to_f32(f16(2048) + f16(1)), 2048);
  EXPECT_EQ(f16(2048) + 1.0F, 2049);
  EXPECT_EQ(f8_e4m3(448) + f8_e4m3(448), 896);
  EXPECT_EQ(to_f32(f4_e2m1(2) + f4_e2m1(0.5)), 2);
  EXPECT_EQ(f8_ue8m0(2) + f8_ue8m0(4), 6);
  EXPECT_EQ(__half_as_ushort(__float2half(-2)), 0xC000);
  EXPECT_EQ(s4(9), -7);
}

TEST(Sparse, EncodesEachGroupAsANibble) {
  auto dense = make_spandata<f32>(1, 16);
  const float values[] = {1, 2, 0, 0, 0, 3, 0, 4, 0, 0, 5, 0, 0, 0, 0, 0};
  std::copy(std::begin(values), std::end(values), dense.data());
  auto packed = make_spandata<f32>(1, 8);
  auto bytes = make_spandata<u8>(1, 2);
  auto words = make_spandata<u32>(1, 1);
  utils::SparsePolicyWGMMA<f32>::encode(dense, packed, bytes);
  utils::SparsePolicyK16<f32>::encode(dense, packed, words);
  EXPECT_THAT(elements_of(packed), ElementsAre(1, 2, 3, 4, 5, 0, 0, 0));
  EXPECT_THAT(elements_of(bytes), ElementsAre(0xD4, 0xCE));
  EXPECT_THAT(elements_of(words), ElementsAre(0xCED4));
  dense[0][2] = 9;
  EXPECT_DEATH(utils::SparsePolicyK16<f32>::encode(dense, packed, words), "not 2:4 sparse");
}

TEST(Sparse, PrepacksRowsEightApart) {
  auto bytes = make_spandata<u8>(16, 8);
  std::iota(bytes.data(), bytes.data() + 128, 0);
  auto words = make_spandata<u32>(16, 2);
  utils::SparsePolicyWGMMA<f16>::prepack(bytes, words);
  EXPECT_EQ(words[3][1], 0x4F4E0F0E);
  utils::SparsePolicyWGMMA<f16>::prepack_v2(bytes, words);
  EXPECT_EQ(words.data()[16 + 3], 0x4F4E0F0E);
}

TEST(MatmulCheck, StopsAtAWrongProduct) {
  auto ones = make_spandata<f16>(4, 4);
  auto product = make_spandata<f32>(4, 4);
  ones.fill(1);
  product.fill(4);
  verify_matmul_row_row_sampled(ones, ones, product);
  product[3][3] = NAN;
  EXPECT_DEATH(verify_matmul_row_row_sampled(ones, ones, product), "1 samples");
  EXPECT_DEATH(verify_matmul_row_col_subset(ones, ones, product, 0.1F, 0.1F), "wrong");
}

TEST(DeviceMemory, RefusesWhatLeavesAnAllocation) {
  char host[16] = {};
  char* device = nullptr;
  ASSERT_EQ(cudaMalloc(&device, 8), cudaSuccess);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(device) % 256, 0);
  EXPECT_EQ(cudaMemcpy(device + 4, host, 4, cudaMemcpyHostToDevice), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(device + 4, host, 5, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(host, 0, 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(device), cudaSuccess);
  EXPECT_EQ(cudaFree(device), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMalloc(&device, size_t{1} << 40), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

}  // namespace
}  // namespace choreo
