// Proofs must get all that a `requires` says, and nothing more. Most clauses here come with a
// slightly weaker one, under which the kernel is wrong.
#include <gmock/gmock.h>

#include "tests/contract/verified.h"

namespace croq::api {
namespace {

using ::testing::HasSubstr;

std::string indexing(std::string_view statement) {
  return "__co__ void k(global s32 [T] a, global s32 [T] b, global f32 [N] x, global f32 [T] y, "
         "int m) {\n  parallel i by T : block { " +
         std::string(statement) + " }\n}";
}

const std::string kGather = indexing("y.at(i) = x.at(a.at(i));");
const std::string kScatter = indexing("x.at(a.at(i)) = y.at(i);");

constexpr std::string_view kSegments = R"(
__co__ void k(global s32 [B1] cu, global f32 [T] x, global f32 [T] y) {
  assert(B1 >= 2 && T <= 100000, "sizes");
  parallel s by [B1 - 1] : block {
    foreach j in [cu.at(s + 1) - cu.at(s)] { y.at(cu.at(s) + j) = x.at(cu.at(s) + j); }
  }
})";

constexpr std::string_view kPages = R"(
__co__ void k(global s32 [B, P] table, global s32 [B] lens, global f32 [NB, 16] c, global f32 [B] y) {
  assert(P <= 1024, "sizes");
  parallel s by B : block {
    parallel t by 1 : thread {
      mutable f32 v = 0.0f;
      foreach j in [lens.at(s)] { v += c.at(table.at(s, j / 16), j % 16); }
      y.at(s) = v;
    }
  }
})";

constexpr std::string_view kStaged = R"(
__co__ void k(global s32 [32] a, global f32 [N] x, global f32 [32] y) {
  parallel b by 1 : block {
    shared s32 [32] staged;
    dma.copy a => staged;
    parallel t by 32 : thread { y.at(t) = x.at(staged.at(t)); }
  }
})";

struct Case {
  std::string_view clauses;
  std::string_view expected;
};

void check(std::string_view kernel, std::initializer_list<Case> cases) {
  for (const Case& one : cases)
    EXPECT_EQ(summary_of(verified(with_contract(one.clauses, kernel))), one.expected)
        << one.clauses;
}

constexpr std::string_view kOverrun = "error index-out-of-bounds";
constexpr std::string_view kRace = "error race-blocks";

TEST(Requires, RangesBoundIndices) {
  check(kGather, {{"requires 0 <= a[i] < N", "proved"},
                  {"requires 0 <= a[i] <= N", kOverrun},
                  {"requires a[i] < N", kOverrun},
                  {"requires for i < T - 1: 0 <= a[i] < N", kOverrun},
                  {"requires 0 <= a[i] < N if i % 2 == 0", kOverrun},
                  {"requires 0 <= a[i] < N || b[i] == 7", kOverrun},
                  {"requires 0 <= a[i] < N || x[0] > 0", kOverrun},
                  {"requires 0 <= a[i] <= b[i]\nrequires b[i] < N", "proved"},
                  {"requires 0 <= a[i] < m <= N", "proved"},
                  {"requires !(a[i] < 0 || a[i] >= N)", "proved"},
                  {"requires sorted(a) && a[0] >= 0 && a[T - 1] < N", "proved"},
                  {"requires sorted(a) && a[0] >= 0 && a[0] < N", kOverrun},
                  {"let z[i] = a[i] * 2\nrequires 0 <= z[i] < 2 * N", "proved"},
                  {"requires 0 <= a[i] && sum(j < T: a[j]) < N", "tested"}});
}

TEST(Requires, RangesFollowATableIntoSharedMemory) {
  check(kStaged, {{"requires 0 <= a[i] < N", "proved"}, {"requires 0 <= a[i] <= N", kOverrun}});
}

TEST(Requires, SaysNothingOfATableOnceItIsWritten) {
  check(indexing("a.at(i) = a.at(i) + 1; y.at(i) = x.at(a.at(i));"),
        {{"requires 0 <= a[i] < N", kOverrun}});
}

TEST(Requires, DistinctIndicesDoNotRace) {
  const auto in_range = [](std::string_view clause) {
    return summary_of(verified(
        with_contract("requires 0 <= a[i] < N\nrequires " + std::string(clause), kScatter)));
  };
  for (const std::string_view clause :
       {"distinct(a)", "for i < T - 1: a[i] < a[i + 1]", "for 1 <= i < T: a[i - 1] > a[i]",
        "a[i] != a[j] if i != j", "for i < T, j < i: a[j] < a[i]", "sorted(a) && distinct(a)",
        "a[i] < T && b[a[i]] == i"}) {
    EXPECT_EQ(in_range(clause), "proved") << clause;
  }
  for (const std::string_view clause :
       {"true", "distinct(a, 0)", "distinct(b)", "sorted(a)", "for i < T - 2: a[i] < a[i + 1]",
        "for i < T - 1: a[i] != a[i + 1]", "for i < T - 2: a[i] < a[i + 2]"}) {
    EXPECT_EQ(in_range(clause), kRace) << clause;
  }
  EXPECT_NE(in_range("for i < T - 1: a[i] < a[i + 1] if i != 5"), "proved");
}

TEST(Requires, OffsetsCutATensorIntoSegments) {
  check(kSegments,
        {{"requires sorted(cu) && cu[0] == 0 && cu[B1 - 1] == T\nensures y[i] == x[i]", "proved"},
         {"requires sorted(cu) && cu[0] == 0", kOverrun},
         {"requires sorted(cu) && cu[0] >= 0 && cu[B1 - 1] <= T\nensures y[i] == x[i]",
          "error wrong-value"},
         {"requires cu[0] == 0 && cu[B1 - 1] == T\n"
          "requires for b < B1 - 1: 1 <= cu[b + 1] - cu[b] <= 8 && cu[b] % 4 == 0\n"
          "ensures y[i] == x[i]",
          "proved"}});
}

TEST(Requires, OnlyThePagesInUseNeedBeValid) {
  check(kPages,
        {{"requires 0 <= lens[b] <= P * 16\nrequires 0 <= table[b, p] < NB if p * 16 < lens[b]",
          "proved"},
         {"requires 0 <= lens[b] <= P * 16\nrequires for p < cdiv(lens[b], 16): 0 <= table[b, p] < "
          "NB",
          "proved"},
         {"requires 0 <= lens[b] <= P * 16\nrequires for j < lens[b]: 0 <= table[b, j / 16] < NB",
          "proved"},
         {"requires 0 <= lens[b] <= P * 16\nrequires for p < lens[b] / 16: 0 <= table[b, p] < NB",
          kOverrun}});
}

TEST(Requires, UnsetElementsMustNotBeUsed) {
  const std::string guarded = indexing("y.at(i) = i < a.at(0) && i < N ? x.at(i) : 0.0f;");
  check(guarded, {{"requires a[0] >= 0\nunset x[j] if j >= a[0]", "proved"},
                  {"requires a[0] >= 0\nunset x[j] if j >= a[0] - 1", "error uninitialised-read"},
                  {"requires a[0] >= 0\nunset for j < N: x[j / 2] if j % 2 == 1",
                   "error uninitialised-read"}});
}

TEST(Requires, HostAssertsAreClauses) {
  const auto after = [](std::string_view checks) {
    return summary_of(verified(
        "__co__ void k(global s32 [T] a, global f32 [N] x, global f32 [T] y) {\n" +
        std::string(checks) + "\n  parallel i by T : block { x.at(a.at(i)) = y.at(i); }\n}"));
  };
  const std::string in_range =
      "foreach i in [T] { v = a.at(i); assert(v >= 0 && v < N, \"range\"); }\n";
  EXPECT_EQ(after(in_range + "foreach i in [T - 1] { assert(a.at(i) < a.at(i + 1), \"rises\"); }"),
            "proved");
  EXPECT_EQ(after(in_range), kRace);
  EXPECT_NE(after(in_range + "foreach i in [T - 1] { if (i == 3) { break; }\n"
                             "assert(a.at(i) < a.at(i + 1), \"rises\"); }"),
            "proved");
}

TEST(Requires, ThatCannotBeMetIsAnError) {
  constexpr std::string_view kError = "error contract-unsatisfiable";
  check(kGather, {{"requires a[i] > 5 && a[i] < 3", kError},
                  {"requires 0 <= a[i] < 2 && distinct(a) && T > 2", kError},
                  {"requires 0 <= a[i] < N\nrequires x[i] > 1 && x[i] < 0.5", kError},
                  {"requires sorted(a) && a[0] == 3 && a[T - 1] == 2", kError},
                  {"requires 0 <= a[i] < N\nrequires b[i] % 2 == 0 && b[i] % 2 == 1", kError},
                  {"requires T > 3\nrequires b[i] < b[j] if i != j", kError},
                  {"requires N < 0", "error asserts-unsatisfiable"}});
}

TEST(Requires, ThatHasNoValueIsAnError) {
  constexpr std::string_view kError = "error contract-undefined";
  check(kGather, {{"requires 0 <= a[i] < N && a[T] == 0", kError},
                  {"requires 0 <= a[i] < N\nrequires a[i] <= a[i + 1]", kError},
                  {"requires 0 <= a[i] < N && b[7] == 0", kError},
                  {"requires 0 <= a[i] < N\nrequires x[b[i]] > 0", kError},
                  {"requires 0 <= a[i] < N\nensures y[i] == x[a[i] + N]", kError},
                  {"requires 0 <= a[i] < N\nensures y[i] == x[a[i] / (N - N)]", kError}});
}

TEST(Requires, ThatIsMalformedIsAnErrorOnItsLine) {
  for (const auto& [clause, message] :
       std::initializer_list<Case>{{"requires", "expected a value"},
                                   {"requires a[i] = 1", "expected an operator"},
                                   {"require a[i] > 0", "cannot begin with `require`"},
                                   {"requires a[i, j] > 0", "takes 1 subscript, not 2"},
                                   {"requires q > 0", "`q` is not declared"},
                                   {"requires a[i]", "not a condition"},
                                   {"requires x[x[i]] > 0", "must be an integer"},
                                   {"requires sum(a) > 0", "needs a range"},
                                   {"requires sorted(N)", "the name of a tensor"},
                                   {"requires foo(1)", "no function `foo`"},
                                   {"requires for N < 3: a[0] > 0", "cannot be an index"},
                                   {"ensures result == 1", "returns nothing"},
                                   {"let a = 1", "already declared"},
                                   {"let f[i] = f[i]", "`f` is not declared"},
                                   {"unset 3", "needs an element"}}) {
    const LoadedFile file = verified("\n" + with_contract(clause, kGather));
    ASSERT_EQ(file.report.findings.size(), 1) << clause;
    EXPECT_EQ(file.report.findings[0].severity, Severity::Error) << clause;
    EXPECT_EQ(file.report.findings[0].location.line, 2) << clause;
    EXPECT_THAT(file.report.findings[0].message, HasSubstr(message));
  }
}

TEST(Requires, IsReadHoweverTheFileIsSaved) {
  for (const std::string_view above :
       {"\xEF\xBB\xBF//@ requires 0 <= a[i]\r\n//@   < N\r\n", "\t//@requires 0 <= a[i] < N;\n\n",
        "//@{\n//@ requires 0 <= a[i] < N  // caf\xC3\xA9\n/* //@ requires false */\n// plain\n",
        "#define LIMIT N\n//@ requires 0 <= a[i] < LIMIT\n",
        "#if 0\n//@ requires false\n#endif\n//@ requires 0 <= a[i] < N\n"}) {
    EXPECT_EQ(summary_of(verified(std::string(above) + kGather)), "proved") << above;
  }
}

TEST(Requires, MayComeFromTheOptions) {
  const LoadedFile file = verified(kGather, {.frontend = {.requirements = {"0 <= a[i] < N"},
                                                          .guarantees = {"y[i] == x[a[i]]"}}});
  EXPECT_EQ(summary_of(file), "proved");
  EXPECT_EQ(file.report.kernels[0].outcomes.at(Property::Value).verdict, Verdict::Proved);
}

TEST(Requires, RejectsGivenInputsThatBreakIt) {
  const std::string text = with_contract("requires 0 <= a[i] < N", kGather);
  EXPECT_EQ(summary_of(verified(text, {.inputs = {.scenario = {.data = {{"a", {0}, -1}}}}})),
            "error assert-failed");
}

}  // namespace
}  // namespace croq::api
