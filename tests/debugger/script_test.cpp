// Debugs kernels with scripts, as a user would.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "debugger/execution/checkpoints.h"
#include "interp/npy.h"
#include "tests/debugger/kernels.h"

namespace croq::debugger::testing {
namespace {

using driver::testing::invoke;
using ::testing::HasSubstr;
using ::testing::Not;

Words ring(int fault, const std::string& shape = "M=64,K=192") {
  return {kRing, "-D", "FAULT=" + std::to_string(fault), "--shape", shape};
}
Words rotate(const std::string& shape = "M=2") {
  return {kScalar, "--kernel", "rotate_rows", "--shape", shape};
}
std::string after_equals(const std::string& reply) { return reply.substr(reply.find(" = ")); }

TEST(Debug, FollowsARaceFromTheReportToTheEarlyRelease) {
  const Words said = debug(replay(invoke({"verify", kRing, "-D", "FAULT=1"}).out),
                           {"p k", "other", "p k", "next", "p acc[0, 0]", "info futures", "other"});
  EXPECT_THAT(said[0], HasSubstr("[race-async-read]"));
  EXPECT_EQ(said[1], "k = 2\n");
  EXPECT_THAT(said[2], HasSubstr("| product = mma"));
  EXPECT_EQ(said[3], "k = 0\n");
  EXPECT_THAT(said[4], HasSubstr("| trigger empty.at(k);"));
  EXPECT_THAT(said[5], HasSubstr("(in flight)"));
  EXPECT_THAT(said[6], HasSubstr("MMA"));
  EXPECT_THAT(said[7], HasSubstr("| a_load = tma"));
}

const std::string kCentre = driver::testing::source_path("tests/debugger/kernels/centre.co");
std::string value_case(const std::string& name) {
  return driver::testing::source_path("tests/files/values/" + name);
}

TEST(Debug, PrintsTheNamesOfAContract) {
  const Words said =
      debug({kCentre, "--arg", "x=4"},
            {"break " + line_of(kCentre, "-= mean") + " if n == 1 && mean[row] > share", "c",
             "p mean[row] - mean", "p share", "p old(x)[0, 0]", "p x[0, 0]", "p x[0, 1]",
             "p let(mean)[1]", "p mean[2]", "p mean[0, 0]", "p old(row)[0]"});
  EXPECT_EQ(said[3], "mean[row] - mean = 0\n");
  EXPECT_EQ(said[4], "share = 0.125\n");
  EXPECT_EQ(said[5], "old(x)[0, 0] = 4\n");
  EXPECT_EQ(said[6], "x[0, 0] = 0 (the contract expects 0)\n");
  EXPECT_EQ(said[7], "x[0, 1] = 4 (the contract expects 0)\n");
  EXPECT_EQ(said[8], "let(mean)[1] = 4\n");
  EXPECT_THAT(said[9], HasSubstr("x[2, 0] is outside"));
  EXPECT_THAT(said[10], HasSubstr("takes 1 subscript"));
  EXPECT_THAT(said[11], HasSubstr("needs a tensor parameter"));
}

TEST(Debug, ReplaysAWrongValueJustBeforeItsStore) {
  const Words said = debug(replay(invoke({"verify", kCentre, "-D", "LAST=7"}).out),
                           {"p n", "p x[0, 0] == old(x)[0, 0]"});
  EXPECT_THAT(said[0], HasSubstr("x[0, 0] lacks n = 7"));
  EXPECT_EQ(said[1], "n = 0\n");
  EXPECT_EQ(after_equals(said[2]), " = true\n");
}

TEST(Debug, ReplaysANaNWhereItIsMade) {
  const Words said =
      debug(replay(invoke({"verify", value_case("causal_mix_bad.co")}).out), {"p higher", "p j"});
  EXPECT_THAT(said[0], HasSubstr("[not-finite]"));
  EXPECT_EQ(said[1], "higher = -inf\n");
  EXPECT_EQ(said[2], "j = 0\n");
}

TEST(Debug, ReplaysAnOutputThatIsNotWritten) {
  const std::string file = driver::testing::source_path("corpus/faults/floored_grid_bad.co");
  EXPECT_THAT(debug(replay(invoke({"verify", file}).out), {})[0],
              HasSubstr("[output-not-written]"));
}

TEST(Debug, ReplaysAMismatchWithAReference) {
  const std::string file = value_case("against.co");
  const std::string report =
      invoke({"verify", file, "--kernel", "short_loop", "--against", file + ":simple"}).out;
  EXPECT_THAT(debug(replay(report), {})[0], HasSubstr("lacks x[0, 24..31]"));
}

TEST(Debug, ShowsTheWrongSumOfARaceWhenTheMmaIsHeld) {
  const auto sum = [](int fault, const std::string& hold) {
    return debug(ring(fault), {"hold " + hold, "c", "c", "c", "p sum(c)"})[5];
  };
  const std::string right = sum(0, "off");
  EXPECT_EQ(sum(0, "all"), right);
  EXPECT_EQ(sum(1, "off"), right);
  EXPECT_NE(sum(1, "mma"), right);
}

TEST(Debug, FollowsADeadlockToTheShortLoop) {
  const Words said = debug(ring(2), {"c", "why", "info threads", "info events", "p K / 64"});
  EXPECT_THAT(said[1], HasSubstr("[wait-never-satisfied]"));
  EXPECT_THAT(said[2],
              HasSubstr("no thread is left to reach line " + line_of(kRing, "trigger full")));
  EXPECT_THAT(said[3], HasSubstr("* warpgroup 1 at k = 2"));
  EXPECT_THAT(said[3], HasSubstr("has finished"));
  EXPECT_THAT(said[4], HasSubstr("waiting: warpgroup 1 on line " + line_of(kRing, "wait full")));
  EXPECT_EQ(said[5], "K / 64 = 3\n");
  const Words back =
      debug(ring(2), {"c", "break " + line_of(kRing, "trigger full"), "rc", "p k", "p #k"});
  EXPECT_EQ(back[4], "k = 1\n");
  EXPECT_EQ(back[5], "#k = 2\n");
}

TEST(Debug, ExplainsACycle) {
  const Words said =
      debug({driver::testing::source_path("corpus/faults/wait_cycle_bad.co"), "--seed", "0"},
            {"why", "c", "c"});
  EXPECT_THAT(said[1], HasSubstr("owed by warpgroup 2"));
  EXPECT_THAT(said[1], HasSubstr("They all wait for each other"));
  EXPECT_THAT(said[2], HasSubstr("The run has halted"));
  EXPECT_EQ(said[3], said[2]);
}

TEST(Debug, FollowsAWrongValueBackToItsLoad) {
  const Words said =
      debug(ring(3), {"c", "who c[5, 7]", "watch c[5, 7]", "rc", "who acc[5, 7]", "watch acc[5, 7]",
                      "rc", "p k", "p b_s[slot][7, 0]", "p b[7, k * 64]", "p b[7, 0]", "delete",
                      "watch b_s[slot][7, 0]", "rc", "p column"});
  EXPECT_THAT(said[2],
              HasSubstr("warpgroup 1 wrote c[5, 7] on line " + line_of(kRing, "mma.store")));
  EXPECT_THAT(said[5], HasSubstr("at k = 2 wrote acc[5, 7]"));
  EXPECT_EQ(said[8], "k = 2\n");
  EXPECT_NE(after_equals(said[9]), after_equals(said[10]));
  EXPECT_EQ(after_equals(said[9]), after_equals(said[11]));
  EXPECT_THAT(said[14], HasSubstr("| b_load = tma"));
  EXPECT_EQ(said[15], "column = 0\n");
}

TEST(Debug, GivesTheSameStateOnComingBack) {
  const Words looks = {"info threads", "info events", "info futures", "info memory",
                       "p acc",        "p a_s",       "p sum(c)",     "thread"};
  for (const char* seed : {"0", "7"}) {
    Words commands = {"start",
                      "hold all",
                      "break " + line_of(kRing, "wait product") + " if band == 1 && k == 1",
                      "c",
                      "complete all",
                      "stepi 3"};
    Words words = ring(0, "M=192,K=192");
    words.insert(words.end(), {"--seed", seed});
    const std::string place = debug(words, commands).back();
    const std::string time = place.substr(6, place.find(']') - 6);
    commands.emplace_back("warpgroup 1");
    commands.insert(commands.end(), looks.begin(), looks.end());
    const size_t first = commands.size() + 1 - looks.size();
    commands.insert(commands.end(),
                    {"delete", "c", "reverse-step 9", "goto 3", "goto " + time, "warpgroup 1"});
    commands.insert(commands.end(), looks.begin(), looks.end());
    const Words said = debug(words, commands);
    for (size_t nth = 0; nth < looks.size(); ++nth) {
      EXPECT_THAT(said[first + nth], Not(HasSubstr("error")));
      EXPECT_EQ(said[first + nth], said[said.size() - looks.size() + nth]) << looks[nth];
    }
  }
}

TEST(Debug, RetracesEveryStep) {
  constexpr size_t kSteps = 24;
  Words commands(kSteps, "step");
  commands.insert(commands.end(), kSteps - 1, "reverse-step");
  const Words said = debug(rotate(), commands);
  const auto place = [](const std::string& reply) { return reply.substr(reply.find("[time")); };
  for (size_t nth = 1; nth < kSteps; ++nth)
    EXPECT_EQ(place(said[kSteps + nth]), place(said[kSteps - nth]));
}

TEST(Debug, StopsWhereAConditionHolds) {
  const Words said =
      debug(rotate(),
            {"break " + line_of(kScalar, "line.at(t) = value") + " if t == 3 && k == 2", "c", "bt",
             "p value", "c", "p value", "finish", "next", "p table", "p table[1:3, 2:]", "c"});
  EXPECT_THAT(said[2], HasSubstr("thread 3 of block (row = 0) at k = 2"));
  EXPECT_THAT(said[3], HasSubstr("foreach k = 2"));
  EXPECT_THAT(said[3], HasSubstr("parallel row = 0, t = 3"));
  EXPECT_EQ(said[4], "value = 5\n");
  EXPECT_EQ(said[6], "value = 105\n");
  EXPECT_THAT(said[7], HasSubstr("| table.at("));
  EXPECT_THAT(said[9], HasSubstr("8 never written (?)"));
  EXPECT_EQ(said[10],
            "table[1:3, 2:] = shared s32 [2, 2]\n"
            "       [2]   [3]\n"
            "  [1]  101   102\n"
            "  [2]    ?     ?\n"
            "  2 never written (?)\n");
  EXPECT_THAT(said[11], HasSubstr("finished, with no finding"));
}

TEST(Debug, StepsOneThreadAlone) {
  const Words said =
      debug(rotate(), {"advance " + line_of(kScalar, "line.at(t) = value"), "thread 5", "alone",
                       "step", "p line", "step", "why", "alone off", "reverse-stepi 2", "p line[5]",
                       "c", "c", "p y[1, 0]"});
  EXPECT_THAT(said[5], HasSubstr("7 never written"));
  EXPECT_THAT(said[6], HasSubstr("cannot go on alone"));
  EXPECT_THAT(said[7], HasSubstr("waits at a barrier for threads 0-4, 6-7"));
  EXPECT_EQ(said[10], "line[5] = ? (never written)\n");
  EXPECT_EQ(said[13], "y[1, 0] = 103\n");
}

TEST(Debug, LandsAHeldLoadWhenTold) {
  const Words said = debug(
      ring(0), {"hold copies", "advance " + line_of(kRing, "slot = k % STAGES") + " if k == 1",
                "info events", "p a_s[0][0, 0]", "complete 1", "p full[0]",
                "p a_s[0][0, 0] == a[0, 0]", "complete", "p full[0]", "complete"});
  EXPECT_THAT(said[3], HasSubstr("generation 0, 1 of 1 arrivals, 0 of 16384 bytes"));
  EXPECT_THAT(said[4], HasSubstr("(in flight)"));
  EXPECT_THAT(said[6], HasSubstr("8192 of 16384 bytes"));
  EXPECT_THAT(said[7], HasSubstr("= true"));
  EXPECT_THAT(said[9], HasSubstr("generation 1, 0 of 1 arrivals"));
  EXPECT_THAT(said[10], HasSubstr("error: nothing is held"));
}

TEST(Debug, GoesStraightToABlock) {
  const Words said = debug(rotate("M=1000000"),
                           {"block 1000000", "block 999999", "finish", "p y[999999, 0]", "c"});
  EXPECT_THAT(said[1], HasSubstr("error: the grid is [1000000]"));
  EXPECT_THAT(said[2], HasSubstr("block (row = 999999)"));
  EXPECT_EQ(said[4], "y[999999, 0] = 99999903\n");
  EXPECT_THAT(said[5], HasSubstr("with no finding"));
}

TEST(Debug, StopsWhereANanIsBornButNotAtAnIntendedInfinity) {
  const Words said = debug({kScalar, "--kernel", "normalise"},
                           {"catch nan", "c", "p t", "p weight == 0", "c", "rc"});
  EXPECT_THAT(said[2], HasSubstr("makes y[5] NaN"));
  EXPECT_EQ(said[3], "t = 5\n");
  EXPECT_EQ(said[4], "weight == 0 = true\n");
  EXPECT_THAT(said[5], HasSubstr("finished"));
  EXPECT_EQ(said[6], said[2]);
}

TEST(Debug, OpensEachOfSeveralFindings) {
  const std::string report = invoke({"verify", kScalar, "--kernel", "two_faults"}).out;
  for (const int nth : {0, 1}) {
    const Words words = replay(report, nth);
    ASSERT_EQ(words[words.size() - 2], "--finding");
    EXPECT_THAT(debug(words, {})[0],
                HasSubstr("[" + words.back().substr(0, words.back().find(':')) + "]"));
  }
  const Words said =
      debug({kScalar, "--kernel", "two_faults"}, {"c", "p t", "c", "other", "info findings"});
  EXPECT_THAT(said[1], HasSubstr("hello\nhello\n"));
  EXPECT_EQ(said[2], "t = 7\n");
  EXPECT_THAT(said[3], HasSubstr("[race-threads]"));
  EXPECT_THAT(said[4], HasSubstr("the earlier access"));
  EXPECT_THAT(said[5], HasSubstr("[index-out-of-bounds]"));
}

TEST(Debug, ReplaysSkippedWorkAtTheLoad) {
  const std::string path = driver::testing::source_path("tests/files/unused/legacy_chunks.co");
  const Words said = debug(replay(invoke({"verify", path}).out), {"p b", "info findings"});
  EXPECT_THAT(said[0], HasSubstr("nothing writes y[16:32, :] and y[48:64, :]"));
  EXPECT_EQ(said[1], "b = 0\n");
  EXPECT_THAT(said[2], HasSubstr("[work-skipped]"));
}

TEST(Debug, EvaluatesAsTheLanguageDoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 + 6 & 3", "3"},
      {"wg # t", "130"},
      {"#t", "128"},
      {"STAGES * 2", "4"},
      {"cdiv(K, 100)", "2"},
      {"|a|", "12288"},
      {"a.span", "[64, 192]"},
      {"a.span(1)", "192"},
      {"-7 / 2", "-3"},
      {"0.1f + 0.2f", "0.3"},
      {"__exp(0.0f)", "1"},
      {"k > 0 ? 1 / 0 : $warpgroup", "1"},
      {"a.subspan(8, 16).at(1, 2)[3, 4] == a.at(11, 36)", "true"},
      {"a.chunkat(_, k).span", "[64, 64]"},
      {"a_s.span", "[64, 64]"},
      {"a_s[1][2:4, :].span", "[2, 64]"},
      {"a[8:24, _].subspan(8, 16).at(1, :)[3, 4] == a[19, 4]", "true"},
      {"a.span_as(192, 64)[4, 1] == a[1, 65]", "true"},
      {"a.view(2, 1, 4 : 192, 8, 2).span",
       "error: `.view` has 3 values for a tile of 2 dimensions"},
      {"a.span_as(K, 63)", "error: `span_as` turns 12288 elements into 12096"},
      {"t > 99 ? a[999, 0] : 1", "1"},
      {"(t == 2 ? a : c)[0].span", "[192]"},
      {"select(t - 2, a_s[0], b_s[0]).span(0)", "64"},
      {"select(t, 4, 5)", "error: `select` has no choice 2 among its 2"},
      {"3 # t", "386"},
      {"#(wg # t)", "256"},
      {"min(t, 1) + abs(-2) + exp2(1) + s32(2.5f)", "7"},
      {"isnan(0.0f / 0) && isinf(-inf) && !isinf(t)", "true"},
      {"max(acc)", "0"},
      {"isnan(a)", "false"}};
  Words commands = {"advance " + line_of(kRing, "wait full") + " if t == 2"};
  for (const auto& [expression, value] : cases) commands.push_back("print " + expression);
  const Words said = debug(ring(0), commands);
  for (size_t nth = 0; nth < cases.size(); ++nth) {
    const auto& [expression, value] = cases[nth];
    EXPECT_EQ(said[nth + 2], (value.starts_with("error") ? "" : expression + " = ") + value + "\n");
  }
}

TEST(Debug, KnowsSwappedFuturesByTheirNames) {
  const std::string file = driver::testing::source_path("corpus/kernels/double_buffer.co");
  const Words said = debug({file}, {"advance " + line_of(file, "sum +=") + " if k == 1",
                                    "p current.data.at(0, 0) == a[ROWS, 0]", "p next[0, 0]"});
  EXPECT_EQ(after_equals(said[2]), " = true\n");
  EXPECT_THAT(said[3], HasSubstr("(in flight)"));
}

TEST(Debug, ShowsNamedViews) {
  const std::string file = driver::testing::source_path("tests/debugger/kernels/views.co");
  const std::vector<std::pair<std::string, std::string>> same = {
      {"rows[1, 2]", "x[3, 1, 2]"},
      {"rows.subspan(2, 4).at(1, 1)[1, 3]", "x[5, 1, 7]"},
      {"half_of[0, 3, 7]", "x[4, 3, 7]"},
      {"flat[9]", "x[0, 1, 1]"},
      {"unused[0, 0, 0]", "x[7, 0, 0]"},
      {"moving[0, 0, 0]", "x[1, 0, 0]"},
      {"either[1]", "x[0, 1, 1]"},
      {"copied.data[1, 0]", "tile[1, 0]"},
      {"copied[1, 0]", "tile[1, 0]"},
      {"sent.data.at(0, 1)", "y[2, 1]"},
      {"current.data[0, 0]", "second[0, 0]"},
      {"next.data[0, 0]", "first[0, 0]"}};
  Words commands = {"advance " + line_of(file, "y.at(0, 0) = ") + " if p == 1",
                    "p rows[0:2, 0:2].span", "p unused[:, 0, 0]", "info locals", "p inner"};
  const size_t first = commands.size() + 1;
  for (const auto& [named, plain] : same)
    commands.insert(commands.end(), {"p " + named, "p " + plain});
  const Words said = debug({file}, commands);
  EXPECT_EQ(after_equals(said[2]), " = [2, 2]\n");
  EXPECT_THAT(said[3], HasSubstr("1 outside the buffer"));
  EXPECT_THAT(said[4], HasSubstr("  rows = global f32 [4, 8] {"));
  EXPECT_THAT(said[4], HasSubstr("  sent.data = global f32 [2, 8] {"));
  EXPECT_THAT(said[4], Not(HasSubstr("inner")));
  EXPECT_THAT(said[5], HasSubstr("has no value yet"));
  for (size_t nth = 0; nth < same.size(); ++nth) {
    ASSERT_THAT(said[first + 2 * nth], HasSubstr(same[nth].first + " = "));
    EXPECT_EQ(after_equals(said[first + 2 * nth]), after_equals(said[first + 2 * nth + 1]));
  }
}

TEST(Debug, GoesOnAfterABadCommand) {
  Words commands = {"frobnicate",
                    "re",
                    "print",
                    "print 1 +",
                    "print nothing",
                    "print x[2, 0]",
                    "print x[0, 0, 0]",
                    "print x[1:1]",
                    "print x[0.5]",
                    "print x + 1",
                    "print 1 / 0",
                    "print t",
                    "print line",
                    "print x.at",
                    "print x.frobnicate(1)",
                    "print x.step(1, 1)",
                    "print x.subspan(1, 1).step(1, 1).step(1, 1).at(0, 0)",
                    "print x.view(2, 2 : 1ll << 61, 1ll << 61)",
                    "print frobnicate(1)",
                    "print #M",
                    "print M++",
                    "print max(0:1, 2)",
                    "print \"text\"",
                    "print " + std::string(5000, '(') + "1",
                    "print x[99999999999999999999]",
                    "break 9999",
                    "break 1",
                    "break x",
                    "break 11 if",
                    "break 11 if nothing",
                    "watch 1 + 1",
                    "delete 4",
                    "thread 9",
                    "step -1",
                    "goto x",
                    "finish",
                    "other",
                    "complete 3",
                    "info nothing",
                    "list 9999",
                    "save x",
                    "save x /no/such/folder/x.npy",
                    "grid 0 0",
                    "finding 1",
                    "alone"};
  const size_t bad = commands.size();
  commands.insert(commands.end(), {"thread", "c"});
  const Words said = debug(rotate(), commands);
  for (size_t nth = 0; nth < bad; ++nth)
    EXPECT_TRUE(said[nth + 1].starts_with("error: ")) << commands[nth] << ": " << said[nth + 1];
  EXPECT_THAT(said[0], HasSubstr(said[bad + 1]));
  EXPECT_THAT(said[bad + 2], HasSubstr("finished, with no finding"));
}

TEST(Debug, RunsAScriptThatSavesATile) {
  const TemporaryDirectory folder;
  write_file(folder / "script", "# A comment.\n\ncontinue\nsave y[1:, 2:5] \"" +
                                    (folder / "a tile.npy") + "\"\nquit\nfrobnicate\n");
  const auto outcome = invoke(
      {"debug", kScalar, "--kernel", "rotate_rows", "--shape", "M=2", "-x", folder / "script"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, Not(HasSubstr("error")));
  const interp::Tensor saved = interp::read_npy(folder / "a tile.npy");
  EXPECT_EQ(saved.shape, (std::vector<int64_t>{1, 3}));
  EXPECT_EQ(saved.at(2).integer, 107);
  EXPECT_EQ(invoke({"debug", kRing, "-D", "FAULT=2", "--ex", "c"}).status, 1);
  EXPECT_EQ(invoke({"debug", kRing, "-x", folder / "missing"}).status, 2);
}

TEST(Checkpoints, TakeLittleMemoryForASmallKernelWithALongHistory) {
  constexpr int64_t kWhole = Checkpoints<int>::kMaxBytes / 128;
  Checkpoints<int> checkpoints;
  checkpoints.set_budget(1000, kWhole);
  int kept = 0;
  for (Tick tick = 0; tick <= 1000; ++tick) checkpoints.add(tick, 0, kWhole);
  for (Tick tick = 0; tick <= 1000; ++tick) kept += checkpoints.has(tick) ? 1 : 0;
  EXPECT_EQ(kept, 16);
}

TEST(Checkpoints, ThinOutButKeepTheFirstAndTheRecent) {
  Checkpoints<int> checkpoints;
  for (Tick tick = 0; tick <= 1000; ++tick)
    checkpoints.add(tick, 0, Checkpoints<int>::kMaxBytes / 32);
  int kept = 0;
  for (Tick tick = 0; tick <= 1000; ++tick) kept += checkpoints.has(tick) ? 1 : 0;
  EXPECT_EQ(kept, 32);
  EXPECT_TRUE(checkpoints.has(0) && checkpoints.has(999) && checkpoints.has(1000));
  EXPECT_GT(checkpoints.latest(700).first, 400);
}

}  // namespace
}  // namespace croq::debugger::testing
