#include "support/system/process.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "support/error.h"
#include "support/system/files.h"

namespace croq {
namespace {

using namespace std::chrono_literals;

/// Waits for the process to vanish or to become a zombie.
bool ends(int pid) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    try {
      const std::string status = read_file("/proc/" + std::to_string(pid) + "/stat", 4096);
      if (status.find(") Z") != std::string::npos) return true;
    } catch (const UsageError&) {
      return true;
    }
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

TEST(Process, PassesArgumentsUntouched) {
  const ProcessResult result = run_process({.arguments = {"printf", "%s|", "$HOME *", "a;b"}});
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.output, "$HOME *|a;b|");
}

TEST(Process, CarriesMoreThanAPipeHolds) {
  const std::string text(1 << 20, 'x');
  EXPECT_EQ(run_process({.arguments = {"cat"}, .input = text}).output, text);
}

TEST(Process, SeparatesStreamsAndStatus) {
  const ProcessResult result =
      run_process({.arguments = {"sh", "-c", "echo a; echo b >&2; exit 3"}});
  EXPECT_EQ(result.output, "a\n");
  EXPECT_EQ(result.errors, "b\n");
  EXPECT_EQ(result.describe(), "exited with status 3");
}

TEST(Process, SetsDirectoryAndEnvironment) {
  const TemporaryDirectory directory;
  const ProcessResult result = run_process({.arguments = {"sh", "-c", "touch \"$HOME\""},
                                            .directory = directory.path(),
                                            .environment = {"HOME=made"}});
  EXPECT_TRUE(result.succeeded());
  EXPECT_TRUE(std::filesystem::exists(directory / "made"));
}

TEST(Process, ReportsASignal) {
  const ProcessResult result = run_process({.arguments = {"sh", "-c", "kill -TERM $$"}});
  EXPECT_EQ(result.ending, ProcessResult::Ending::Signalled);
  EXPECT_THAT(result.describe(), testing::HasSubstr("SIGTERM"));
}

TEST(Process, TimesOut) {
  const ProcessResult result = run_process({.arguments = {"sleep", "500"}, .timeout = 30ms});
  EXPECT_EQ(result.ending, ProcessResult::Ending::TimedOut);
}

TEST(Process, LeavesNoDescendant) {
  const ProcessResult result = run_process({.arguments = {"sh", "-c", "sleep 500 & echo $!"}});
  ASSERT_TRUE(result.succeeded());
  EXPECT_TRUE(ends(std::stoi(result.output)));
}

TEST(Janitor, RemovesTheFolderOfAKilledProcessOnly) {
  const TemporaryDirectory folder;
  std::filesystem::create_directories(folder / "left/deep");
  std::filesystem::create_directory(folder / "kept");
  const auto die = [&] {
    {
      const Janitor dismissed(folder / "kept");
    }
    const Janitor janitor(folder / "left");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die(), ::testing::KilledBySignal(SIGKILL), "");
  for (int attempt = 0; attempt < 1000 && std::filesystem::exists(folder / "left"); ++attempt) {
    std::this_thread::sleep_for(10ms);
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "left"));
  EXPECT_TRUE(std::filesystem::exists(folder / "kept"));
}

TEST(Process, NamesAMissingProgram) {
  EXPECT_FALSE(find_program("croq-no-such-program"));
  EXPECT_THROW(run_process({.arguments = {"croq-no-such-program"}}), UsageError);
}

}  // namespace
}  // namespace croq
