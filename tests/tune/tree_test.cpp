#include "tune/tree.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>

#include "support/error.h"
#include "support/system/files.h"
#include "tune/render.h"

namespace croq::tune {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

void execute(const std::string& path, const char* sql) {
  sqlite3* handle = nullptr;
  ASSERT_EQ(::sqlite3_open(path.c_str(), &handle), SQLITE_OK);
  EXPECT_EQ(::sqlite3_exec(handle, sql, nullptr, nullptr, nullptr), SQLITE_OK);
  ::sqlite3_close(handle);
}

TEST(Tree, KeepsCandidatesAndTheirTexts) {
  const TemporaryDirectory folder;
  const std::string odd("'); DROP TABLE texts; \0\xFF", 24);
  {
    Tree tree(folder / "t.db", Tree::Mode::Create);
    tree.add({.key = "a", .parameters = {{"BM", "64"}, {"T", "x=y"}}}, {"source"});
    Candidate edit = tree.add({.key = "b", .parent = 1, .level = Level::Native}, {"source", odd});
    edit.standing = Standing::Timed;
    edit.milliseconds = 0.25;
    edit.judged_by = "a file";
    edit.values = "they agree";
    tree.update(edit);
    EXPECT_EQ(tree.add({.key = "b"}, {}).milliseconds, 0.25);
  }
  const Tree tree(folder / "t.db", Tree::Mode::Existing);
  ASSERT_EQ(tree.all().size(), 2);
  EXPECT_EQ(describe(tree.get(1).parameters), "BM=64 T=x=y");
  EXPECT_EQ(tree.texts_of(2).native, odd);
  EXPECT_EQ(tree.get(2).values, "they agree");
  EXPECT_THAT(
      render_tree(tree.all(), false),
      HasSubstr(
          "#1 BM=64 T=x=y: verified, not yet run\n  #2 native: 0.25 ms\n2 candidates: 1 timed, 1 "
          "verified\nThe values of 1 candidate were never checked"));
  EXPECT_THROW(tree.get(3), UsageError);
}

TEST(Tree, LeavesOtherFilesAlone) {
  const TemporaryDirectory folder;
  const auto opening = [&](const char* name) {
    return [&folder, name] { const Tree tree(folder / name, Tree::Mode::Create); };
  };
  write_file(folder / "text", "These are my notes, which are not a database of any kind.\n");
  EXPECT_THROW(opening("text")(), UsageError);
  EXPECT_THAT(read_file(folder / "text", 100), HasSubstr("my notes"));
  execute(folder / "foreign", "CREATE TABLE mine (x)");
  EXPECT_THAT(opening("foreign"), ThrowsMessage<UsageError>(HasSubstr("not a candidate tree")));
  opening("newer")();
  execute(folder / "newer", "PRAGMA user_version = 99");
  EXPECT_THAT(opening("newer"), ThrowsMessage<UsageError>(HasSubstr("version 99")));
  EXPECT_THROW(Tree(folder / "absent", Tree::Mode::Existing), UsageError);
}

TEST(Render, RanksAndPlotsASearch) {
  const auto timed = [](int64_t id, double milliseconds) {
    return Candidate{.id = id,
                     .parameters = {{"N", std::to_string(id)}},
                     .standing = Standing::Timed,
                     .milliseconds = milliseconds,
                     .device = "a card",
                     .values = "they agree"};
  };
  const std::vector<Candidate> candidates = {
      timed(1, 8),
      {.id = 2, .standing = Standing::Dropped, .code = "wait-cycle", .reason = "line 3: stuck"},
      timed(3, 1),
      timed(4, 2)};
  EXPECT_THAT(
      render_search(candidates, false),
      AllOf(HasSubstr("4 candidates: 3 timed, 1 dropped"), HasSubstr("1 dropped [wait-cycle]"),
            HasSubstr("    1      #3           1      8.00  N=3\n"), HasSubstr("N=1 (start)"),
            HasSubstr("8 |**\n"), HasSubstr("1 |  **\n")));
  EXPECT_THAT(render_json(candidates), HasSubstr("\"best\": 3"));
}

}  // namespace
}  // namespace croq::tune
