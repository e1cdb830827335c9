// What a library asks of the CUDA driver, seen through the stand-in in `mock/`.

#include <gmock/gmock.h>

#include "codegen/workspace.h"
#include "support/system/files.h"
#include "support/system/process.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {
namespace {

using driver::testing::source_path;

TEST(DriverCalls, OnlyQueueWorkAndKeepTheOrderOfStreams) {
  const auto compiler = find_host_compiler();
  ASSERT_TRUE(compiler);
  const TemporaryDirectory folder;
  const std::string mock = source_path("tests/codegen/mock/");
  const Loaded loaded(read_file(mock + "streams.co", api::kMaxSourceBytes));
  write_file(folder / "k.cpp", loaded.source());
  write_file(folder / "libstreams.h", c_header(loaded.program));
  const auto compile = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {*compiler, "-w", "-pthread"});
    const ProcessResult result = run_process({.arguments = words});
    EXPECT_TRUE(result.succeeded()) << result.errors;
  };
  compile({"-shared", "-fPIC", mock + "driver.cpp", "-o", folder / "libcuda.so.1"});
  // The stand-in never looks at the device code, so any file will do and nvcc is not needed.
  compile({"-I" + source_path("runtime/include"), "-I" + folder.path(),
           "-DCROQ_IMAGE=\"" + folder / "k.cpp" + "\"", folder / "k.cpp", "-x", "c",
           mock + "caller.c", "-ldl", "-o", folder / "caller"});
  const ProcessResult result = run_process(
      {.arguments = {folder / "caller"}, .environment = {"LD_LIBRARY_PATH=" + folder.path()}});
  // `1>2` is stream 2 waiting for stream 1.
  EXPECT_EQ(result.output,
            "scratch: allocate:1 1>2 launch:2 2>1 free:1 = 0\n"
            "own: own-allocate 1>2 launch:2 2>1 own-release = 0\n"
            "bare: allocate:2 launch:2 free:2 = 0\n"
            "own bare: own-allocate 0>2 launch:2 2>0 own-release = 0\n"
            "waiting: allocate:1 1>2 launch:2 2>1 wait:1 free:1 = 0\n"
            "in turn: 1>2 launch:2 2>1 launch:1 = 0\n"
            "meeting: set:1 allocate:1 set:1 launch:1 free:1 = 0\n"
            "default limit: = 0\n"
            "two threads: = 0\n"
            "k.co:27: a block needs 232000 bytes of shared memory and 1024 for `__shared__` "
            "variables, which is more than this GPU has\n");
}

}  // namespace
}  // namespace croq::codegen::testing
