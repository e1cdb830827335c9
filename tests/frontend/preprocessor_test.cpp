#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/error.h"
#include "support/system/files.h"
#include "tests/frontend/compiled.h"

namespace croq::frontend {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string printed(const std::string& prelude, const std::string& arguments,
                    const Options& options = {}) {
  const Compiled compiled(prelude + "\n__co__ void k() { print!(" + arguments + "); }\n", options);
  EXPECT_THAT(compiled.problems(), IsEmpty());
  return compiled.result.printed;
}

TEST(Preprocessor, ExpandsWholeTokensAndRescans) {
  EXPECT_EQ(printed("#define vv 30\n#define F(v) (v + vv)", "F(3)"), "33");
  EXPECT_EQ(printed("#define G F\n#define F(a, ...) a * __VA_ARGS__", "G(2,\n 4, 5)"), "85");
  EXPECT_EQ(printed("#define FLAG", "FLAG"), "1");
}

TEST(Preprocessor, FollowsConditionalsAsCDoes) {
  EXPECT_EQ(printed("#if 0\n#define X 1\n#elif(2u > 1 | 0) && !defined Y\n# define X 2\n"
                    "#elif 1 / 0\n#else\n#define X 3\n#endif",
                    "X"),
            "2");
}

TEST(Preprocessor, AnOverrideWinsInKernelsAndInCpp) {
  const std::string text = "#define N 4\n__co__ void k() { print!(N); }\n";
  const Compiled compiled(text, {.overrides = {"N=9"}});
  EXPECT_EQ(compiled.result.printed, "9");
  EXPECT_EQ(compiled.result.module.pieces.at(0).cpp, "#define N 9\n");
  EXPECT_THROW(Compiled(text, {.defines = {"=1"}}), UsageError);
}

TEST(Preprocessor, ADefinitionInAKernelEndsWithIt) {
  EXPECT_THAT(Compiled("__co__ void a() {\n#define N 1\n}\n__co__ void b() { x = N; }").problems(),
              ElementsAre("4:unknown-name"));
}

TEST(Preprocessor, ReadsHeadersAndSurvivesMissingOrEndlessOnes) {
  const TemporaryDirectory directory;
  write_file(directory / "tile.h", "#pragma once\n#include \"tile.h\"\n#define TILE 16\n");
  write_file(directory / "loop.h", "#include \"loop.h\"\n#include \"loop.h\"\n");
  const Options options{.include_directories = {directory.path()}};
  EXPECT_EQ(printed("#include <tile.h>\n#include \"gone.h\"\n#if GONE < 2\n#error old\n#endif",
                    "TILE", options),
            "16");
  EXPECT_THAT(Compiled("#include <loop.h>\n__co__ void k() {}", options).problems(),
              ElementsAre("1:too-complex"));
}

TEST(Preprocessor, PrefersUnsavedTextToTheDisk) {
  const TemporaryDirectory directory;
  write_file(directory / "edited.h", "#define A 1\n");
  write_file(directory / "saved.h", "#define C 3\n");
  const auto unsaved = [&](const std::string& path) -> std::optional<std::string> {
    if (path == directory / "edited.h") return "#define A 7\n";
    if (path == directory / "new.h") return "#define B 2\n";
    return std::nullopt;
  };
  EXPECT_EQ(printed("#include <edited.h>\n#include <./new.h>\n#include <saved.h>", "A, B, C",
                    {.include_directories = {directory.path()}, .files = unsaved}),
            "723");
}

TEST(Preprocessor, StopsWhenCancelled) {
  std::stop_source source;
  const auto cancel_midway = [&](const std::string&) {
    source.request_stop();
    return std::optional<std::string>("");
  };
  const Options options{.files = cancel_midway, .cancellation = {.token = source.get_token()}};
  EXPECT_THAT(Compiled("__co__ void k() {}", options).problems(), IsEmpty());
  EXPECT_THROW(Compiled("#include \"a.h\"\n__co__ void k() {}", options), Cancelled);
  Sources sources;
  Findings findings;
  EXPECT_THROW(preprocess(sources, sources.add("k.co", "int i;"), options, findings), Cancelled);
}

TEST(Preprocessor, LeavesCppAsItIsAndKeepsItsLines) {
  const Compiled compiled(
      "__cok__ { int f() { return '}'; } }\n#if 0\n__co__ void gone() {\n}\n#endif\n"
      "auto s = \"__co__ \"; // __co__\n__co__ void k() {}\nint main() {}");
  const auto& pieces = compiled.result.module.pieces;
  ASSERT_EQ(pieces.size(), 3);
  EXPECT_THAT(pieces[0].cpp,
              testing::StartsWith("          int f() { return '}'; }  \n#if 0\n      "));
  EXPECT_THAT(pieces[0].cpp, HasSubstr(" \n \n#endif\nauto s = \"__co__ \"; // __co__\n"));
  EXPECT_EQ(pieces[1].kernel, 0);
  EXPECT_EQ(pieces[2].cpp, "\nint main() {}");
  EXPECT_EQ(pieces[2].location.line, 7);
}

TEST(Preprocessor, GivesTheSameLinesHoweverTheFileWasSaved) {
  for (const char* text :
       {"// a\n__co__ void k() {\n  x = y;\n}\n",
        "\xEF\xBB\xBF// \xC3\xA9\r\n__co__ void k() {\r\n\tx = y; // \xE9\r\n}"}) {
    EXPECT_THAT(Compiled(text).problems(), ElementsAre("3:unknown-name"));
  }
  EXPECT_THAT(Compiled("__co__ void k() {\n#line 70\n  x = y;\n}").problems(),
              ElementsAre("70:unknown-name"));
  EXPECT_THAT(Compiled("#if 1\n__co__ void k() {}\n").problems(), ElementsAre("2:bad-directive"));
}

}  // namespace
}  // namespace croq::frontend
