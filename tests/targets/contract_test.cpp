#include "tests/targets/tools.h"

namespace croq::targets {
namespace {

class CompiledContract : public testing::Test {
 protected:
  void build(const std::string& level) {
    const Ran built = run_croq({"build", "-t", "cpu", kernel_path("contract.co"), "--runtime-check",
                                level, "-o", folder_ / "k"});
    ASSERT_EQ(built.status, 0) << built.text;
    EXPECT_EQ(run({folder_ / "k"}).text, "accepted\n");
  }

  void expect_refusal(const std::string& fault, const std::string& message) {
    const Ran ran = run({folder_ / "k", fault});
    EXPECT_EQ(ran.status, 1) << fault;
    EXPECT_THAT(ran.text, HasSubstr(message));
  }

  TemporaryDirectory folder_;
};

TEST_F(CompiledContract, ChecksShapesAndScalarsAtEntry) {
  build("entry");
  expect_refusal("shape", "contract.co:6: requires N >= 2");
  expect_refusal("scalar", "contract.co:6: requires shift < N");
  EXPECT_EQ(run({folder_ / "k", "sum"}).status, 0);
}

TEST_F(CompiledContract, ChecksDataUnderAll) {
  build("all");
  expect_refusal("shape", "requires N >= 2");
  expect_refusal("range", "contract.co:7: the inputs break `requires order[i] < N` at i = 200");
  expect_refusal("repeat", "`requires distinct(order)`: another element equals order[");
  expect_refusal("sum", "contract.co:9: the inputs break");
  expect_refusal("link", "reads outside a tensor at i = 77");
}

TEST_F(CompiledContract, IsWrittenForEachGpu) {
  for (const char* backend : {"cuda", "hip"}) {
    const Ran built =
        run_croq({"build", "-t", backend, kernel_path("contract.co"), "--emit", "source",
                  "--runtime-check", "all", "--requires", "sorted(links)", "-o", "-"});
    EXPECT_EQ(built.status, 0) << built.text;
    EXPECT_THAT(built.text, HasSubstr("requires shift < N"));
    EXPECT_THAT(built.text, HasSubstr("the inputs break `requires distinct(order)`"));
    EXPECT_THAT(built.text, HasSubstr("<command line>:1: the inputs break"));
  }
}

}  // namespace
}  // namespace croq::targets
