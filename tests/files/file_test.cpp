#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "driver/cli.h"
#include "support/finding.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq {
namespace {

constexpr size_t kMaxTestBytes = size_t{1} << 20;

struct Directive {
  std::string name;
  /// Empty for all commands.
  std::string command;
  std::string value;
  int line = 0;
};

std::vector<Directive> directives_of(const SourceFile& file) {
  std::vector<Directive> directives;
  for (uint32_t number = 1; number <= file.line_count(); ++number) {
    std::string_view rest = file.line(number);
    while (rest.find("// ") != std::string_view::npos) {
      rest.remove_prefix(rest.find("// ") + 3);
      const size_t colon = rest.find(": ");
      if (colon == std::string_view::npos) break;
      Directive directive{.name = std::string(rest.substr(0, colon)),
                          .line = static_cast<int>(number)};
      directive.value = trim(rest.substr(colon + 2, rest.find(" // ", colon) - colon - 2));
      if (const size_t open = directive.name.find('['); open != std::string::npos) {
        directive.command = directive.name.substr(open + 1, directive.name.size() - open - 2);
        directive.name.resize(open);
      }
      if (directive.name == "expect-below") {
        directive.name = "expect";
        while (trim(file.line(directive.line)).starts_with("// expect-below")) ++directive.line;
      }
      directives.push_back(std::move(directive));
    }
  }
  return directives;
}

constexpr std::string_view kOwnPath = "$FILE";

/// One line of `--brief` output.
struct Reported {
  int64_t line = 0;
  std::string severity;
  std::string text;
};

std::vector<Reported> findings_in(const std::string& output, const std::string& path) {
  std::vector<Reported> findings;
  for (const std::string_view line : split(output, '\n')) {
    if (!line.starts_with(path + ":")) continue;
    const auto fields = split(line.substr(path.size() + 1), ':');
    const auto number = parse_integer(fields[0]);
    const std::string severity(number && fields.size() > 2 ? fields[2] : fields[0]);
    if (severity == "error" || severity == "warning" || severity == "note") {
      findings.push_back({number.value_or(1), severity, std::string(line)});
    }
  }
  return findings;
}

void take_expected(std::vector<Reported>& findings, const Directive& expected) {
  const auto words = split(expected.value, ' ');
  ASSERT_GE(words.size(), 2) << "line " << expected.line << " needs a severity and a code";
  const std::string code = "[" + std::string(words[1]) + "]";
  const std::string phrase = words.size() > 2 ? words[2].data() : "";
  const auto found = std::find_if(findings.begin(), findings.end(), [&](const Reported& finding) {
    return finding.line == expected.line && finding.severity == words[0] &&
           finding.text.find(code) != std::string::npos &&
           finding.text.find(phrase) != std::string::npos;
  });
  ASSERT_TRUE(found != findings.end()) << "line " << expected.line << " lacks " << expected.value;
  findings.erase(found);
}

struct Printed {
  int status;
  std::string output;
};

Printed run_command(const std::vector<std::string>& words) {
  std::istringstream input;
  std::ostringstream stream;
  driver::Console console{input, stream, stream};
  const int status = driver::run_cli(words, console);
  return {status, stream.str()};
}

void check_command(const std::string& path, const std::string& command_line,
                   const std::vector<Directive>& directives) {
  std::vector<std::string> words;
  for (const std::string_view word : split(command_line, ' ')) {
    const bool names_itself = word.starts_with(kOwnPath);
    words.push_back(names_itself ? path + std::string(word.substr(kOwnPath.size()))
                                 : std::string(word));
  }
  words.insert(words.begin() + 1, path);
  std::vector<std::string> briefly = words;
  briefly.insert(briefly.begin() + 2, "--brief");
  const auto [status, output] = run_command(briefly);
  SCOPED_TRACE("croq " + joined(briefly, " ") + "\n" + output);

  std::vector<Reported> findings = findings_in(output, path);
  std::optional<int64_t> stated_status;
  bool expects_error = false;
  size_t position = 0;
  for (const Directive& directive : directives) {
    if (!directive.command.empty() && directive.command != words[0]) continue;
    if (directive.name == "expect") {
      take_expected(findings, directive);
      expects_error = expects_error || directive.value.starts_with("error");
    } else if (directive.name == "status") {
      stated_status = parse_integer(directive.value);
    } else if (directive.name == "prints") {
      const size_t found = output.find(directive.value, position);
      ASSERT_NE(found, std::string::npos) << "not printed: " << directive.value;
      position = found + directive.value.size();
    } else if (directive.name == "explains") {
      EXPECT_THAT(run_command(words).output, testing::HasSubstr(directive.value));
    } else if (directive.name == "never-prints") {
      EXPECT_THAT(output, testing::Not(testing::HasSubstr(directive.value)));
    }
  }
  for (const Reported& finding : findings) {
    EXPECT_EQ(finding.severity, "note") << "unexpected: " << finding.text;
  }
  EXPECT_EQ(status, stated_status.value_or(expects_error ? 1 : 0));
}

std::vector<std::string> test_files() {
  const std::filesystem::path root = CROQ_SOURCE_DIR;
  std::vector<std::string> paths;
  for (const char* folder : {"tests/files", "corpus"}) {
    if (!std::filesystem::exists(root / folder)) continue;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root / folder)) {
      if (entry.path().extension() == ".co") paths.push_back(entry.path().lexically_relative(root));
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

class File : public testing::TestWithParam<std::string> {};

TEST_P(File, DoesWhatItsCommentsSay) {
  const std::string path = std::string(CROQ_SOURCE_DIR) + "/" + GetParam();
  const auto directives = directives_of(SourceFile(path, read_file(path, kMaxTestBytes)));
  std::vector<std::string> commands;
  for (const Directive& directive : directives) {
    if (directive.name == "croq") commands.push_back(directive.value);
  }
  if (commands.empty() && GetParam().starts_with("corpus")) commands.emplace_back("verify");
  ASSERT_FALSE(commands.empty()) << "the file has no `// croq:` line";
  for (const std::string& command : commands) check_command(path, command, directives);
}

/// The codes that need an array file or wrong generated code, and where each is tested instead.
const std::map<std::string_view, std::string_view> kTestedElsewhere = {
    {"unexpected-output", "tests/host/run_test.cpp"},
    {"loose-tolerance", "tests/driver/arrays_test.cpp"},
    {"result-differs", "tests/difftest/runner_test.cpp"},
    {"result-varies", "tests/difftest/runner_test.cpp"},
    {"stray-write", "tests/difftest/runner_test.cpp"},
    {"launch-hung", "tests/difftest/runner_test.cpp"},
    {"launch-failed", "tests/difftest/runner_test.cpp"},
};

TEST(Codes, EachHasAnExample) {
  std::set<std::string, std::less<>> expected;
  for (const std::string& name : test_files()) {
    const SourceFile file(name, read_file(CROQ_SOURCE_DIR "/" + name, kMaxTestBytes));
    for (const Directive& directive : directives_of(file)) {
      const auto words = split(directive.value, ' ');
      if (directive.name == "expect" && words.size() > 1) expected.emplace(words[1]);
      // Some causes of an exit status are findings only in a SARIF report.
      if (directive.name == "prints" && directive.value.starts_with(R"("ruleId")"))
        expected.emplace(split(directive.value, '"').at(3));
    }
  }
  for (const Code* code : all_codes()) {
    EXPECT_NE(expected.contains(code->name), kTestedElsewhere.contains(code->name))
        << code->name << " needs either an example or an entry in the list of exceptions";
  }
  for (const auto& [name, test] : kTestedElsewhere) {
    EXPECT_NE(find_code(name), nullptr) << name;
    EXPECT_THAT(read_file(CROQ_SOURCE_DIR "/" + std::string(test), kMaxTestBytes),
                testing::HasSubstr("[" + std::string(name) + "]"))
        << test << " does not test " << name;
  }
}

std::string test_name(const testing::TestParamInfo<std::string>& file) {
  std::string name = file.param.substr(0, file.param.size() - std::string_view(".co").size());
  std::replace_if(name.begin(), name.end(), [](char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(All, File, testing::ValuesIn(test_files()), test_name);

}  // namespace
}  // namespace croq
