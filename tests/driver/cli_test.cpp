#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "api/load.h"
#include "driver/command.h"
#include "support/system/files.h"
#include "support/text.h"
#include "tests/driver/invoke.h"

namespace croq::driver::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kCorrect =
    "__co__ void fill(global s32 [N] x) {\n  parallel b by N : block x.at(b) = b;\n}\n";
constexpr const char* kRacy =
    "__co__ void clash(global s32 [N] x) {\n  parallel t by 8 : thread x.at(0) = t;\n}\n";

class Cli : public ::testing::Test {
 protected:
  std::string file(const std::string& name, std::string_view text) {
    write_file(folder / name, text);
    return folder / name;
  }

  static void expect_refusal(const std::vector<std::string>& words, const std::string& phrase) {
    const Outcome outcome = invoke(words);
    EXPECT_EQ(outcome.status, kUsage) << joined(words, " ");
    EXPECT_THAT(outcome.err, HasSubstr(phrase));
    EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }

  TemporaryDirectory folder;
};

TEST_F(Cli, RefusesABadCommandLineWithOneMessage) {
  const std::string path = file("k.co", kCorrect);
  expect_refusal({"prove", path}, "no command 'prove'");
  expect_refusal({"verify"}, "needs a FILE");
  expect_refusal({"verify", path, "--bogus"}, "--bogus");
  expect_refusal({"verify", path, "--arch", "sm_10"}, "sm_10");
  expect_refusal({"verify", path, "--shape", "N=-1"}, "--shape N");
  expect_refusal({"verify", path, "--shape", "N=0"}, "needs `assert(N >= 0)`");
  expect_refusal({"verify", path, "--shape", "N"}, "NAME=VALUE");
  expect_refusal({"verify", path, "--shape", "Q=4"}, "Q");
  expect_refusal({"verify", path, "--timeout", "soon"}, "--timeout");
  expect_refusal({"verify", path, "--kernel", "other"}, "it has fill");
  expect_refusal({"verify", folder / "absent.co"}, "cannot read");
  expect_refusal({"explain", "race"}, "race-threads");
}

TEST_F(Cli, EveryCommandIsIncompleteAtItsTimeLimit) {
  const std::string path = file("k.co", kCorrect);
  const std::vector<std::vector<std::string>> commands = {
      {"check"},
      {"verify"},
      {"verify", "-E"},
      {"run", "--shape", "N=4"},
      {"debug", "--batch"},
      {"ir"},
      {"build"},
      {"export"},
      {"inspect"},
      {"tune", "--dry-run", "--tree", folder / "k.db"},
      {"diff", "--compile-later", "--pack", folder / "pack"}};
  for (std::vector<std::string> words : commands) {
    words.insert(words.end(), {path, "--timeout", "1e-9"});
    const Outcome outcome = invoke(words);
    EXPECT_EQ(outcome.status, kIncomplete) << words[0];
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("time limit")) << words[0];
  }
}

TEST_F(Cli, AFileWithNoKernelIsAnError) {
  for (const std::string& text : {std::string(), std::string("int main() {}\n"),
                                  std::string("\x7F"
                                              "ELF\0\1\xFF",
                                              7)}) {
    const Outcome outcome = invoke({"verify", file("k.co", text), "--brief"});
    EXPECT_EQ(outcome.status, kFailure);
    EXPECT_THAT(outcome.out, HasSubstr("[no-kernel]"));
    EXPECT_EQ(std::count(outcome.out.begin(), outcome.out.end(), '\n'), 1) << outcome.out;
  }
}

TEST_F(Cli, AHeaderOfMacrosPassesButCannotBeRun) {
  const std::string header = file("sizes.co", "/* Sizes.\n */\n\n#define TILE \\\n  64\n");
  EXPECT_EQ(invoke({"verify", "--brief", "--strict", header, file("a.co", kCorrect)}).status, 0);
  for (const char* command : {"run", "debug", "inspect", "tune"})
    EXPECT_NE(invoke({command, header}).status, 0) << command;
  const std::string hidden = "#define ON 0\n#if ON\n" + std::string(kCorrect) + "\n#endif\n";
  EXPECT_EQ(invoke({"verify", file("hidden.co", hidden)}).status, kFailure);
  const std::string misspelt = file("misspelt.co", "#define N 4\n__co_ void k() {}\n");
  EXPECT_EQ(invoke({"verify", misspelt}).status, kFailure);
  const std::string unmade = file("unmade.co", "#define MAKE(k) __co__ void k() {}\nMAEK(a)\n");
  EXPECT_EQ(invoke({"verify", unmade}).status, kFailure);
  const std::string variant = file("variant.co", "#define N 4\n#include \"missing.co\"\n");
  EXPECT_EQ(invoke({"verify", variant}).status, kFailure);
}

TEST_F(Cli, AFolderIncludesThoseThatItLinksToOnce) {
  namespace fs = std::filesystem;
  for (const char* name : {"top/inner", "elsewhere"}) fs::create_directories(folder / name);
  file("top/inner/a.co", kCorrect);
  file("elsewhere/b.co", kRacy);
  for (const auto& [link, target] : {std::pair("top/one", "../elsewhere"),
                                     {"top/two", "../elsewhere"},
                                     {"top/again", "inner"},
                                     {"top/inner/up", "../.."},
                                     {"elsewhere/back", "../top"},
                                     {"top/.#a.co", "nowhere"}})
    fs::create_symlink(target, folder / link);
  EXPECT_THAT(invoke({"verify", folder / "top"}).out, HasSubstr("2 kernels in 2 files: 1 error"));
}

TEST_F(Cli, VerifiesAFolderInOrderWhateverTheJobs) {
  file("b.co", kRacy);
  file("a.co", kCorrect);
  file("notes.txt", "not a kernel");
  const Outcome outcome = invoke({"verify", folder.path(), "-j", "1"});
  EXPECT_EQ(outcome.status, kFailure);
  EXPECT_LT(outcome.out.find("fill:"), outcome.out.find("clash:"));
  EXPECT_THAT(outcome.out, HasSubstr("2 kernels in 2 files: 1 error, 0 warnings"));
  EXPECT_EQ(invoke({"verify", folder.path(), "-j", "4"}).out, outcome.out);
}

TEST_F(Cli, RunsALargeGridAlikeWhateverTheJobs) {
  const std::string path = file("k.co", R"(__co__ auto twice(f32 [N] x) {
  f32 [N] y;
  parallel b by N / 256 : block, t by 256 : thread {
    y.at(b % WRAP * 256 + t) = 2.0f * x.at(b * 256 + t);
  }
  return y;
})");
  // Only the last blocks of the second race, and with the first ones.
  for (const auto& [wrap, status] : {std::pair("WRAP=4096", 0), std::pair("WRAP=4090", 1)}) {
    const auto run = [&, define = wrap](const char* jobs) {
      return invoke({"run", path, "--shape", "N=1048576", "-D", define, "-j", jobs});
    };
    const Outcome alone = run("1");
    const Outcome together = run("4");
    EXPECT_EQ(alone.status, status) << alone.err;
    EXPECT_EQ(together.out + together.err, alone.out + alone.err);
  }
}

TEST_F(Cli, AnUnreadableFileDoesNotStopTheOthers) {
  const Outcome outcome = invoke({"verify", folder / "absent.co", file("k.co", kRacy)});
  EXPECT_EQ(outcome.status, kUsage);
  EXPECT_THAT(outcome.out, HasSubstr("[race-threads]"));
}

TEST_F(Cli, TheReplayCommandQuotesThePathAndKeepsTheOptions) {
  const std::string path = file("my kernel.co", kRacy);
  EXPECT_THAT(invoke({"verify", path, "-DA=1", "-arch=sm_80"}).out,
              HasSubstr("croq debug '" + path + "' --kernel clash -D A=1 --arch sm_80 --shape N="));
}

TEST_F(Cli, ColoursOnlyATerminalThatAllowsIt) {
  const std::vector<std::string> words = {"verify", file("k.co", kRacy)};
  ::unsetenv("NO_COLOR");
  EXPECT_THAT(invoke(words, Sink::Terminal).out, HasSubstr("\x1b["));
  EXPECT_THAT(invoke(words, Sink::File).out, Not(HasSubstr("\x1b[")));
  ::setenv("NO_COLOR", "1", 1);
  EXPECT_THAT(invoke(words, Sink::Terminal).out, Not(HasSubstr("\x1b[")));
}

TEST_F(Cli, TakesChoreosSpellings) {
  EXPECT_EQ(invoke({"check", "-gs", "-t", "cute", "-arch=sm_90a", "--use-warpspec",
                    file("k.co", kCorrect)})
                .status,
            kSuccess);
}

TEST_F(Cli, EveryCommandHasHelpAndCompletion) {
  const std::string overview = invoke({"--help"}).out;
  const std::string completion = invoke({"completion", "bash"}).out;
  for (const auto& command : all_commands()) {
    const Usage usage = command->usage();
    EXPECT_THAT(overview, HasSubstr(usage.summary));
    EXPECT_THAT(completion, HasSubstr(usage.name + ") flags="));
    EXPECT_THAT(invoke({usage.name, "--help"}).out, HasSubstr("--kernel"));
  }
}

TEST(Manual, TheCodesPageIsWhatExplainPrints) {
  EXPECT_EQ(read_file(source_path("docs/codes.md"), api::kMaxSourceBytes), invoke({"explain"}).out)
      << "refresh it with `croq explain -o docs/codes.md`";
}

}  // namespace
}  // namespace croq::driver::testing
