#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "frontend/frontend.h"
#include "ir/walk.h"
#include "support/system/files.h"
#include "support/text.h"
#include "tests/driver/invoke.h"

namespace croq {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 20;

std::string path_of(const std::string& file) {
  return driver::testing::source_path("tests/snapshots/" + file);
}

std::vector<std::string> kernel_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_of(""))) {
    if (entry.path().extension() == ".co") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

class Snapshot : public testing::TestWithParam<std::string> {
 protected:
  static void expect_output(std::vector<std::string> command, const std::string& extension) {
    constexpr std::string_view kFlags = "// flags:";
    command.push_back(path_of(GetParam() + ".co"));
    const std::string text = read_file(command.back(), kMaxBytes);
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with(kFlags)) continue;
      for (const std::string_view flag : split(trim(line.substr(kFlags.size())), ' '))
        command.emplace_back(flag);
    }
    const driver::testing::Outcome outcome = driver::testing::invoke(command);
    ASSERT_THAT(outcome.out, testing::HasSubstr("| kernel ")) << outcome.err;
    const std::string snapshot = path_of(GetParam() + extension);
    if (std::getenv("CROQ_REFRESH_SNAPSHOTS") != nullptr) write_file(snapshot, outcome.out);
    EXPECT_EQ(outcome.out, read_file(snapshot, kMaxBytes)) << "see tests/snapshots/README.md";
  }
};

TEST_P(Snapshot, AsLowered) { expect_output({"ir"}, ".ir"); }

TEST_P(Snapshot, AsOptimised) {
  expect_output({"ir", "--optimised", "--no-verify"}, ".optimised.ir");
}

INSTANTIATE_TEST_SUITE_P(, Snapshot, testing::ValuesIn(kernel_names()),
                         [](const auto& instance) { return instance.param; });

TEST(Snapshots, UseEveryStatement) {
  std::set<size_t> unused;
  for (size_t kind = 0; kind < std::variant_size_v<decltype(ir::Stmt::op)>; ++kind)
    unused.insert(kind);
  for (const std::string& name : kernel_names()) {
    Sources sources;
    const std::string path = path_of(name + ".co");
    const FileId file = sources.add(path, read_file(path, kMaxBytes));
    const frontend::Compilation compilation = frontend::compile(sources, file, {});
    for (const ir::Kernel& kernel : compilation.module.kernels) {
      ir::walk(kernel, kernel.body,
               [&](ir::StmtId, const ir::Stmt& stmt) { unused.erase(stmt.op.index()); });
    }
  }
  EXPECT_THAT(unused, testing::IsEmpty()) << "these are positions in `Stmt::op`";
}

}  // namespace
}  // namespace croq
