#include <gtest/gtest.h>

#include <filesystem>

#include "support/system/files.h"
#include "tests/fuzz/targets.h"

namespace croq::fuzz {
namespace {

class KeptInputs : public testing::TestWithParam<Target> {};

TEST_P(KeptInputs, AreTakenOrRefusedAsTheirNamesSay) {
  const std::filesystem::path inputs = CROQ_SOURCE_DIR "/tests/fuzz/inputs";
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(inputs / GetParam().name)) {
    const bool good = entry.path().filename().string().starts_with("good_");
    EXPECT_EQ(GetParam().feed(read_file(entry.path(), 1 << 20)), good) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, KeptInputs, testing::ValuesIn(targets().begin(), targets().end()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace croq::fuzz
