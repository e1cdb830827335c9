// Reruns the commands in the manual's `console` blocks, and follows its links.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "support/system/files.h"
#include "support/system/process.h"
#include "support/text.h"

namespace croq {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxPageBytes = 1 << 20;
constexpr std::string_view kOmission = "...";

struct Example {
  std::string command;
  std::vector<std::string_view> output;
};

std::vector<Example> examples_in(std::string_view page) {
  std::vector<Example> examples;
  bool inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with("```")) {
      inside = line == "```console";
    } else if (inside && line.starts_with("$ ")) {
      examples.push_back({std::string(line.substr(2))});
    } else if (inside && !examples.empty() && !line.empty()) {
      examples.back().output.push_back(line);
    }
  }
  return examples;
}

/// A line `...` stands for any lines, and `...` at the end of a line for the rest of it.
bool matches(std::span<const std::string_view> shown, std::span<const std::string_view> printed) {
  if (shown.empty()) return printed.empty();
  std::string_view line = shown.front();
  if (line == kOmission) {
    return matches(shown.subspan(1), printed) ||
           (!printed.empty() && matches(shown, printed.subspan(1)));
  }
  if (printed.empty()) return false;
  const bool cut = line.ends_with(kOmission);
  if (cut) line.remove_suffix(kOmission.size());
  return (cut ? printed.front().starts_with(line) : printed.front() == line) &&
         matches(shown.subspan(1), printed.subspan(1));
}

std::vector<std::string> pages() {
  std::vector<std::string> names = {"README.md"};
  for (const auto& entry : fs::directory_iterator(fs::path(CROQ_SOURCE_DIR) / "docs")) {
    if (entry.path().extension() == ".md")
      names.push_back("docs/" + entry.path().filename().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

class Page : public testing::TestWithParam<std::string> {
 protected:
  const fs::path path = fs::path(CROQ_SOURCE_DIR) / GetParam();
  const std::string text = read_file(path, kMaxPageBytes);
};

TEST_P(Page, ShowsWhatItsCommandsPrint) {
  // The commands run beside links to the checkout, so that what they write is thrown away.
  const TemporaryDirectory folder;
  for (const char* name : {"bench", "corpus", "docs", "examples", "tests"}) {
    fs::create_symlink(fs::path(CROQ_SOURCE_DIR) / name, folder / name);
  }
  fs::create_symlink(CROQ_BINARY_DIR, folder / "build");
  for (const Example& example : examples_in(text)) {
    const ProcessResult result = run_process(
        {.arguments = {"bash", "-c", "PATH=$PWD/build/bin:$PATH; exec 2>&1; " + example.command},
         .directory = folder.path()});
    std::vector<std::string_view> printed = split(result.output, '\n');
    std::erase(printed, "");
    EXPECT_TRUE(matches(example.output, printed)) << "$ " << example.command << "\n"
                                                  << result.output;
  }
}

TEST_P(Page, LinksToFilesThatExist) {
  for (size_t at = text.find("]("); at != std::string::npos; at = text.find("](", at + 1)) {
    const std::string target = text.substr(at + 2, text.find_first_of(")#", at) - at - 2);
    const bool names_a_file =
        target.find_first_of("./") != std::string::npos && target.find(':') == std::string::npos;
    EXPECT_TRUE(!names_a_file || fs::exists(path.parent_path() / target)) << target;
  }
}

INSTANTIATE_TEST_SUITE_P(Manual, Page, testing::ValuesIn(pages()), [](const auto& page) {
  std::string name = fs::path(page.param).stem();
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

}  // namespace
}  // namespace croq
