// `--arg` and `--expect` with archives, and what `--expect` says of a mismatch.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "interp/npy.h"
#include "support/system/files.h"
#include "support/text.h"
#include "tests/driver/invoke.h"

namespace croq::driver::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

constexpr size_t kMaxBytes = 1 << 20;

/// With `-DROWS=1` it skips a row, and with `-DSHIFT=1` its last column is wrong.
constexpr std::string_view kScale = R"(#ifndef T
#define T f32
#endif
#ifndef ROWS
#define ROWS M
#endif
#ifndef SHIFT
#define SHIFT 0
#endif
__co__ auto scale(T [M, N] x, f32 factor, f32 [M, N] &copy) {
  f32 [M, N] y{0.0f};
  parallel i by ROWS : block
    parallel j by 3 : thread {
      copy.at(i, j) = x.at(i, j);
      y.at(i, j) = factor * copy.at(i, j) + (j == 2 ? SHIFT : 0);
    }
  return y;
}
)";

class Arrays : public ::testing::Test {
 protected:
  void SetUp() override { write_file(kernel_, kScale); }

  /// One of the fuzzer's inputs. Each array in them is [[1, 2, 3], [4, 5, 6]], but for `factor`,
  /// which is 3, and `result`, which is their product.
  std::string archive(const std::string& name, const std::string& ending = ".npz") {
    std::filesystem::copy_file(source_path("tests/fuzz/inputs/archive/" + name),
                               folder_ / (name + ending),
                               std::filesystem::copy_options::overwrite_existing);
    return folder_ / (name + ending);
  }

  Outcome croq(const std::string& command, Words words) {
    words.insert(words.begin(), {command, kernel_});
    return invoke(words);
  }

  /// Runs it on the stored archive, with that for the expected outputs too.
  Outcome checked(const std::string& command, Words words) {
    const std::string both = archive("good_stored");
    words.insert(words.end(), {"--arg", both, "--expect", both});
    return croq(command, words);
  }

  static Outcome replay(const std::string& report) {
    const size_t start = report.find("croq debug") + std::string_view("croq ").size();
    const std::string line = report.substr(start, report.find('\n', start) - start);
    Words words;
    for (std::string_view word : split(line, ' ')) {
      if (word.starts_with('\'')) word = word.substr(1, word.size() - 2);
      words.emplace_back(word);
    }
    return invoke(words);
  }

  TemporaryDirectory folder_;
  std::string kernel_ = folder_ / "k.co";
};

TEST_F(Arrays, ReadsEachFormatAndLayout) {
  const std::string deflated = archive("good_deflated");
  const std::string model = archive("good_safetensors", ".safetensors");
  const std::pair<std::string, std::string> cases[] = {
      {archive("good_stored"), "f32"}, {archive("good_zip64"), "f32"},
      {deflated + ":fortran", "f32"},  {deflated + ":big_endian", "f32"},
      {deflated + ":doubles", "bf16"}, {model + ":layer.0.weight", "f32"},
      {model + ":half", "bf16"},       {model + ":quarter", "f8_e4m3"},
      {model + ":quarter", "bf16"}};
  for (const auto& [source, type] : cases) {
    const Outcome outcome = croq("run", {"-DT=" + type, "--arg", "x=" + source, "--expect",
                                         "copy=" + model + ":quarter", "--atol", "0"});
    EXPECT_EQ(outcome.status, 0) << source << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("copy: f32 [2, 3] = 1, 2, 3, 4, 5, 6\n")) << source;
  }
}

TEST_F(Arrays, BindsAWholeArchiveByName) {
  const Outcome outcome = checked("run", {});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("`copy` agrees"));
  EXPECT_THAT(outcome.out, HasSubstr("`result` agrees"));
  EXPECT_THAT(checked("run", {"--arg", "factor=2"}).out, HasSubstr("= 2, 4, 6, 8, 10, 12"));
  EXPECT_EQ(croq("verify", {"--arg", archive("good_stored")}).status, 0);
}

TEST_F(Arrays, DoesNotStartAnOutputWithItsExpectedValues) {
  const Outcome outcome = checked("run", {"-DROWS=1"});
  EXPECT_THAT(outcome.err, HasSubstr("`copy` differs"));
  EXPECT_THAT(outcome.err, HasSubstr("(3 never written), at [1, 0..2]"));
  EXPECT_THAT(outcome.err, HasSubstr("] is never written"));
  EXPECT_THAT(replay(outcome.err).out, HasSubstr("`copy` differs"));
}

TEST_F(Arrays, SaysWhatIsWrongWithAFile) {
  const std::string deflated = archive("good_deflated");
  const std::string model = archive("good_safetensors", ".safetensors");
  const std::pair<std::string, std::string> cases[] = {
      {"x=" + deflated, "it has big_endian, doubles, fortran. Choose one with x="},
      {"x=" + deflated + ":w", "has no array `w`"},
      {deflated, "is named after a parameter of `scale`"},
      {"x=" + deflated + ":doubles", "`a.astype(np.float32)` in NumPy, or `t.to(torch.float32)`"},
      {"x=" + model + ":half", "holds bfloat16; expected float32"},
      {"x=" + archive("bad_cut_zip"), "is cut short"},
      {"x=" + archive("bad_checksum"), "is damaged"},
      {"x=" + archive("bad_objects"), "np.asarray"},
      {"x=" + archive("bad_offsets", ".safetensors"), "is cut short"},
      {"x=" + archive("good_stored", ".safetensors"), "is not a safetensors file"},
      {"x=" + folder_ / "none.npz", "No such file"},
      {"x=weights.pt", "save_file"}};
  for (const auto& [value, message] : cases) {
    const Outcome outcome = croq("run", {"--arg", value});
    EXPECT_EQ(outcome.status, 2) << value;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Arrays, RefusesAnArchiveThatHoldsAnInputUnderAnotherName) {
  EXPECT_THAT(croq("run", {"-Dx=input", "--arg", archive("good_stored")}).err,
              HasSubstr("holds `x`, which `scale` does not take, and nothing gives `input`"));
}

TEST_F(Arrays, NeverReplacesAnArchive) {
  const std::string path = archive("good_stored");
  for (const char* option : {"--arg", "--expect"}) {
    for (const std::string& value : {path, "copy=" + path + ":x"})
      EXPECT_THAT(croq("run", {option, value, "-o", path}).err, HasSubstr("would replace"));
  }
}

TEST_F(Arrays, ExplainsAMismatch) {
  const Outcome outcome = checked("run", {"-DSHIFT=1", "--report", folder_ / "page.html"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("k.co:15:"));
  EXPECT_THAT(outcome.err, HasSubstr("at [0..1, 2]; the worst is [0, 2]: 10, expected 9"));
  EXPECT_THAT(outcome.err, HasSubstr("result[0, 2] is written by thread 2 of block"));
  EXPECT_THAT(read_file(folder_ / "page.html", kMaxBytes), HasSubstr(R"("counts":[0,0,1,0,0,1])"));
  const Outcome replayed = replay(outcome.err);
  EXPECT_EQ(replayed.status, 1) << replayed.err;
  EXPECT_THAT(replayed.out, HasSubstr("[unexpected-output]"));
}

TEST_F(Arrays, DebuggerStopsBeforeTheWrongStore) {
  const Outcome outcome = checked("debug", {"-DSHIFT=1", "--ex", "print 10 * i + j", "--ex",
                                            "print y[0, 2]", "--ex", "run", "--ex", "continue"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("10 * i + j = 2\n"));
  EXPECT_THAT(outcome.out, HasSubstr("y[0, 2] = 0\n"));
  EXPECT_THAT(outcome.out.substr(outcome.out.find("(croq) run")), HasSubstr("[unexpected-output]"));
  const Outcome right = checked("debug", {"--batch"});
  EXPECT_EQ(right.status, 0);
  EXPECT_THAT(right.err, HasSubstr("`result` agrees"));
}

TEST_F(Arrays, EditorStopsAtTheWrongStore) {
  const std::string both = archive("good_stored");
  const nlohmann::json launch = {{"program", kernel_},
                                 {"args", {"-DSHIFT=1", "--arg", both, "--expect", both}}};
  std::stringstream in;
  int sequence = 0;
  for (const char* command :
       {"initialize", "launch", "configurationDone", "exceptionInfo", "continue"}) {
    const nlohmann::json request = {
        {"seq", ++sequence}, {"type", "request"}, {"command", command}, {"arguments", launch}};
    in << fmt::format("Content-Length: {}\r\n\r\n{}", request.dump().size(), request.dump());
  }
  std::ostringstream out;
  Console console{in, out, out};
  run_cli({"dap"}, console);
  EXPECT_THAT(out.str(), HasSubstr(R"("exceptionId":"unexpected-output")"));
  EXPECT_THAT(out.str(), HasSubstr(R"("exitCode":1)"));
}

TEST_F(Arrays, WarnsOfAToleranceThatAcceptsZeros) {
  interp::Tensor tiny = interp::Tensor::zeros(ir::Type::F32, {2, 3});
  for (int64_t at = 0; at < tiny.size(); ++at)
    interp::write_element(tiny.type, tiny.element(at), {.real = 2e-5});
  write_file(folder_ / "tiny.npy", interp::to_npy(tiny));
  const auto zeros = [&](const std::string& command, Words words) {
    words.insert(words.end(), {"--arg", "x=0", "--expect", "copy=" + folder_ / "tiny.npy"});
    return croq(command, words);
  };
  const Outcome outcome = zeros("run", {});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("would accept zeros for all of `copy`"));
  EXPECT_THAT(outcome.err, HasSubstr("[loose-tolerance]"));
  EXPECT_THAT(outcome.err, HasSubstr("--atol 2e-09"));
  EXPECT_EQ(zeros("run", {"--strict"}).status, 1);
  EXPECT_EQ(zeros("debug", {"--strict", "--batch"}).status, 1);
  const Outcome tight = zeros("run", {"--atol", "2e-09"});
  EXPECT_EQ(tight.status, 1);
  EXPECT_THAT(tight.err, Not(HasSubstr("[loose-tolerance]")));
}

}  // namespace
}  // namespace croq::driver::testing
