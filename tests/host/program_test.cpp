#include "host/program.h"

#include <gtest/gtest.h>

#include <stop_token>
#include <utility>

#include "frontend/frontend.h"
#include "support/codes/fault.h"

namespace croq::host {
namespace {

class ProgramTest : public testing::Test {
 protected:
  Program compile(std::string_view text, const CompileOptions& options) {
    compilation_ = frontend::compile(sources_, sources_.add("k.co", text), {});
    return {compilation_.module, sources_, options};
  }

  std::stop_source stop_;

 private:
  Sources sources_;
  frontend::Compilation compilation_;
};

TEST_F(ProgramTest, EndsWhenAskedToStop) {
  Program program = compile(R"(int main() { puts("begun"); pause(); })", {});
  ASSERT_TRUE(program.has_main());
  Findings findings;
  program.run({.arguments = {"k"},
               .options = {.cancellation = {.token = stop_.get_token()}},
               .report = [&](Finding finding) { findings.push_back(std::move(finding)); },
               .output = [&](std::string_view) { stop_.request_stop(); }});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].code, &codes::kLimitReached);
}

TEST_F(ProgramTest, IsNotCompiledOnceCancelled) {
  stop_.request_stop();
  const Program program = compile("int main() { return 0; }  // Never finished, so never cached.",
                                  {.cancellation = {.token = stop_.get_token()}});
  ASSERT_EQ(program.errors().size(), 1);
  EXPECT_EQ(program.errors()[0].code, &codes::kLimitReached);
}

}  // namespace
}  // namespace croq::host
