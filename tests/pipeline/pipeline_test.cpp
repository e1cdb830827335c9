// Generated kernels go from source text to verdict, and to compiled code. See README.md.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>
#include <mutex>
#include <set>
#include <thread>

#include "support/system/files.h"
#include "support/system/parallel.h"
#include "support/text.h"
#include "tests/pipeline/judge.h"
#include "tests/pipeline/settings.h"

namespace croq::pipeline {
namespace {

constexpr int64_t kDefaultKernels = 40;
constexpr int64_t kDefaultOrderedKernels = 24;
constexpr int64_t kDefaultKernelsWithCalls = 6;
constexpr int64_t kDefaultValueKernels = 24;
constexpr int64_t kDefaultCompileEvery = 10;
constexpr int64_t kProgressEvery = 1000;

void save(const std::string& folder, const Sample& sample, const std::string& remark) {
  std::filesystem::create_directories(folder);
  write_file(fmt::format("{}/k{}.co", folder, sample.seed), labelled_source(sample) + remark);
}

class Tally {
 public:
  void add(const Sample& sample, const Judgement& judgement) {
    ++kernels_;
    ++outcomes_[judgement.outcome];
    if (sample.fault) ++by_fault_[sample.fault->name][judgement.outcome];
    runs_ += judgement.runs;
    compared_ += judgement.compared ? 1 : 0;
  }

  int64_t kernels() const { return kernels_; }
  int64_t count_of(Outcome outcome) const {
    return outcomes_.contains(outcome) ? outcomes_.at(outcome) : 0;
  }

  std::string summary() const {
    return fmt::format("{} kernels, {} runs, {} compiled: {}\n", kernels_, runs_, compared_,
                       listed(outcomes_));
  }

  /// Leaves out the faults that were always found.
  std::string by_fault() const {
    std::string text;
    for (const auto& [name, counts] : by_fault_) {
      if (counts.size() > 1 || !counts.contains(Outcome::Found))
        text += fmt::format("  {}: {}\n", name, listed(counts));
    }
    return text;
  }

 private:
  using Counts = std::map<Outcome, int64_t>;

  static std::string listed(const Counts& counts) {
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [outcome, count] : counts)
      parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
    return joined(parts);
  }

  int64_t kernels_ = 0;
  int64_t runs_ = 0;
  int64_t compared_ = 0;
  Counts outcomes_;
  std::map<std::string, Counts> by_fault_;
};

Tally judge_kernels(Family family, int64_t default_count) {
  const Product product;
  const int64_t first = number_setting("CROQ_PIPELINE_SEED", 0);
  std::string folder = setting("CROQ_PIPELINE_FOLDER");
  if (!folder.empty() && family == Family::OrderedBlocks) folder += "/ordered";
  if (!folder.empty() && family == Family::Calls) folder += "/calls";
  if (!folder.empty() && family == Family::Values) folder += "/values";
  const int64_t every = number_setting("CROQ_PIPELINE_COMPILE_EVERY", kDefaultCompileEvery);
  const bool compiles = every > 0 && family != Family::Calls && product.compiles_for_cpu();
  const int64_t jobs = number_setting("CROQ_PIPELINE_JOBS", std::thread::hardware_concurrency());
  Tally tally;
  std::mutex mutex;
  parallel_for(number_setting("CROQ_PIPELINE_KERNELS", default_count), jobs, [&](size_t nth) {
    const Sample sample = generate(family, first + nth);
    const Judgement judgement = judge(sample, product, compiles && sample.seed % every == 0);
    const std::string outcome(name_of(judgement.outcome));
    std::string remark = fmt::format("// {} {}", outcome, judgement.detail);
    std::ranges::replace(remark, '\n', ' ');
    remark += "\n";
    const std::lock_guard lock(mutex);
    if (!folder.empty()) save(folder + "/" + outcome, sample, remark);
    if (is_defect(judgement.outcome)) ADD_FAILURE() << labelled_source(sample) << remark;
    tally.add(sample, judgement);
    if (tally.kernels() % kProgressEvery == 0) std::cout << tally.summary() << std::flush;
  });
  std::cout << tally.summary() << tally.by_fault();
  return tally;
}

TEST(Pipeline, VerdictsAgreeWithConstructionRunsAndCode) {
  judge_kernels(Family::General, kDefaultKernels);
}

TEST(Pipeline, OrderedBlocks) { judge_kernels(Family::OrderedBlocks, kDefaultOrderedKernels); }

TEST(Pipeline, Calls) { judge_kernels(Family::Calls, kDefaultKernelsWithCalls); }

TEST(Pipeline, Values) {
  const Tally tally = judge_kernels(Family::Values, kDefaultValueKernels);
  EXPECT_GE(tally.count_of(Outcome::Found),
            4 * (tally.count_of(Outcome::Missed) + tally.count_of(Outcome::Incomplete)));
  EXPECT_GE(tally.count_of(Outcome::Proved), 4 * tally.count_of(Outcome::Tested));
}

TEST(Generator, RepeatsItselfAndPlantsEveryPropertyInHalfItsKernels) {
  constexpr int kKernels = 300;
  int faulty = 0;
  std::set<Property> broken;
  for (int seed = 0; seed < kKernels; ++seed) {
    const Sample sample = generate(Family::General, seed);
    faulty += sample.fault ? 1 : 0;
    if (sample.fault) broken.insert(sample.fault->breaks[0]);
  }
  EXPECT_NEAR(faulty, kKernels * 0.5, kKernels * 0.1);
  EXPECT_EQ(broken.size(), kSafetyProperties.size());
  EXPECT_EQ(labelled_source(generate(Family::General, 7)),
            labelled_source(generate(Family::General, 7)));
}

}  // namespace
}  // namespace croq::pipeline
