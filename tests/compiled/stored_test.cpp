// What users stored with a release must open in every later one. Each folder under stored/ holds
// files of one format version, and is never written again.
#include <filesystem>

#include "support/system/process.h"
#include "tests/compiled/workshop.h"

namespace croq::driver::testing {
namespace {

class Stored : public ::testing::TestWithParam<const char*> {
 protected:
  Stored() {
    std::filesystem::copy(source_path("tests/compiled/stored/") + GetParam(), folder.path(),
                          std::filesystem::copy_options::recursive);
  }

  std::string output_of(Words words) const {
    words[0] = CROQ_BINARY_DIR "/bin/" + words[0];
    const ProcessResult result = run_process({.arguments = words, .directory = folder.path()});
    EXPECT_TRUE(result.succeeded()) << result.output;
    return result.output;
  }

  TemporaryDirectory folder;
};

TEST_P(Stored, PackStillAgrees) {
  EXPECT_THAT(output_of({"croq-gpu", "pack"}), HasSubstr("1 bit for bit"));
}

TEST_P(Stored, TreeTakesItsResultsAndRepeatsNothing) {
  const Words tune = {"croq", "tune", "mirror.co", "--tree", "tree.db"};
  EXPECT_THAT(output_of(tune + Words{"--results", "results.json"}), HasSubstr("2.3727"));
  EXPECT_THAT(
      output_of(tune + Words{"-t", "cpu", "--shape", "N=1024", "--param", "TILE=32,64,256"}),
      AllOf(HasSubstr("3 candidates: 1 timed, 2 dropped"), HasSubstr("2.3727"),
            HasSubstr("6.5661")));
  EXPECT_THAT(output_of({"croq", "tree", "mirror.co", "--tree", "tree.db", "--restore", "3"}),
              HasSubstr("#define TILE 64\n"));
}

TEST_P(Stored, WinnerIsCrownedOnlyOnceItsValuesAreChecked) {
  const Words show = {"croq", "tree", "mirror.co", "--tree", "tree.db", "--format", "json"};
  output_of({"croq", "tune", "mirror.co", "--tree", "tree.db", "--results", "results.json"});
  EXPECT_TRUE(nlohmann::json::parse(output_of(show)).at("best").is_null());
  output_of({"croq", "tune", "mirror.co", "--tree", "tree.db", "-t", "cpu", "--shape", "N=1024",
             "--param", "TILE=32,64,256"});
  const nlohmann::json listed = nlohmann::json::parse(output_of(show));
  EXPECT_EQ(listed.at("best"), 1);
  // It reverses tiles of another size.
  EXPECT_EQ(listed.at("candidates").at(2).at("code"), "wrong-value");
}

INSTANTIATE_TEST_SUITE_P(Version, Stored, ::testing::Values("1"));

}  // namespace
}  // namespace croq::driver::testing
