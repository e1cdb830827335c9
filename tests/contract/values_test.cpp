// Each formula is computed in right ways, which must raise no alarm however they round, and in
// wrong ones.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "support/error.h"
#include "support/system/files.h"
#include "tests/contract/verified.h"

namespace croq::api {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kRight = "proved";
constexpr std::string_view kWrong = "error wrong-value";
constexpr std::string_view kNotFinite = "warning not-finite";
constexpr std::string_view kImprecise = "warning precision-lost";

struct Types {
  std::string_view in = "f32";
  std::string_view out = in;
  std::string_view scalars;
};

/// The body sees `v` and `w`, which are `x[i]` and `z[i]`.
std::string elementwise(std::string_view body, Types types = {}) {
  return fmt::format(R"(
__co__ void k(global {0} [N] x, global {0} [N] z, global {1} [N] y{2}) {{
  assert(N <= 1000000, "sizes");
  parallel b by cdiv(N, 64) : block {{
    parallel t by 64 : thread {{
      i = b * 64 + t;
      if (i < N) {{ v = x.at(i); w = z.at(i); {3} }}
    }}
  }}
}})",
                     types.in, types.out, types.scalars, body);
}

std::string by_row(std::string_view body, std::string_view result, Types types = {}) {
  return fmt::format(R"(
__co__ void k(global {} [M, N] x, global {} {} y{}) {{
  parallel m by M : block {{ parallel t by 1 : thread {{ {} }} }}
}})",
                     types.in, types.out, result, types.scalars, body);
}

void check(std::string_view clauses, const std::string& kernel, std::string_view expected) {
  const LoadedFile file = verified(with_contract(clauses, kernel));
  const Verdict value = file.report.kernels.at(0).outcomes.at(Property::Value).verdict;
  const std::string summary = summary_of(file);
  EXPECT_EQ(summary == "tested" ? kRight : summary, expected) << clauses << kernel;
  const bool passes = value == Verdict::Proved || value == Verdict::Tested;
  EXPECT_TRUE(expected == kRight ? passes : value == Verdict::Failed) << clauses << kernel;
}

TEST(Values, LeaveRoomForRoundedConstantsOnly) {
  const auto gelu = [](std::string_view cubic) {
    return elementwise(fmt::format(
        "y.at(i) = 0.5f * v * (1.0f + __tanh(0.7978845608f * (v + {} * v * v * v)));", cubic));
  };
  check("ensures y[i] == gelu(x[i])", gelu("0.044715f"), kRight);
  check("ensures y[i] == gelu(x[i])", gelu("0.04715f"), kWrong);
  check("ensures y[i] == x[i] * 0.1 + z[i]",
        elementwise("f16 c = 0.1f; y.at(i) = v * c + w;", {"f16"}), kRight);
}

TEST(Values, AreNotComparedWhereTheContractOverflows) {
  check("ensures y[i] == x[i] / z[i]", elementwise("y.at(i) = v / w;", {"f16"}), kRight);
  check("ensures y[i] == log(x[i]) + sqrt(z[i])", elementwise("y.at(i) = __log(v) + __sqrt(w);"),
        kRight);
  check("ensures y[i] == exp(x[i])", elementwise("y.at(i) = __exp(v);", {"bf16", "f16"}), kRight);
  check("ensures y[i] == x[i] * x[i] - z[i] * z[i]",
        elementwise("y.at(i) = v * v - w * w;", {"f16"}), kRight);
  check("ensures y[i] == x[i] * z[i]", elementwise("y.at(i) = v * w;", {"s8"}), kRight);
}

TEST(Values, MustBeFiniteWhereTheContractIs) {
  check("ensures y[i] == tanh(x[i])",
        elementwise("e = __exp(2.0f * v); y.at(i) = (e - 1.0f) / (e + 1.0f);"), kNotFinite);
  constexpr std::string_view kSoftplus = "ensures y[i] == log(1 + exp(x[i]))";
  check(kSoftplus, elementwise("y.at(i) = __log(1.0f + __exp(v));"), kNotFinite);
  check(kSoftplus, elementwise("y.at(i) = v > 20.0f ? v : __log1p(__exp(v));"), kRight);
  check("ensures y[i] == x[i] * sigmoid(x[i])", elementwise("y.at(i) = v / (1.0f + __exp(-v));"),
        kRight);
}

TEST(Values, MayBeInfiniteOnPurpose) {
  constexpr std::string_view kMask = "ensures y[i] == (x[i] > 0 ? z[i] : -inf)";
  check(kMask, elementwise("y.at(i) = v > 0.0f ? w : -inf;"), kRight);
  check(kMask, elementwise("y.at(i) = v > 0.0f ? w : 0.0f;"), kWrong);
}

TEST(Values, AreTriedWithOtherScalars) {
  constexpr std::string_view kAxpby = "ensures y[i] == a * x[i] + c * old(y)[i]";
  const Types floats{.scalars = ", f32 a, f32 c"};
  check(kAxpby, elementwise("y.at(i) = a * v + c * y.at(i);", floats), kRight);
  check(kAxpby, elementwise("y.at(i) = a * (v + c * y.at(i));", floats), kWrong);
  const Types integer{.scalars = ", int n"};
  check("ensures y[i] == x[i] + n", elementwise("y.at(i) = v + (n < 0 ? 0 : n);", integer), kWrong);
  check("ensures y[i] == x[i] * n", elementwise("y.at(i) = v * (n + n) - v * 2;", integer), kWrong);
}

TEST(Values, AreTriedWithLargeNegativeAndEqualNumbers) {
  check("ensures y[i] == min(max(x[i], 0), 6)", elementwise("y.at(i) = __max(v, 0.0f);"), kWrong);
  check("ensures y[i] == x[i] / 4", elementwise("y.at(i) = v >> 2;", {"s32"}), kWrong);
  const auto maximum = [](std::string_view start) {
    return by_row(
        fmt::format("mutable f32 p = {}; foreach j in [N] {{ p = __max(p, x.at(m, j)); }} "
                    "y.at(m) = p;",
                    start),
        "[M]");
  };
  check("ensures y[m] == max(j < N: x[m, j])", maximum("-inf"), kRight);
  check("ensures y[m] == max(j < N: x[m, j])", maximum("0.0f"), kWrong);
  constexpr std::string_view kFirstLargest =
      "ensures x[m, y[m]] == max(j < N: x[m, j])\n"
      "ensures for j < y[m]: x[m, j] < x[m, y[m]]";
  const auto argmax = [](std::string_view test) {
    return by_row(
        fmt::format("mutable s32 a = 0; foreach j in [N] {{ if (x.at(m, j) {} x.at(m, a)) "
                    "{{ a = j; }} }} y.at(m) = a;",
                    test),
        "[M]", {"f32", "s32"});
  };
  check(kFirstLargest, argmax(">"), kRight);
  check(kFirstLargest, argmax(">="), kWrong);
  check(kFirstLargest, by_row("y.at(m) = N;", "[M]", {"f32", "s32"}), kWrong);
}

TEST(Values, MayBeBoundedInsteadOfEqual) {
  check("ensures abs(y[i] - x[i]) <= 0.5", elementwise("y.at(i) = __round(v);"), kRight);
  check("ensures abs(y[i] - x[i]) <= 0.5", elementwise("y.at(i) = __floor(v);"), kWrong);
}

TEST(Values, OfASoftmaxNeedTheRightMaximum) {
  const auto softmax = [](std::string_view start, Types types) {
    return by_row(fmt::format("mutable f32 p = {}; mutable f32 s = 0.0f;"
                              "foreach j in [N] {{ p = __max(p, __to<f32>(x.at(m, j))); }}"
                              "foreach j in [N] {{ s += __exp(x.at(m, j) - p); }}"
                              "foreach j in [N] {{ y.at(m, j) = __exp(x.at(m, j) - p) / s; }}",
                              start),
                  "[M, N]", types);
  };
  constexpr std::string_view kSoftmax =
      "ensures y[m, n] == exp(x[m, n]) / sum(j < N: exp(x[m, j]))";
  check(kSoftmax, softmax("-inf", {}), kRight);
  check(kSoftmax, softmax("-inf", {"f16"}), kRight);
  check(kSoftmax, softmax("-1e30f", {"bf16"}), kRight);
  check(kSoftmax, softmax("0.0f", {}), kNotFinite);
}

TEST(Values, OfANormNeedTheEpsilonInItsPlace) {
  const auto norm = [](std::string_view square, std::string_view scale) {
    return by_row(
        fmt::format("mutable f32 s = 0.0f; foreach j in [N] {{ v = x.at(m, j); s += {}; }}"
                    "foreach j in [N] {{ y.at(m, j) = x.at(m, j) * {}; }}",
                    square, scale),
        "[M, N]", {.in = "f16", .scalars = ", f32 eps"});
  };
  constexpr std::string_view kNorm =
      "requires 0 < eps <= 0.01\n"
      "ensures y[m, n] == x[m, n] * rsqrt(sum(j < N: x[m, j] * x[m, j]) / N + eps)";
  check(kNorm, norm("__to<f32>(v) * v", "__rsqrt(s / N + eps)"), kRight);
  check(kNorm, norm("__to<f32>(v) * v", "__rsqrt((s + eps) / N)"), kWrong);
  check(kNorm, norm("v * v", "__rsqrt(s / N + eps)"), kImprecise);
}

TEST(Values, MustNotLoseFarMoreThanTheirTypesDo) {
  constexpr std::string_view kAdd = "ensures y[i] == x[i] + z[i]";
  check(kAdd, elementwise("y.at(i) = __to<f16>(v) + w;"), kImprecise);
  check(kAdd, elementwise("y.at(i) = __to<f32>(v) + __to<f32>(w);", {"f64"}), kImprecise);
  const auto sum = [](std::string_view type, Types types) {
    return by_row(fmt::format("mutable {} p = 0.0f; foreach j in [N] {{ p += x.at(m, j); }} "
                              "y.at(m) = p;",
                              type),
                  "[M]", types);
  };
  check("ensures y[m] == sum(j < N: x[m, j])", sum("f32", {}), kRight);
  check("ensures y[m] == sum(j < N: x[m, j])", sum("f16", {"f16", "f32"}), kImprecise);
  constexpr std::string_view kVariance =
      "let u[m] = sum(n < N: x[m, n]) / N\n"
      "ensures y[m] == sum(n < N: (x[m, n] - u[m]) * (x[m, n] - u[m])) / N";
  const auto variance = [](std::string_view step, std::string_view result) {
    return by_row(fmt::format("mutable f32 s = 0.0f; mutable f32 q = 0.0f;"
                              "foreach j in [N] {{ v = x.at(m, j); {} }} y.at(m) = {};",
                              step, result),
                  "[M]");
  };
  check(kVariance, variance("d = v - s; s += d / (j + 1); q += d * (v - s);", "q / N"), kRight);
  check(kVariance, variance("s += v; q += v * v;", "q / N - s / N * (s / N)"), kImprecise);
}

TEST(Values, ThatAreQuantisedMayRoundATieEitherWay) {
  const auto quantise = [](std::string_view rounding) {
    return by_row(
        fmt::format("mutable f32 p = 1e-6f;"
                    "foreach j in [N] {{ p = __max(p, __fabs(__to<f32>(x.at(m, j)))); }}"
                    "foreach j in [N] {{ y.at(m, j) = __to<s8>({}(x.at(m, j) * (127.0f / p))); }}",
                    rounding),
        "[M, N]", {"bf16", "s8"});
  };
  constexpr std::string_view kQuantised =
      "let s[m] = max(max(j < N: abs(x[m, j])), 1e-6) / 127\n"
      "ensures y[m, n] == round(x[m, n] / s[m])";
  check(kQuantised, quantise("__round"), kRight);
  check(kQuantised, quantise("__floor"), kWrong);
}

TEST(Values, AreTriedPastTheKernelsLimits) {
  constexpr std::string_view kCopy = "ensures y[m, n] == x[m, n]";
  check(kCopy, by_row("foreach j in [__min(N, 1024)] { y.at(m, j) = x.at(m, j); }", "[M, N]"),
        kWrong);
  check(kCopy, by_row("foreach j in [N] { y.at(m, j) = x.at(m & 255, j); }", "[M, N]"), kWrong);
}

TEST(Values, ThatAreWrongOnlyAtRaggedShapesGiveTheCondition) {
  const std::string text = with_contract("ensures y[m] == sum(j < N: x[m, j])",
                                         by_row("mutable f32 p = 0.0f; foreach j in [N / 4] { "
                                                "foreach u in [4] { p += x.at(m, j * 4 + u); } }"
                                                "y.at(m) = p;",
                                                "[M]"));
  const LoadedFile file = verified(text);
  EXPECT_EQ(summary_of(file), "warning wrong-value");
  EXPECT_THAT(file.report.kernels[0].requirements, testing::ElementsAre("N % 4 == 0"));
  EXPECT_EQ(summary_of(verified(text, {.inputs = {.scenario = {.shape = {{"M", 2}, {"N", 7}}}}})),
            kWrong);
}

TEST(Values, ThatAreWrongGetTheSmallestShapeEvenOfTiedDimensions) {
  const LoadedFile file = verified(R"(
//@ ensures y[i] == x[i] * scale[i / 64]
__co__ void k(global f32 [N] x, global f32 [G] scale, global f32 [N] y) {
  assert(N == G * 64, "one scale for each group");
  parallel g by N / 64 : block {
    parallel t by 64 : thread { y.at(g * 64 + t) = x.at(g * 64 + t) + scale.at(g); }
  }
})");
  ASSERT_EQ(summary_of(file), kWrong);
  EXPECT_EQ(describe_shape(file.report.findings[0].scenario), "G=1 N=64");
}

TEST(Values, ThatAreNeverComparedDoNotPass) {
  const LoadedFile file =
      verified(with_contract("ensures y[i] == 1 if i > N", elementwise("y.at(i) = v;")));
  EXPECT_EQ(file.report.kernels[0].outcomes.at(Property::Value).verdict, Verdict::Unknown);
  EXPECT_EQ(status_of({&file.report, 1}, Options{}), Status::Incomplete);
}

TEST(Values, AreAbsentWithoutAnEnsures) {
  const LoadedFile file = verified(with_contract("requires N > 1", elementwise("y.at(i) = v;")));
  EXPECT_FALSE(file.report.kernels[0].outcomes.contains(Property::Value));
}

TEST(Values, OfAHugeShapeAreSampled) {
  const Options huge{.inputs = {.scenario = {.shape = {{"M", 8192}, {"N", 1024}}}}};
  const auto copy = [&](std::string_view row) {
    return verified(
        with_contract(
            "ensures y[m, n] == x[m, n]",
            by_row(fmt::format("foreach j in [N] {{ y.at(m, j) = x.at({}, j); }}", row), "[M, N]")),
        huge);
  };
  EXPECT_EQ(copy("m").report.kernels[0].outcomes.at(Property::Value).verdict, Verdict::Proved);
  const Outcome unproved =
      copy("x.at(m, j) > 1e30f ? 0 : m").report.kernels[0].outcomes.at(Property::Value);
  EXPECT_EQ(unproved.verdict, Verdict::Tested);
  EXPECT_THAT(unproved.reason, HasSubstr("a sample of the grid"));
  EXPECT_EQ(summary_of(copy("m % 4096")), kWrong);
}

TEST(Values, MayComeFromAReference) {
  const std::string path = testing::TempDir() + "/reference.co";
  write_file(path, elementwise("y.at(i) = v * v - w * w;"));
  const auto against = [&](std::string_view body, Types types = {}) {
    return verified(elementwise(body, types), {}, path);
  };
  const LoadedFile same = against("y.at(i) = (v - w) * (v + w);");
  EXPECT_EQ(summary_of(same), kRight);
  EXPECT_EQ(same.report.kernels[0].outcomes.at(Property::Value).verdict, Verdict::Proved);
  EXPECT_EQ(summary_of(against("y.at(i) = (v - w) * (v - w);")), kWrong);
  EXPECT_EQ(summary_of(against("y.at(i) = __to<bf16>(v * v - w * w);")), kImprecise);
  EXPECT_THROW(against("y.at(i) = v;", {"f16"}), UsageError);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace croq::api
