#include "tune/search.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/error.h"
#include "tune/macros.h"

namespace croq::tune {
namespace {

using testing::ElementsAre;

/// Observes proposals until `budget` are known. A time of 0 is an invalid point.
std::vector<Observation> search(const Space& space, size_t budget,
                                const std::function<double(const Point&)>& time) {
  std::vector<Observation> seen;
  while (seen.size() < budget) {
    const std::vector<Proposal> batch = propose(space, seen, 8, 0);
    if (batch.empty()) break;
    for (const Proposal& next : batch)
      seen.push_back({next.point, time(next.point) > 0, time(next.point)});
  }
  return seen;
}

TEST(Space, ParsesListsAndRanges) {
  const Space space = parse_space({"A=f16,2..4,3", "B=64..130+32", "C=16..64x2", "D=-1..0"});
  EXPECT_THAT(space.axes[0].values, ElementsAre("f16", "2", "3", "4"));
  EXPECT_THAT(space.axes[1].values, ElementsAre("64", "96", "128"));
  EXPECT_THAT(space.axes[2].values, ElementsAre("16", "32", "64"));
  EXPECT_EQ(space.size(), 72);
  EXPECT_EQ(describe(space.at({0, 1, 2, 0})), "A=f16 B=96 C=64 D=-1");
  EXPECT_EQ(space.find(space.at({3, 2, 1, 0})), (Point{3, 2, 1, 0}));
}

TEST(Space, RefusesNonsense) {
  for (const char* text : {"", "A", "A=", "=1", "1A=1", "A=1,,2", "A=5..2", "A=1..", "A=1..4+0",
                           "A=0..8x2", "A=1..4x1", "A=1..99999999", "A=1\n#error"}) {
    EXPECT_THROW(parse_space({text}), UsageError) << text;
  }
  EXPECT_THROW(parse_space({"A=1", "A=2"}), UsageError);
}

TEST(Search, VisitsASmallSpaceExactlyOnce) {
  const auto seen =
      search(parse_space({"A=1..5", "B=1..7"}), 1000, [](const Point& p) { return p[0]; });
  std::set<Point> points;
  for (const Observation& observation : seen) points.insert(observation.point);
  EXPECT_EQ(seen.size(), 35);
  EXPECT_EQ(points.size(), 35);
}

TEST(Search, FindsTheOptimumOfALargeSpaceAndAvoidsWhatIsInvalid) {
  const auto bowl = [](const Point& p) -> double {
    if (p[0] + p[1] > 9) return 0;
    return 4 + std::abs(p[0] - 6) + std::abs(p[1] - 2) + std::abs(p[2] - 7) + std::abs(p[3] - 1);
  };
  const auto seen = search(parse_space({"A=0..9", "B=0..9", "C=0..9", "D=0..9"}), 160, bowl);
  EXPECT_TRUE(std::ranges::any_of(seen, [](const Observation& o) { return o.milliseconds == 4; }));
  EXPECT_LT(std::ranges::count(seen, false, &Observation::valid), 160 * 0.3);
}

TEST(Search, CopesWithASpaceTooLargeToCount) {
  const Space space =
      parse_space({"A=1..60000", "B=1..60000", "C=1..60000", "D=1..60000", "E=1..60000"});
  EXPECT_EQ(propose(space, {}, 8, 1).size(), 8);
}

TEST(Macros, AreRewrittenInPlace) {
  const std::string text =
      "#ifndef BM\n#  define BM 64  // rows\n#endif\n#define BM2 1\n#define F(BM) BM\nx = K;\n";
  EXPECT_EQ(defined_value(text, "BM"), "64");
  EXPECT_EQ(defined_value(text, "F"), std::nullopt);
  EXPECT_EQ(with_values(text, {{"BM", "128"}, {"K", "3"}}),
            "#define K 3\n#ifndef BM\n#  define BM 128  // rows\n#endif\n#define BM2 1\n#define "
            "F(BM) BM\nx = K;\n");
  EXPECT_EQ(with_values("#define A 1 + \\\n  2\nA\n", {{"A", "5"}}), "#define A 5\nA\n");
}

TEST(Macros, AreReadAsTheFrontendReadsThem) {
  EXPECT_EQ(defined_value("/*\n#define A 1\n*/\n#define /* rows */ A 2\n", "A"), "2");
  EXPECT_EQ(defined_value("#define A \"http://x\" // a link\n", "A"), "\"http://x\"");
  EXPECT_EQ(
      with_values("\xEF\xBB\xBF#define A 1\r\n#define B\r\n", {{"A", "5"}, {"B", "6"}, {"C", "7"}}),
      "\xEF\xBB\xBF#define C 7\r\n#define A 5\r\n#define B 6\r\n");
}

}  // namespace
}  // namespace croq::tune
