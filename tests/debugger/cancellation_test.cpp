// The kernel here never ends, so each request that comes back was cancelled.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>
#include <stop_token>

#include "debugger/commands/commands.h"
#include "debugger/dap/server.h"
#include "debugger/report/report.h"
#include "debugger/terminal/terminal.h"
#include "tests/debugger/debuggee.h"

namespace croq::debugger::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kEndless = R"(__co__ void k(global f32 [64] y) {
  parallel t by 64 {
    mutable s32 i = 0;
    y.at(t) = 0.0f;
    println("spinning");
    while (i < 10) { y.at(t) = 1.0f; }
  }
})";
constexpr const char* kMessage = "Stopped at the time limit";

class Endless : public ::testing::Test {
 protected:
  Endless() {
    debuggee.options.step_limit = INT64_MAX;
    debuggee.options.cancellation.token = source.get_token();
  }

  Compiled compiled{kEndless};
  Debuggee& debuggee = compiled.debuggee;
  std::stop_source source;
};

TEST_F(Endless, StopsEachRequestThatMovesAndCanStillBeLookedAt) {
  for (const char* command : {"continue", "finish", "advance 6 if i > 0", "goto 1000000000000",
                              "finding", "run", "step", "rc", "reverse-step", "who y[0]"}) {
    source = {};
    debuggee.options.cancellation.token = source.get_token();
    Session session(debuggee);
    Commands commands(session, {});
    commands.execute("advance 6");
    source.request_stop();
    EXPECT_THAT(commands.execute(command).text, HasSubstr(kMessage)) << command;
    EXPECT_EQ(commands.execute("print |y|").text, "|y| = 64\n");
    EXPECT_TRUE(session.execution().incidents().empty());
    EXPECT_TRUE(session.triggers().points().empty());
    EXPECT_THROW(session.throw_if_cancelled(), Cancelled);
  }
}

TEST_F(Endless, StopsARunThatIsUnderWay) {
  Session session(debuggee);
  session.interrupted = [&] {
    if (session.execution().now() > 100) source.request_stop();
    return false;
  };
  EXPECT_THAT(Commands(session, {}).execute("continue").text,
              ::testing::AllOf(HasSubstr(kMessage), HasSubstr("| while (i < 10)")));
}

TEST_F(Endless, EndsABatchSessionAsCancelled) {
  debuggee.options.cancellation.deadline = Cancellation::Clock::now();
  std::stringstream text;
  EXPECT_THROW(run_terminal(debuggee, {.script = {"c", "p 1"}, .scripted = true}, text, text),
               Cancelled);
  EXPECT_THAT(text.str(), ::testing::AllOf(HasSubstr(kMessage), HasSubstr("1 = 1")));
}

TEST_F(Endless, PausesForAnEditor) {
  source.request_stop();
  std::string wire;
  for (const char* rest :
       {R"("launch","arguments":{"program":"k.co"})", R"("configurationDone")"}) {
    const std::string body = std::string(R"({"seq":1,"type":"request","command":)") + rest + "}";
    wire += "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  }
  std::istringstream in(wire);
  std::ostringstream out;
  const auto load = [&](const auto&) {
    return dap::LaunchTarget{std::make_shared<Debuggee>(debuggee)};
  };
  EXPECT_THROW(dap::serve(load, in, out), Cancelled);
  EXPECT_THAT(out.str(), ::testing::AllOf(HasSubstr(kMessage), HasSubstr(R"("reason":"pause")")));
}

TEST_F(Endless, CutsARecordingShort) {
  source.request_stop();
  EXPECT_EQ(record_timeline(debuggee, FindingKey{"race-threads"}).caveat,
            "The time limit cut this run short.");
}

TEST_F(Endless, ReachesTheStepLimit) {
  debuggee.options.step_limit = 1000;
  std::stringstream text;
  const Findings met = run_terminal(debuggee, {.script = {"c"}, .scripted = true}, text, text);
  ASSERT_EQ(met.size(), 1U);
  EXPECT_EQ(met[0].code->name, "limit-reached");
}

}  // namespace
}  // namespace croq::debugger::testing
