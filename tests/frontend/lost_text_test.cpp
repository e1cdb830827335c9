// Nothing that an author wrote or computed is passed over in silence.
#include <gmock/gmock.h>

#include <filesystem>

#include "support/system/files.h"
#include "tests/frontend/compiled.h"

namespace croq::frontend {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kOpen = "__co__ void k(global s32 [4] x) {\n";
constexpr const char* kLaunch = "parallel t by 4 { x.at(t) = 1; }\n";
const std::string kKernel = std::string(kOpen) + kLaunch + "}\n";

std::vector<std::string> problems(const std::string& text) { return Compiled(text).problems(); }

TEST(Braces, OneTooManyIsAnErrorEvenIfTheLastIsMissing) {
  for (const char* rest : {kLaunch, "parallel.async {a, b} by [2, 2] { }\n", "sync.global;\n",
                           "return x;\n", "x.at(0) = 1;\n", "[[maxnreg(64)]] parallel by 1 {}\n"}) {
    EXPECT_THAT(problems(kKernel + rest + "}\n"), ElementsAre("4:unmatched-brace")) << rest;
    EXPECT_THAT(problems(kKernel + rest), ElementsAre("4:unmatched-brace")) << rest;
    EXPECT_THAT(problems("namespace n {" + kKernel + rest + "}"), ElementsAre("4:unmatched-brace"));
  }
  EXPECT_THAT(problems(kKernel + "}\n"), ElementsAre("4:unmatched-brace"));
  EXPECT_THAT(problems(std::string("#define END }\n") + kOpen + "END\n" + kLaunch + "}"),
              ElementsAre("4:unmatched-brace"));
}

TEST(Braces, ASpareLastOneIsAnErrorOnlyIfItMovedStatements) {
  EXPECT_FALSE(has_errors(Compiled(kKernel + "}\n").result.findings));
  const Compiled moved(std::string(kOpen) + R"(  parallel t by 4 {
    if (t == 0) {
      }
      x.at(0) = t;
    }
  }
})");
  EXPECT_TRUE(has_errors(moved.result.findings));
}

TEST(Braces, OneTooFewIsAnError) {
  EXPECT_THAT(problems("__cok__ {\n" + kKernel), ElementsAre("1:unmatched-brace"));
  EXPECT_THAT(problems(kKernel + "int main() {\n"), ElementsAre("4:unmatched-brace"));
}

TEST(Braces, SoundCppIsLeftAlone) {
  for (const char* cpp :
       {"#define OPEN(n) namespace n {\n#define BOTH OPEN(a) OPEN(b)\nBOTH } }\n",
        "#if 0\n}\n#endif\nconst char* s = \"}\"; char c = '{'; // }\n",
        "#ifdef A\nvoid f(int) {\n#else\nvoid f() {\n#endif\nreturn; }\n",
        "namespace parallel { int by = 3; }\nint a[] = {1, 2}, b = 3;\nstruct P {} p = {};\n",
        "void f(int bx, int by) { parallel(bx, by); if (by) return; }\n"}) {
    EXPECT_THAT(problems(kKernel + cpp), IsEmpty()) << cpp;
  }
}

TEST(HiddenKernels, AreErrors) {
  EXPECT_THAT(problems(kKernel + "_co_ void j(global s32 [4] x) {\n" + kLaunch + "}"),
              ElementsAre("5:outside-kernel"));
  EXPECT_THAT(problems(kKernel + "/* old\n" + kKernel), ElementsAre("4:syntax-error"));
  EXPECT_THAT(problems(kKernel + "auto s = R\"(\n" + kKernel), ElementsAre("4:syntax-error"));
  EXPECT_THAT(problems(kKernel + std::string("_\0_\0c\0o\0", 8)),
              ElementsAre("0:unreadable-source"));
}

class Headers : public ::testing::Test {
 protected:
  /// `SIZE` is 1 unless a header says otherwise.
  Compiled compiled(const std::string& directives) const {
    return Compiled(directives + "\n#ifndef SIZE\n#define SIZE 1\n#endif\n" +
                        "__co__ void k() { print!(SIZE); }",
                    {}, folder / "k.co");
  }

  TemporaryDirectory folder;
};

TEST_F(Headers, OneThatCannotBeReadIsAnError) {
  const std::string oversized = "#define SIZE 2\n" + std::string(size_t{4} << 20, ' ');
  for (const std::string& bytes : {oversized, std::string("\xFF\xFE#\0d\0", 6)}) {
    write_file(folder / "size.h", bytes);
    const Compiled result = compiled("#include \"size.h\"");
    EXPECT_THAT(result.problems(), ElementsAre("1:unreadable-source"));
    EXPECT_FALSE(result.result.module.kernels.at(0).valid);
  }
}

TEST_F(Headers, AMissingQuotedOneIsNoted) {
  const Findings findings = compiled("#include \"sise.h\"\n#include <cuda.h>").result.findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].code->name, "missing-header");
  EXPECT_EQ(findings[0].severity, Severity::Note);
  EXPECT_THAT(findings[0].message, HasSubstr("sise.h"));
}

TEST_F(Headers, ALostDefinitionOrAFailedGuardIsReported) {
  write_file(folder / "size.h", "#define\u00A0SIZE 2\n");
  EXPECT_THAT(compiled("#include \"size.h\"").problems(), ElementsAre("1:bad-directive"));
  write_file(folder / "size.h", "#define SIZE 3\n#if SIZE % 2\n#error odd\n#endif\n");
  EXPECT_EQ(compiled("#include \"size.h\"").result.findings.at(0).message, "#error odd");
}

TEST_F(Headers, AreFoundAsACompilerFindsThem) {
  std::filesystem::create_directories(folder / "far/away");
  std::filesystem::create_directory_symlink(folder / "far/away", folder / "link");
  write_file(folder / "size.h", "#define SIZE 2\n");
  write_file(folder / "far/size.h", "#define SIZE 3\n");
  EXPECT_EQ(compiled("#define H \"size.h\"\n#include H").result.printed, "2");
  EXPECT_EQ(compiled("#if __has_include(\"size.h\")\n#include \"size.h\"\n#endif").result.printed,
            "2");
  EXPECT_EQ(compiled("#if __has_include(\"none.h\")\n#define SIZE 4\n#endif").result.printed, "1");
  EXPECT_EQ(compiled("#include \"link/../size.h\"").result.printed, "3");
}

TEST_F(Headers, StatementsAreNotIncludedIntoAKernel) {
  write_file(folder / "body.inc", kLaunch);
  EXPECT_THAT(
      Compiled(std::string(kOpen) + "#include \"body.inc\"\n}", {}, folder / "k.co").problems(),
      ElementsAre("1:outside-kernel"));
}

TEST(Results, OneThatNeverArrivesIsAWarning) {
  const std::string work = "(s32 [4] x) {\ns32 [4] y {0};\nparallel t by 4 { y.at(t) += 1; }\n";
  EXPECT_THAT(problems("__co__ auto k" + work + "}"), ElementsAre("2:result-dropped"));
  EXPECT_THAT(problems("__co__ auto k" + work + "return x; }"), ElementsAre("2:result-dropped"));
  EXPECT_THAT(problems("__co__ auto k" + work + "return y; }"), IsEmpty());
  EXPECT_THAT(problems("__co__ auto k" + work + "println(y.at(0)); }"), IsEmpty());
  EXPECT_THAT(problems(std::string("__co__ void k(s32 [4] &x) {") + kLaunch + "}"), IsEmpty());
}

}  // namespace
}  // namespace croq::frontend
