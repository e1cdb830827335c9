// The inputs that are drawn for a contract are checked here without the contract's evaluator.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "interp/arguments.h"
#include "tests/contract/verified.h"

namespace croq::api {
namespace {

using Numbers = std::vector<int64_t>;

constexpr uint64_t kSeeds = 12;
constexpr std::string_view kKernel =
    "__co__ void k(global s32 [E] a, global s64 [T] b, global f16 [T] p, f32 eps, int most) {}";

class Drawer {
 public:
  explicit Drawer(std::string_view clauses)
      : file_(load_text("kernel.co", with_contract(clauses, kKernel), {})) {}

  interp::DrawnArguments draw(const Scenario& scenario) const {
    return interp::draw_arguments(*file_.only_kernel(), scenario, {});
  }

  /// For each seed.
  std::vector<std::vector<interp::Argument>> draw_all(int64_t e, int64_t t) const {
    std::vector<std::vector<interp::Argument>> all;
    for (uint64_t seed = 0; seed < kSeeds; ++seed) {
      interp::DrawnArguments drawn = draw({.shape = {{"E", e}, {"T", t}}, .seed = seed});
      EXPECT_EQ(drawn.search, interp::Search::Found) << "seed " << seed;
      all.push_back(std::move(drawn.arguments));
    }
    return all;
  }

 private:
  LoadedFile file_;
};

Numbers numbers_in(const interp::Argument& argument) {
  Numbers numbers(argument.tensor.size());
  for (size_t at = 0; at < numbers.size(); ++at) numbers[at] = argument.tensor.at(at).integer;
  return numbers;
}

TEST(ContractInputs, HaveEmptyAndLongSegments) {
  std::set<int64_t> lengths;
  for (const auto& arguments :
       Drawer("requires sorted(a) && a[0] == 0 && a[E - 1] == T\n"
              "requires for i < E - 1: a[i + 1] - a[i] <= most && most <= 100")
           .draw_all(9, 500)) {
    const Numbers offsets = numbers_in(arguments[0]);
    EXPECT_EQ(offsets.front(), 0);
    EXPECT_EQ(offsets.back(), 500);
    for (size_t at = 0; at + 1 < offsets.size(); ++at) {
      EXPECT_LE(offsets[at + 1] - offsets[at], arguments[4].scalar.integer);
      lengths.insert(offsets[at + 1] - offsets[at]);
    }
  }
  EXPECT_EQ(*lengths.begin(), 0);
  EXPECT_EQ(*lengths.rbegin(), 100);
  EXPECT_GT(lengths.size(), 20);
}

TEST(ContractInputs, HaveRepeatedAndExtremeIndices) {
  const Numbers ids = numbers_in(Drawer("requires -1 <= b[i] < 50000").draw_all(1, 200)[0][1]);
  const std::set<int64_t> different(ids.begin(), ids.end());
  EXPECT_EQ(*different.begin(), -1);
  EXPECT_EQ(*different.rbegin(), 49999);
  EXPECT_GT(different.size(), 50);
}

TEST(ContractInputs, IncludePermutations) {
  Numbers ascending(1000);
  std::iota(ascending.begin(), ascending.end(), 0);
  for (const auto& arguments : Drawer("requires 0 <= b[i] < T && distinct(b)").draw_all(1, 1000)) {
    EXPECT_NE(numbers_in(arguments[1]), ascending);
    EXPECT_THAT(numbers_in(arguments[1]), testing::WhenSorted(testing::ContainerEq(ascending)));
  }
}

TEST(ContractInputs, RepeatOnlyTheExceptedValue) {
  for (const auto& arguments :
       Drawer("requires -1 <= b[i] < 8 && distinct(b, -1)").draw_all(1, 20)) {
    Numbers slots = numbers_in(arguments[1]);
    std::erase(slots, -1);
    EXPECT_EQ(std::set<int64_t>(slots.begin(), slots.end()).size(), slots.size());
  }
}

TEST(ContractInputs, MeetSumsAndMultiples) {
  for (const auto& arguments :
       Drawer("requires a[i] >= 0 && sum(i < E: a[i]) == T\nrequires sorted(b) && b[i] % 16 == 0")
           .draw_all(7, 300)) {
    const Numbers counts = numbers_in(arguments[0]);
    EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), int64_t{0}), 300);
    EXPECT_GE(std::ranges::min(counts), 0);
    EXPECT_TRUE(std::ranges::is_sorted(numbers_in(arguments[1])));
    for (const int64_t offset : numbers_in(arguments[1])) EXPECT_EQ(offset % 16, 0);
  }
}

TEST(ContractInputs, VaryFloatsWithinTheirRanges) {
  std::set<double> scalars;
  for (const auto& arguments :
       Drawer("requires 0 < eps <= 0.1 && 0 < p[i] < 1").draw_all(1, 4000)) {
    scalars.insert(arguments[3].scalar.real);
    for (int64_t at = 0; at < 4000; ++at) {
      const double value = arguments[2].tensor.at(at).real;
      ASSERT_TRUE(value > 0 && value < 1) << value;
    }
  }
  EXPECT_GT(*scalars.begin(), 0);
  EXPECT_LE(*scalars.rbegin(), 0.1F);
  EXPECT_EQ(scalars.size(), kSeeds);
}

TEST(ContractInputs, AreBuiltAroundChosenElements) {
  const Drawer drawer("requires sorted(a) && 0 <= a[i] <= 9");
  const Scenario pinned{.shape = {{"E", 6}, {"T", 1}}, .data = {{"a", {2}, 9}}};
  EXPECT_THAT(numbers_in(drawer.draw(pinned).arguments[0]),
              testing::ElementsAre(testing::Le(9), testing::Le(9), 9, 9, 9, 9));
  Scenario contradictory = pinned;
  contradictory.data.push_back({"a", {4}, 3});
  EXPECT_EQ(drawer.draw(contradictory).search, interp::Search::Impossible);
}

TEST(ContractInputs, HoldNaNWhereTheyAreUnset) {
  const auto arguments = Drawer("unset p[i] if i >= 3").draw_all(1, 5)[0];
  for (int64_t at = 0; at < 5; ++at)
    EXPECT_EQ(std::isnan(arguments[2].tensor.at(at).real), at >= 3);
}

}  // namespace
}  // namespace croq::api
