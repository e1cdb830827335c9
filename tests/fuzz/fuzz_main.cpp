// libFuzzer's entry points. It leaves `--target=NAME` to us.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/fuzz/targets.h"

namespace {

const croq::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  for (const char* word : std::span(*words, *count)) {
    for (const croq::fuzz::Target& target : croq::fuzz::targets()) {
      if (word == "--target=" + std::string(target.name)) chosen = &target;
    }
  }
  if (chosen != nullptr) return 0;
  std::fputs("give --target=NAME, with the name of a folder in tests/fuzz/inputs\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
