// Shared libraries, loaded here. Checks and scalar host code need no GPU.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include "codegen/workspace.h"
#include "interp/run.h"
#include "runtime/include/croq/abi.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {
namespace {

using ::testing::HasSubstr;

class Library {
 public:
  explicit Library(const Loaded& loaded) {
    write_file(folder_ / "k.so", cuda().build(loaded.program, Artifact::Shared, loaded.options));
    handle_ = dlopen((folder_ / "k.so").c_str(), RTLD_NOW);
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }
  Library(const Library&) = delete;
  ~Library() { dlclose(handle_); }

  const croq_library_info& info() const {
    return *reinterpret_cast<decltype(&croq_library)>(dlsym(handle_, "croq_library"))();
  }

  /// The message with which the first kernel rejects these arguments.
  std::string rejection(const std::vector<croq_value>& arguments) const {
    croq_context context{CROQ_ABI_VERSION};
    EXPECT_EQ(info().kernels[0].call(&context, arguments.data(), nullptr), CROQ_REJECTED);
    return context.error;
  }

 private:
  TemporaryDirectory folder_;
  void* handle_ = nullptr;
};

croq_value matrix(uintptr_t address, int64_t rows, int64_t columns, croq_type type = CROQ_F32) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing reads it.
  return {.tensor = {reinterpret_cast<void*>(address), type, 2, {rows, columns}}};
}

constexpr std::string_view kChecked = R"(__co__ void scale(global f32 [M, N] x,
                  global f32 [M, 8] y, s32 count) {
  assert(N % 4 == 0, "100% of N must be {whole} vectors");
  parallel row by M : block {
    line = dma.copy x.subspan(1, N).at(row, 0) => shared;
    parallel t by 8 : thread { y.at(row, t) = line.data.at(0, 0) * __to<f32>(count); }
  }
})";

TEST(Library, RejectsBadArgumentsBeforeLookingForAGpu) {
  SKIP_WITHOUT_NVCC();
  const Library library{Loaded(kChecked)};
  ASSERT_EQ(library.info().kernel_count, 1);
  EXPECT_STREQ(library.info().kernels[0].signature,
               "void scale(f32 [M, N] x, f32 [M, 8] y, s32 count)");
  constexpr uintptr_t kFar = uintptr_t{1} << 40;
  const croq_value count{.integer = 1};
  const auto with = [&](croq_value x, croq_value y) { return library.rejection({x, y, count}); };
  const croq_value y = matrix(kFar, 5, 8);
  EXPECT_EQ(with(matrix(256, 5, 4, CROQ_F16), y),
            "k.co:1: argument `x` of `scale` must hold f32, not f16");
  EXPECT_EQ(with(matrix(256, 6, 4), y),
            "k.co:2: argument `y` of `scale` must have extent M = 6 along axis 0, not 5");
  EXPECT_THAT(with(matrix(256, 5, 4), matrix(kFar, 5, 9)),
              HasSubstr("must have extent 8 along axis 1, not 9"));
  EXPECT_THAT(with(matrix(256, 5, 0), y), HasSubstr("`x` of `scale` is empty"));
  EXPECT_THAT(with(matrix(256, int64_t{1} << 40, int64_t{1} << 40), y), HasSubstr("2^31 elements"));
  EXPECT_THAT(with(matrix(0, 5, 4), y), HasSubstr("is null"));
  EXPECT_THAT(with(matrix(kFar + 16, 5, 4), y),
              HasSubstr("`y` of `scale` is written, and overlaps `x`"));
  EXPECT_THAT(with(matrix(256, 5, 6), y), HasSubstr("k.co:3: "));
  EXPECT_THAT(with(matrix(256, 5, 6), y), HasSubstr("100% of N must be {whole} vectors"));
  EXPECT_THAT(with(matrix(256, 5, 1 << 20), y), HasSubstr("shared memory"));
  croq_context future{CROQ_ABI_VERSION + 1};
  EXPECT_EQ(library.info().kernels[0].call(&future, nullptr, nullptr), CROQ_REJECTED);
}

TEST(Library, HasAHeaderInPlainC) {
  const auto compiler = find_host_compiler();
  ASSERT_TRUE(compiler);
  const Loaded loaded(kChecked);
  Workspace workspace(c_header(loaded.program) + R"(
int32_t use(croq_context* context, croq_tensor x) { return croq_run_scale(context, x, x, 3); }
)",
                      "use.c", loaded.options);
  EXPECT_NO_THROW(
      workspace.run({*compiler, "-x", "c", "-std=c99", "-pedantic-errors", "-c", "use.c"}));
}

TEST(Library, ComputesTheInterpretersScalars) {
  SKIP_WITHOUT_NVCC();
  std::string text;
  for (const char* value :
       {"p * q + p", "p + 1 > p ? 1 : 0", "q == 0 ? 0 : p / q", "q == 0 ? 0 : p % q", "p << q",
        "p >> q", "q == 0 ? 0 : cdiv(p, q)", "p - (q - p)", "(p & q) + (p | 5) * (~q)",
        "__to<s64>(p) * q * 5000000011", "__to<s64>(p) << (q & 63)",
        "__to<u32>(p) / 3u > 7u ? p : q", "__min(__to<u8>(p), __to<s16>(q))",
        "__to<s32>(__to<f32>(p) * __to<f32>(q))", "__to<u32>(__to<f16>(p) / __to<f16>(q))",
        "__to<s64>(__to<f32>(__to<f8_e4m3>(q)) * 0.3)"}) {
    text += "__co__ s64 k" + std::to_string(text.size()) + "(s32 p, s32 q) { s64 r = " + value +
            "; return r; }\n";
  }
  const Loaded loaded(text);
  const Library library(loaded);
  const std::vector<int64_t> values = {0, 1, -1, 7, -9, 31, 32, 70000, INT32_MAX, INT32_MIN};
  for (size_t nth = 0; nth < loaded.program.entries.size(); ++nth) {
    for (const int64_t p : values) {
      for (const int64_t q : values) {
        const auto expected = interp::run(*loaded.program.entries[nth].kernel,
                                          {{.scalar = {p}}, {.scalar = {q}}}, {});
        const std::array<croq_value, 2> arguments = {{{.integer = p}, {.integer = q}}};
        croq_context context{CROQ_ABI_VERSION};
        croq_value result{};
        ASSERT_EQ(library.info().kernels[nth].call(&context, arguments.data(), &result), CROQ_OK)
            << context.error;
        ASSERT_EQ(result.integer, expected.scalar.integer)
            << "kernel " << nth << " of " << p << ", " << q;
      }
    }
  }
}

}  // namespace
}  // namespace croq::codegen::testing
