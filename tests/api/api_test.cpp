// Uses nothing but `api/`, as an editor server or a Python package would.
#include "api/api.h"

#include <gmock/gmock.h>

#include <future>
#include <numeric>
#include <thread>

namespace croq::api {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kScale = R"(
__co__ auto scale(f32 [N] x, f32 factor) {
  assert(N <= 4096, "fits");
  f32 [N] y;
  parallel b by cdiv(N, 32) : block {
    parallel t by 32 : thread {
      if (b * 32 + t < N) { y.at(b * 32 + t) = x.at(b * 32 + t) * factor; }
    }
  }
  return y;
}
)";

constexpr std::string_view kRacy = R"(
__co__ auto rotate(f32 [64] x) {
  f32 [64] y;
  parallel b by 1 : block {
    shared f32 [64] line;
    parallel t by 64 : thread {
      line.at(t) = x.at(t);
      y.at(t) = line.at((t + 1) % 64);
    }
  }
  return y;
}
)";

constexpr std::string_view kEndless = R"(
__co__ auto spin(f32 [64] x) {
  f32 [64] y;
  parallel t by 64 : thread {
    mutable f32 sum = 1.0f;
    while (sum * sum >= 0.0f) { sum = 1.0f; }
    y.at(t) = sum;
  }
  return y;
}
)";

Status status(const LoadedFile& file) { return status_of({&file.report, 1}, Options{}); }

std::vector<std::string_view> codes_of(const LoadedFile& file) {
  std::vector<std::string_view> names;
  names.reserve(file.report.findings.size());
  for (const Finding& finding : file.report.findings) names.push_back(finding.code->name);
  return names;
}

TEST(Api, ProvesTextInMemory) {
  std::vector<std::string> activities;
  const Options options{.progress = [&](std::string now) { activities.push_back(std::move(now)); }};
  LoadedFile file = load_text("unsaved.co", kScale, options);
  verify(file, options);
  EXPECT_THAT(file.report.kernels.at(0).outcomes,
              Each(testing::Pair(testing::_, Field(&Outcome::verdict, Verdict::Proved))));
  EXPECT_EQ(status(file), Status::Passed);
  EXPECT_THAT(activities, Contains(HasSubstr("`scale`")));
}

TEST(Api, ReadsUnsavedFilesAndHeadersFromTheProvider) {
  const std::map<std::string, std::string> buffers = {
      {"/nowhere/k.co",
       "#include \"size.h\"\n__co__ void k(f32 [SIZE] &y) { parallel t by 8 : thread { y.at(t) = "
       "1.0f; } }\n"},
      {"/nowhere/size.h", "#define SIZE 4\n"}};
  Options options;
  options.frontend.files = [&](const std::string& path) {
    return buffers.contains(path) ? std::optional(buffers.at(path)) : std::nullopt;
  };
  LoadedFile file = load_file("/nowhere/k.co", options);
  verify(file, options);
  EXPECT_EQ(status(file), Status::Failed);
  EXPECT_EQ(file.report.findings.at(0).code->finding_class, FindingClass::Bounds);
  EXPECT_THROW(load_file("/nowhere/other.co", options), UsageError);
}

TEST(Api, GivesAFixThatCuresTheFault) {
  LoadedFile file = load_text("k.co", kRacy, {});
  verify(file, {});
  const Finding& race = file.report.findings.at(0);
  EXPECT_THAT(race.replay, HasSubstr("croq debug k.co"));
  ASSERT_EQ(race.fixes.size(), 1);
  EXPECT_TRUE(race.fixes[0].verified);
  const std::string text = apply_edits(kRacy, race.fixes[0].edits);
  EXPECT_THAT(text, HasSubstr("x.at(t);\n      sync.barrier : block;\n      y.at(t)"));
  LoadedFile fixed = load_text("k.co", text, {});
  verify(fixed, {});
  EXPECT_THAT(codes_of(fixed), IsEmpty());
}

TEST(Api, GivesTheAssertThatRulesOutARaggedShapeAsAFix) {
  constexpr std::string_view kRagged = R"(
__co__ auto copy(f32 [N] x) {
  f32 [N] y;
  parallel b by N / 32 : block {
    parallel t by 32 : thread { y.at(b * 32 + t) = x.at(b * 32 + t); }
  }
  return y;
}
)";
  LoadedFile file = load_text("k.co", kRagged, {});
  verify(file, {});
  const std::string text = apply_edits(kRagged, file.report.findings.at(0).fixes.at(0).edits);
  EXPECT_THAT(text, HasSubstr("{\n  assert(N % 32 == 0, \"unsupported shape\");\n  f32 [N] y;"));
  LoadedFile fixed = load_text("k.co", text, {});
  verify(fixed, {});
  EXPECT_THAT(codes_of(fixed), IsEmpty());
}

TEST(Api, GivesTheClauseThatRulesOutBadDataAsAFix) {
  constexpr std::string_view kGather = R"(
int before; __co__ void
gather(global s32 [T] slots, global f32 [NB, 16] cache, int i, global f32 [T] y) {
  parallel b by T : block { y.at(b) = cache.at(slots.at(b) / 16, slots.at(b) % 16); }
}
)";
  LoadedFile file = load_text("k.co", kGather, {});
  verify(file, {});
  const std::string text = apply_edits(kGather, file.report.findings.at(0).fixes.at(0).edits);
  EXPECT_THAT(text, HasSubstr("\n//@ requires 0 <= slots[j] < NB * 16\n__co__ void\n"));
  LoadedFile fixed = load_text("k.co", text, {});
  verify(fixed, {});
  EXPECT_THAT(codes_of(fixed), IsEmpty());
}

TEST(Api, IndexesTheSymbolsOfBrokenText) {
  std::string text(kScale);
  text.erase(text.find("\"fits\")"), 7);
  const LoadedFile file = load_text("k.co", text, {.frontend = {.index_symbols = true}});
  EXPECT_THAT(codes_of(file), Contains("syntax-error"));
  const frontend::IndexedSymbol* returned = file.symbols.symbol_at(FileId(0), {10, 10});
  ASSERT_NE(returned, nullptr);
  EXPECT_EQ(returned->definition.range.begin, (Position{4, 11}));
}

TEST(Api, RunsOnArraysAndLeavesThemAsTheyWere) {
  const interp::Tensor x = interp::Tensor::zeros(ir::Type::F32, {40});
  auto* elements = reinterpret_cast<float*>(x.data);
  std::iota(elements, elements + 40, 0.0F);
  const Options options{
      .inputs = {.scenario = {.scalars = {{"factor", "0.5"}}}, .arrays = {{"x", x}}}};
  LoadedFile file = load_text("k.co", kScale, options);
  const std::vector<Output> outputs = KernelRun(file, *file.only_kernel(), options).run();
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_EQ(outputs[0].name, "result");
  EXPECT_EQ(outputs[0].value.shape, x.shape);
  EXPECT_EQ(outputs[0].value.at(39).real, 19.5);
  EXPECT_EQ(x.at(39).real, 39);
  EXPECT_EQ(status(file), Status::Passed);
}

TEST(Api, TellsTheListenerOfARunsFaults) {
  const Options options;
  LoadedFile file = load_text("k.co", kRacy, options);
  std::vector<std::string_view> heard;
  KernelRun(file, *file.only_kernel(), options).run({.finding = [&](const Finding& finding) {
    heard.push_back(finding.code->name);
  }});
  EXPECT_THAT(heard, Contains("race-threads"));
  EXPECT_EQ(heard, codes_of(file));
  EXPECT_EQ(status(file), Status::Failed);
}

TEST(Api, BuildsSourceAndALibrary) {
  Options options;
  EXPECT_THAT(build(load_text("k.co", kScale, options), options).bytes, HasSubstr("__global__"));

  options.backend = "cpu";
  options.frontend.target = ir::find_target("cpu");
  const Built library =
      build(load_text("k.co", kScale, options), options, {.artifact = codegen::Artifact::Shared});
  EXPECT_TRUE(library.bytes.starts_with("\177ELF"));
  EXPECT_THAT(library.header, HasSubstr("scale"));
}

TEST(Api, RefusesToBuildAFileWithAnError) {
  EXPECT_THROW(build(load_text("k.co", "__co__ void k() { a = b; }", {}), {}), UsageError);
  EXPECT_THROW(build(load_text("k.co", "int main() {}", {}), {}), UsageError);
}

TEST(Api, AnotherThreadCancelsAVerificationThatWouldNeverEnd) {
  std::stop_source stop;
  std::promise<void> running;
  std::once_flag once;
  const Options options{.step_limit = INT64_MAX,
                        .cancellation = {.token = stop.get_token()},
                        .progress = [&](const std::string& activity) {
                          if (!activity.starts_with("proving"))
                            std::call_once(once, [&] { running.set_value(); });
                        }};
  LoadedFile file = load_text("k.co", kEndless, options);
  std::thread verifier([&] { verify(file, options); });
  running.get_future().wait();
  stop.request_stop();
  verifier.join();
  EXPECT_EQ(status(file), Status::Incomplete);
  EXPECT_THAT(codes_of(file), Contains("limit-reached"));
}

TEST(Api, WorkThatWasCancelledNeverPasses) {
  LoadedFile file = load_text("k.co", kScale, {});
  std::stop_source stop;
  stop.request_stop();
  const Options options{.cancellation = {.token = stop.get_token()}};
  EXPECT_THROW(load_text("k.co", kScale, options), Cancelled);
  EXPECT_THROW(build(file, options), Cancelled);
  verify(file, options);
  EXPECT_EQ(status(file), Status::Incomplete);
  EXPECT_THAT(file.report.kernels.at(0).outcomes,
              Not(Each(testing::Pair(testing::_, Field(&Outcome::verdict, Verdict::Proved)))));
}

}  // namespace
}  // namespace croq::api
