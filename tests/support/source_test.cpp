#include "support/source.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "support/error.h"
#include "support/finding.h"
#include "support/system/files.h"

namespace croq {
namespace {

TEST(SourceFile, DropsByteOrderMarkAndCarriageReturns) {
  const SourceFile file("k.co", "\xEF\xBB\xBFone\r\ntwo\rthree");
  EXPECT_EQ(file.text(), "one\ntwo\nthree");
  EXPECT_EQ(file.line(3), "three");
  EXPECT_EQ(file.line(4), "");
}

TEST(Files, WriteLeavesOnlyTheFinishedFile) {
  const TemporaryDirectory folder;
  write_file(folder / "out", "first");
  write_file(folder / "out", "second");
  EXPECT_EQ(read_file(folder / "out", 100), "second");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, RefusesMissingOversizedAndDirectoryPaths) {
  const TemporaryDirectory folder;
  write_file(folder / "long", "12345");
  EXPECT_THROW(read_file(folder / "long", 4), UsageError);
  EXPECT_THROW(read_file(folder / "absent", 4), UsageError);
  EXPECT_THROW(read_file(folder.path(), 4), UsageError);
  EXPECT_THROW(write_file(folder / "absent/out", ""), UsageError);
}

TEST(Codes, NamesAreUnique) {
  std::set<std::string_view> names;
  for (const Code* code : all_codes()) EXPECT_TRUE(names.insert(code->name).second) << code->name;
}

}  // namespace
}  // namespace croq
