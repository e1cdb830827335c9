// Runs each MMA instruction of a Hopper GPU on the inputs of cases.h and prints hopper.txt. With a
// path as its argument it also writes the outputs themselves there, in the same order.

#include <cstdio>
#include <cstdlib>

#include "cases.h"

namespace {

using namespace croq::recorded;

struct Registers {
  uint32_t a[4];
  uint32_t b[4];
  uint32_t c[4];
  uint32_t metadata;
  uint64_t descriptor;
};

// The operands are numbered: C %0-%3, A %4-%7, B %8-%11, metadata %12, descriptor %13.
#define INSTRUCTION(text)                                                                        \
  [] __device__(Registers& r) {                                                                  \
    asm volatile(text                                                                            \
                 : "+r"(r.c[0]), "+r"(r.c[1]), "+r"(r.c[2]), "+r"(r.c[3])                        \
                 : "r"(r.a[0]), "r"(r.a[1]), "r"(r.a[2]), "r"(r.a[3]), "r"(r.b[0]), "r"(r.b[1]), \
                   "r"(r.b[2]), "r"(r.b[3]), "r"(r.metadata), "l"(r.descriptor)                  \
                 : "memory");                                                                    \
  }
#define F32 "{%0,%1,%2,%3}"
#define F16 "{%0,%1}"
#define A2 ",{%4,%5},"
#define A4 ",{%4,%5,%6,%7},"
#define MMA(form, c, a, b) INSTRUCTION("mma.sync.aligned." form " " c a b "," c ";")
#define SPARSE_MMA(form, c, a, b) \
  INSTRUCTION("mma.sp::ordered_metadata.sync.aligned." form " " c a b "," c ",%12,0;")
#define WGMMA(form, c, rest)                                                         \
  INSTRUCTION("wgmma.fence.sync.aligned; wgmma.mma_async." form " " c A4 "%13," rest \
              "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;")

struct Tiles {
  const uint32_t* a;
  const uint32_t* b;
  uint32_t* c;
  const uint16_t* metadata;
  /// The words in a row.
  int a_words;
  int b_words;
  int c_words;
};

/// One block a tile. All four warps of the warpgroup compute the same 16 rows.
template <typename Instruction>
__global__ void multiply(Tiles tiles, Instruction instruction) {
  __shared__ __align__(128) uint32_t shared_b[kColumns * 16];
  const uint32_t* a = tiles.a + blockIdx.x * kRows * tiles.a_words;
  const uint32_t* b = tiles.b + blockIdx.x * kColumns * tiles.b_words;
  uint32_t* c = tiles.c + blockIdx.x * kRows * tiles.c_words;
  const int row = threadIdx.x % 32 / 4;
  const int word = threadIdx.x % 4;
  const int half_c = tiles.c_words / 4;
  const auto c_place = [&](int i) {
    return (row + i / half_c * 8) * tiles.c_words + word * half_c + i % half_c;
  };

  Registers r{};
  for (int i = 0; i < 4; ++i) {
    if (i < tiles.a_words / 2) r.a[i] = a[(row + i % 2 * 8) * tiles.a_words + i / 2 * 4 + word];
    if (i < tiles.b_words / 4) r.b[i] = b[row * tiles.b_words + i * 4 + word];
    if (i < 2 * half_c) r.c[i] = c[c_place(i)];
    if (threadIdx.x < 32) shared_b[i * 32 + threadIdx.x] = r.b[i];
  }
  r.metadata = tiles.metadata[blockIdx.x] * 0x10001U;
  r.descriptor = __cvta_generic_to_shared(shared_b) >> 4 | 8ULL << 16 | 8ULL << 32;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  instruction(r);
  for (int i = 0; i < 4; ++i) {
    if (i < 2 * half_c && threadIdx.x < 32) c[c_place(i)] = r.c[i];
  }
}

/// One warp a tile, as two rows of `m8n8k4`.
__global__ void multiply_doubles(const double* a, const double* b, double* c) {
  const int row = blockIdx.x * 8 + threadIdx.x / 4;
  double* sums = c + row * kColumns + threadIdx.x % 4 * 2;
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
               : "+d"(sums[0]), "+d"(sums[1])
               : "d"(a[row * 4 + threadIdx.x % 4]), "d"(b[blockIdx.x / 2 * 32 + threadIdx.x]));
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <typename To, typename From>
To* upload(const std::vector<From>& values) {
  To* copy = nullptr;
  check(cudaMalloc(&copy, values.size() * sizeof(From)));
  check(cudaMemcpy(copy, values.data(), values.size() * sizeof(From), cudaMemcpyHostToDevice));
  return copy;
}

std::vector<uint8_t> kept_values(const Inputs& inputs, int bytes, int k) {
  std::vector<uint8_t> packed;
  for (size_t group = 0; group < inputs.a.size() / bytes / 4; ++group) {
    const int pair = inputs.metadata[group * 4 / (kRows * k)] >> group % 4 * 4;
    for (const int position : {pair & 3, pair >> 2 & 3}) {
      const auto first = inputs.a.begin() + (group * 4 + position) * bytes;
      packed.insert(packed.end(), first, first + bytes);
    }
  }
  return packed;
}

struct Recorder {
  std::FILE* outputs = nullptr;

  template <typename Instruction>
  void operator()(std::string_view kind, const char* a_name, const char* b_name, const char* c_name,
                  int k, Instruction instruction) const {
    const Layout a = layout_named(a_name);
    const Layout c = layout_named(c_name);
    const bool sparse = kind.ends_with(".sp");
    std::printf("%s %s %s %s %d", kind.data(), a_name, b_name, c_name, k);
    for (size_t values = 0; values < std::size(kValueNames); ++values) {
      Inputs in = Generator(Values(values)).inputs(a, layout_named(b_name), c, k, sparse);
      const int words = k * a.bytes / 4;
      const Tiles tiles{upload<uint32_t>(sparse ? kept_values(in, a.bytes, k) : in.a),
                        upload<uint32_t>(in.b),
                        upload<uint32_t>(in.c),
                        upload<uint16_t>(in.metadata),
                        sparse ? words / 2 : words,
                        words,
                        kColumns * c.bytes / 4};
      if constexpr (std::is_null_pointer_v<Instruction>) {
        multiply_doubles<<<2 * kTiles, 32>>>((double*)tiles.a, (double*)tiles.b, (double*)tiles.c);
      } else {
        multiply<<<kTiles, 128>>>(tiles, instruction);
      }
      check(cudaGetLastError());
      check(cudaMemcpy(in.c.data(), tiles.c, in.c.size(), cudaMemcpyDeviceToHost));
      std::printf(" %016lx", digest(in.c));
      if (outputs != nullptr) std::fwrite(in.c.data(), 1, in.c.size(), outputs);
    }
    std::printf("\n");
  }
};

}  // namespace

int main(int argc, char** argv) {
  const Recorder record{argc > 1 ? std::fopen(argv[1], "wb") : nullptr};
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  std::printf("# Version 1. Recorded by record_mma.cu on an %s.\n", device.name);
  record("wgmma", "f16", "f16", "f32", 16,
         WGMMA("sync.aligned.m64n8k16.f32.f16.f16", F32, "1,1,1,0"));
  record("wgmma", "f16", "f16", "f16", 16,
         WGMMA("sync.aligned.m64n8k16.f16.f16.f16", F16, "1,1,1,0"));
  record("wgmma", "bf16", "bf16", "f32", 16,
         WGMMA("sync.aligned.m64n8k16.f32.bf16.bf16", F32, "1,1,1,0"));
  record("wgmma", "f8_e4m3", "f8_e4m3", "f32", 32,
         WGMMA("sync.aligned.m64n8k32.f32.e4m3.e4m3", F32, "1,1,1"));
  record("wgmma", "f8_e5m2", "f8_e5m2", "f32", 32,
         WGMMA("sync.aligned.m64n8k32.f32.e5m2.e5m2", F32, "1,1,1"));
  record("wgmma", "tf32", "tf32", "f32", 8,
         WGMMA("sync.aligned.m64n8k8.f32.tf32.tf32", F32, "1,1,1"));
  record("wgmma", "f8_e4m3", "f8_e5m2", "f32", 32,
         WGMMA("sync.aligned.m64n8k32.f32.e4m3.e5m2", F32, "1,1,1"));
  record("wgmma", "f8_e5m2", "f8_e5m2", "f16", 32,
         WGMMA("sync.aligned.m64n8k32.f16.e5m2.e5m2", F16, "1,1,1"));
  record("wgmma", "f8_e4m3", "f8_e4m3", "f16", 32,
         WGMMA("sync.aligned.m64n8k32.f16.e4m3.e4m3", F16, "1,1,1"));
  record("mma", "f16", "f16", "f32", 16,
         MMA("m16n8k16.row.col.f32.f16.f16.f32", F32, A4, "{%8,%9}"));
  record("mma", "f16", "f16", "f16", 16,
         MMA("m16n8k16.row.col.f16.f16.f16.f16", F16, A4, "{%8,%9}"));
  record("mma", "bf16", "bf16", "f32", 16,
         MMA("m16n8k16.row.col.f32.bf16.bf16.f32", F32, A4, "{%8,%9}"));
  record("mma", "f8_e4m3", "f8_e4m3", "f32", 32,
         MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", F32, A4, "{%8,%9}"));
  record("mma", "f8_e5m2", "f8_e5m2", "f32", 32,
         MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", F32, A4, "{%8,%9}"));
  record("mma", "tf32", "tf32", "f32", 8,
         MMA("m16n8k8.row.col.f32.tf32.tf32.f32", F32, A4, "{%8,%9}"));
  record("mma", "f8_e4m3", "f8_e5m2", "f32", 32,
         MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", F32, A4, "{%8,%9}"));
  record("mma", "f8_e5m2", "f8_e5m2", "f16", 32,
         MMA("m16n8k32.row.col.f16.e5m2.e5m2.f16", F16, A4, "{%8,%9}"));
  record("mma", "f8_e4m3", "f8_e4m3", "f16", 32,
         MMA("m16n8k32.row.col.f16.e4m3.e4m3.f16", F16, A4, "{%8,%9}"));
  record("wgmma.sp", "f16", "f16", "f32", 32,
         WGMMA("sp.sync.aligned.m64n8k32.f32.f16.f16", F32, "%12,0,1,1,1,0"));
  record("wgmma.sp", "f16", "f16", "f16", 32,
         WGMMA("sp.sync.aligned.m64n8k32.f16.f16.f16", F16, "%12,0,1,1,1,0"));
  record("wgmma.sp", "bf16", "bf16", "f32", 32,
         WGMMA("sp.sync.aligned.m64n8k32.f32.bf16.bf16", F32, "%12,0,1,1,1,0"));
  record("wgmma.sp", "f8_e4m3", "f8_e4m3", "f32", 64,
         WGMMA("sp.sync.aligned.m64n8k64.f32.e4m3.e4m3", F32, "%12,0,1,1,1"));
  record("wgmma.sp", "f8_e5m2", "f8_e5m2", "f32", 64,
         WGMMA("sp.sync.aligned.m64n8k64.f32.e5m2.e5m2", F32, "%12,0,1,1,1"));
  record("wgmma.sp", "f8_e4m3", "f8_e4m3", "f16", 64,
         WGMMA("sp.sync.aligned.m64n8k64.f16.e4m3.e4m3", F16, "%12,0,1,1,1"));
  record("mma.sp", "f16", "f16", "f32", 32,
         SPARSE_MMA("m16n8k32.row.col.f32.f16.f16.f32", F32, A4, "{%8,%9,%10,%11}"));
  record("mma.sp", "f16", "f16", "f16", 32,
         SPARSE_MMA("m16n8k32.row.col.f16.f16.f16.f16", F16, A4, "{%8,%9,%10,%11}"));
  record("mma.sp", "bf16", "bf16", "f32", 32,
         SPARSE_MMA("m16n8k32.row.col.f32.bf16.bf16.f32", F32, A4, "{%8,%9,%10,%11}"));
  record("mma.sp", "f8_e4m3", "f8_e4m3", "f32", 64,
         SPARSE_MMA("m16n8k64.row.col.f32.e4m3.e4m3.f32", F32, A4, "{%8,%9,%10,%11}"));
  record("mma.sp", "f8_e5m2", "f8_e5m2", "f32", 64,
         SPARSE_MMA("m16n8k64.row.col.f32.e5m2.e5m2.f32", F32, A4, "{%8,%9,%10,%11}"));
  record("mma", "f16", "f16", "f32", 8, MMA("m16n8k8.row.col.f32.f16.f16.f32", F32, A2, "{%8}"));
  record("mma", "tf32", "tf32", "f32", 4,
         MMA("m16n8k4.row.col.f32.tf32.tf32.f32", F32, A2, "{%8}"));
  record("mma.sp", "f16", "f16", "f32", 16,
         SPARSE_MMA("m16n8k16.row.col.f32.f16.f16.f32", F32, A2, "{%8,%9}"));
  record("mma", "f64", "f64", "f64", 4, nullptr);
  return record.outputs != nullptr && std::fclose(record.outputs) != 0 ? 1 : 0;
}
