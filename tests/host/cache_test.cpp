#include "host/cache.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "host/clang_output.h"
#include "host/shadows.h"

namespace croq::host {
namespace {

TEST(Cache, HashesAlikeInEveryBuild) {
  // The published XXH3 vector for no input.
  EXPECT_EQ(digest_of(""), "99aa06d3014798d86001c324468d497f");
}

TEST(Cache, KeepsAResultUntilAnInputChanges) {
  const TemporaryDirectory folder;
  const Cache cache(folder / "cache");
  write_file(folder / "a.h", "one");
  cache.store("key", std::string("x\0\n", 3), {folder / "a.h"}, Cache::Check::Content);
  EXPECT_EQ(cache.find("other"), std::nullopt);
  write_file(folder / "a.h", "one");
  EXPECT_EQ(cache.find("key"), std::string("x\0\n", 3));
  write_file(folder / "a.h", "two");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(Cache, DropsAResultWhenANewHeaderWouldBeFoundFirst) {
  const std::string text = "#include \"lib/a.h\"\n#if __has_include(<extra.h>)\n#endif";
  for (const char* added :
       {"src/lib/a.h", "late/lib/b.h", "src/c.h", "late/extra.h", "src/vector", "src/other.h"}) {
    const TemporaryDirectory folder;
    const auto add = [&](const std::string& name, std::string_view bytes) {
      std::filesystem::create_directories(std::filesystem::path(folder / name).parent_path());
      write_file(folder / name, bytes);
      return folder / name;
    };
    add("src/k.co", text);
    const std::vector<std::string> inputs = {
        add("late/lib/a.h", "#include \"b.h\"\n#include NAMED_BY_A_MACRO"), add("late/b.h", ""),
        add("late/c.h", ""), add("system/vector", "")};
    const Cache cache(folder / "cache");
    cache.store("key", "result", inputs, Cache::Check::Content,
                possible_shadows(text, {folder / "src", folder / "late"}, inputs));
    ASSERT_TRUE(cache.find("key"));
    add(added, "");
    EXPECT_EQ(cache.find("key").has_value(), added == std::string("src/other.h")) << added;
  }
}

TEST(Cache, TakesAnyDamageAsAMiss) {
  const TemporaryDirectory folder;
  const Cache cache(folder.path());
  write_file(folder / "a.h", "one");
  cache.store("key", "result", {folder / "a.h"}, Cache::Check::Content);
  const std::string path = cache.path_of(digest_of("key"));
  const std::string entry = read_file(path, 4096);
  for (size_t at = 0; at < entry.size(); ++at) {
    write_file(path, entry.substr(0, at));
    ASSERT_EQ(cache.find("key"), std::nullopt) << at;
    std::string changed = entry;
    changed[at] ^= 1;
    write_file(path, changed);
    ASSERT_EQ(cache.find("key"), std::nullopt) << at;
  }
}

TEST(Cache, DropsItsOldestEntriesAndNothingElse) {
  const TemporaryDirectory folder;
  write_file(folder / "notes.txt", std::string(5000, 'n'));
  const Cache cache(folder.path(), 1500);
  cache.store("old", std::string(1000, 'o'), {}, Cache::Check::Content);
  const std::string old = cache.path_of(digest_of("old"));
  std::filesystem::last_write_time(old,
                                   std::filesystem::last_write_time(old) - std::chrono::hours(1));
  cache.store("new", std::string(1000, 'n'), {}, Cache::Check::Content);
  EXPECT_FALSE(cache.find("old"));
  EXPECT_TRUE(cache.find("new"));
  EXPECT_TRUE(std::filesystem::exists(folder / "notes.txt"));
}

TEST(Cache, WorksWhereItsFolderCannotBeMade) {
  const Cache cache("/dev/null/cache");
  cache.store("key", "result", {}, Cache::Check::Content);
  EXPECT_EQ(cache.find("key"), "result");
}

TEST(Dependencies, AreUnescaped) {
  EXPECT_THAT(parse_dependencies("output: a.h my\\ folder/b.h \\\n  c$$\\#.h\n"),
              testing::ElementsAre("a.h", "my folder/b.h", "c$#.h"));
}

}  // namespace
}  // namespace croq::host
