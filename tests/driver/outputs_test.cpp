// What commands write, and what they must leave alone.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/load.h"
#include "driver/command.h"
#include "driver/shared_flags.h"
#include "support/system/files.h"
#include "support/text.h"
#include "tests/driver/invoke.h"

namespace croq::driver::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr const char* kFill =
    "__co__ void fill(global s32 [4] x) { parallel b by 4 : block x.at(b) = b; }\n";
constexpr const char* kRacy =
    "__co__ void clash(global s32 [4] x) { parallel t by 8 : thread x.at(0) = t; }\n";
constexpr const char* kWarned =
    "__co__ void sum(global s32 [4] x) { parallel t by 4 : thread x.at(t) = t + t & 3; }\n";
constexpr const char* kOnlyTested = R"(__co__ void chase(global s32 [N] x) {
  parallel b by 1 : block {
    local s32 [1] slot;
    slot.at(0) = N - 1;
    x.at(slot.at(0) * slot.at(0) % N) = x.at(slot.at(0));
  }
})";
constexpr const char* kUnmodelled =
    "__co__ void raw(global s32 [4] x) { parallel t by 4 : thread __cpp__(\"nop();\"); }\n";

class Outputs : public ::testing::Test {
 protected:
  std::string file(const std::string& name, std::string_view text) {
    write_file(folder / name, text);
    return folder / name;
  }
  static std::string read(const std::string& path) { return read_file(path, api::kMaxSourceBytes); }

  static void expect_kept(const std::string& path, const Words& words) {
    const std::string before = read(path);
    const Outcome outcome = invoke(words);
    EXPECT_EQ(outcome.status, kUsage) << joined(words, " ");
    EXPECT_THAT(outcome.err, HasSubstr("would replace")) << joined(words, " ");
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(read(path), before);
  }

  TemporaryDirectory folder;
  const std::string kernel = file("k.co", kFill);
};

TEST_F(Outputs, NoOptionOfAnyCommandReplacesAKernel) {
  const std::string other = file("other.co", kRacy);
  const Words destinations = {"--report", "--trace", "--dump-smt", "--out",   "--header",
                              "--pack",   "--tree",  "--folder",   "--output"};
  size_t tried = 0;
  for (const auto& command : all_commands()) {
    const Usage usage = command->usage();
    SharedFlags shared;
    std::vector<Flag> flags = shared.flags();
    flags.insert(flags.end(), usage.flags.begin(), usage.flags.end());
    for (const Flag& flag : flags) {
      const std::string name(split(flag.names, ',').back());
      if (std::ranges::count(destinations, name) == 0) continue;
      Words words = {usage.name, name, other};
      if (usage.min_operands > 0) words.push_back(kernel);
      expect_kept(other, words);
      ++tried;
    }
  }
  EXPECT_GT(tried, 3 * all_commands().size());
}

TEST_F(Outputs, NoSpellingOfAnInputIsReplaced) {
  const std::string nested = file("nested.h", "#define NESTED 1\n");
  const std::string hidden = file("hidden.h", "#include \"nested.h\"\n");
  const std::string named = file("named.h", "#define NAMED 1\n");
  const std::string source = file("k.txt", std::string("#ifdef __CUDACC__\n#include \"hidden.h\"\n"
                                                       "#endif\n#define H \"named.h\"\n"
                                                       "#include H\n") +
                                               kFill);
  fs::create_symlink(source, folder / "soft");
  fs::create_hard_link(source, folder / "hard");
  fs::create_symlink(kernel, folder / "to_kernel");
  fs::create_directory(folder / "sub");
  for (const std::string& path : {source, nested, hidden, named, folder / "soft", folder / "hard",
                                  folder / "to_kernel", folder / "sub/../k.txt"}) {
    expect_kept(path, {"verify", source, "--report", path});
    expect_kept(path, {"ir", source, "-E", "-o", path});
  }
  const std::string script = file("script", "run\n");
  expect_kept(script, {"debug", kernel, "-x", script, "-o", script});
}

TEST_F(Outputs, SavedTensorsDoNotReplaceGivenOnes) {
  const Words save = {"run", kernel, "--out", folder.path()};
  const std::string saved = folder / "x.npy";
  ASSERT_EQ(invoke(save).status, kSuccess);
  EXPECT_EQ(invoke(save).status, kSuccess);
  for (const char* option : {"--arg", "--expect"}) {
    expect_kept(saved, {"run", kernel, option, "x=" + saved, "--out", folder.path()});
    expect_kept(saved, {"run", kernel, option, "x=" + saved, "--trace", saved});
  }
}

TEST_F(Outputs, TwoOptionsCannotShareAFile) {
  const Outcome outcome =
      invoke({"verify", kernel, "-o", folder / "out", "--trace", folder / "./out"});
  EXPECT_EQ(outcome.status, kUsage);
  EXPECT_THAT(outcome.err, HasSubstr("both name"));
}

TEST_F(Outputs, TheResultGoesWhereAsked) {
  const std::string path = folder / "result";
  std::vector<Words> commands = {{"debug", kernel, "--ex", "run"}, {"run", kernel}};
  for (const char* format : {"text", "json", "sarif", "junit"}) {
    commands.push_back({"verify", kernel, "--format", format});
    commands.push_back({"check", file("w.co", kWarned), "--format", format});
    commands.push_back({"run", kernel, "--format", format});
  }
  for (Words& words : commands) {
    const Outcome plain = invoke(words);
    ASSERT_NE(plain.out, "");
    words.insert(words.end(), {"-o", path});
    EXPECT_EQ(invoke(words).out, "");
    EXPECT_EQ(read(path), plain.out) << joined(words, " ");
  }
  EXPECT_EQ(invoke({"run", file("r.co", kRacy), "-o", path}).status, kFailure);
  EXPECT_THAT(read(path), HasSubstr("[race-threads]"));
}

TEST_F(Outputs, SarifQuotesAClauseFromTheCommandLine) {
  const Outcome outcome = invoke({"check", source_path("tests/targets/kernels/contract.co"),
                                  "--requires", "sorted(nothing)", "--format", "sarif"});
  const auto result = nlohmann::json::parse(outcome.out)["runs"][0]["results"][0];
  EXPECT_THAT(result["message"]["text"].get<std::string>(),
              HasSubstr("(on the command line: requires sorted(nothing))"));
  EXPECT_THAT(result["locations"].dump(), HasSubstr("contract.co"));
}

TEST_F(Outputs, JunitAndSarifAgreeWithTheExitStatus) {
  const std::string warned = file("w.co", kWarned);
  const std::string tested = file("t.co", kOnlyTested);
  const std::vector<std::pair<Words, int>> cases = {
      {{"verify", kernel, "--strict", "--require-proof"}, kSuccess},
      {{"verify", warned}, kSuccess},
      {{"verify", tested}, kSuccess},
      {{"verify", warned, "--strict"}, kFailure},
      {{"verify", file("r.co", kRacy)}, kFailure},
      {{"check", file("empty.co", "")}, kFailure},
      {{"verify", kernel, folder / "absent.co"}, kUsage},
      {{"verify", kernel, "--kernel", "other"}, kUsage},
      {{"run", kernel, "--arg", "y=1"}, kUsage},
      {{"diff", kernel, "--compile-later"}, kUsage},
      {{"verify", kernel, "--report", "/dev/full"}, kUsage},
      {{"verify", tested, "--require-proof"}, kIncomplete},
      {{"verify", file("u.co", kUnmodelled), "--strict"}, kIncomplete},
      {{"verify", tested, "--timeout", "1e-9"}, kIncomplete},
      {{"run", kernel, "--max-steps", "1"}, kIncomplete}};
  for (auto [words, status] : cases) {
    SCOPED_TRACE(joined(words, " "));
    words.insert(words.end(), {"--format", "junit"});
    const Outcome junit = invoke(words);
    EXPECT_EQ(junit.status, status);
    EXPECT_EQ(junit.out.find("<failure ") != std::string::npos, status == kFailure);
    EXPECT_EQ(junit.out.find("<error ") != std::string::npos, status > kFailure);

    words.back() = "sarif";
    const nlohmann::json run = nlohmann::json::parse(invoke(words).out)["runs"][0];
    EXPECT_EQ(run["invocations"][0]["exitCode"], status);
    const auto is_error = [](const nlohmann::json& result) { return result["level"] == "error"; };
    EXPECT_EQ(std::any_of(run["results"].begin(), run["results"].end(), is_error),
              status != kSuccess);
  }
}

}  // namespace
}  // namespace croq::driver::testing
