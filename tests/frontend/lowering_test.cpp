#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/walk.h"
#include "tests/frontend/compiled.h"

namespace croq::frontend {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

/// A block of three warpgroups around `body`.
std::string in_block(const std::string& declarations, const std::string& body) {
  return "__co__ void k(global f32 [N, 64] x) { parallel b by 2 : block { shared f32 [8, 64] "
         "s[3];" +
         declarations + "parallel wg by 3 : group-4, t by 128 : thread {" + body + "} } }";
}

std::string lowered(const std::string& declarations, const std::string& body,
                    const Options& options = {}) {
  return Compiled(in_block(declarations, body), options).ir();
}

/// The names of the inputs of the last store in `body`.
std::optional<std::vector<std::string>> last_inputs(const std::string& body) {
  const Compiled compiled(in_block("", body));
  const ir::Kernel& kernel = compiled.result.module.kernels.at(0);
  ir::ValueInputs inputs;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (const auto* store = std::get_if<ir::Store>(&stmt.op)) inputs = store->inputs;
  });
  if (!inputs) return std::nullopt;
  std::vector<std::string> names;
  for (const ir::VariableId id : *inputs) names.push_back(kernel[id].name);
  return names;
}

TEST(Events, CountTheThreadsThatTriggerAndInTheLegacyDialectThoseThatWait) {
  const std::string roles =
      "inthreads.async (wg == 0 && t == 0) { wait e[0]; } inthreads.async (wg > 0) { trigger e[0]; "
      "}";
  EXPECT_THAT(lowered("shared event e[2];", roles), HasSubstr("e[2] of 256 arrivals"));
  EXPECT_THAT(lowered("shared event e[2];", roles, {.dialect = ir::Dialect::Legacy}),
              HasSubstr("e[2] of 257 arrivals"));
  EXPECT_THAT(lowered("shared event<7> e[2];", roles), HasSubstr("e[2] of 7 arrivals"));
  EXPECT_THAT(lowered("shared event e;", "trigger e; wait e;"), HasSubstr("e[1] of 384 arrivals"));
}

TEST(Events, ASubscriptTakesItsPhaseFromTheLoop) {
  EXPECT_THAT(lowered("shared event e[2];", "foreach k in 8 { wait e[1]; }"),
              HasSubstr("parity of k / 2 + 1"));
  EXPECT_THAT(lowered("shared event e[2] = ready;", "foreach k in 8 { wait e.at(k + 3); }"),
              HasSubstr("parity of (k + 3) / 2\n"));
}

TEST(Roles, AProducerRunsOnItsIssuerUnlessTheOthersHaveWork) {
  const std::string load =
      "wait e.at(0); f = tma.load.async x.subspan(8, 64) => s[0]; trigger e.at(1) after f;";
  const std::string narrowed = "role.async wg == 1 {\n   1 |       if thread_id == 128 {";
  EXPECT_THAT(lowered("shared event e[2];", "inthreads.async (wg == 1) {" + load + "}"),
              HasSubstr(narrowed));
  EXPECT_THAT(
      lowered("shared event e[2];", "inthreads.async (wg == 1) {" + load + "x.at(t, 0) = 1.0f; }"),
      Not(HasSubstr(narrowed)));
}

TEST(Copies, AreSharedByTheThreadsThatAgreeOnThem) {
  const std::string copy = "dma.copy x.subspan(8, 64) => ";
  EXPECT_THAT(lowered("", copy + "s[0];"), HasSubstr("by block"));
  EXPECT_THAT(lowered("", copy + "s[wg];"), HasSubstr("by warpgroup"));
  EXPECT_THAT(lowered("", "if (t / 32 == 1) " + copy + "s[0];"), HasSubstr("by warp\n"));
  EXPECT_THAT(lowered("", "mutable n = 0; if (t == 5) n = 1; " + copy + "s[n];"),
              HasSubstr("by thread"));
  EXPECT_THAT(lowered("", "if (t > 9) yield; " + copy + "s[0];"), HasSubstr("by thread"));
}

TEST(Barriers, AreLeftOutWhereSomeThreadsMayNotCome) {
  const std::string copy = "dma.copy x.subspan(8, 64) => s[0];";
  EXPECT_THAT(lowered("", "foreach k in 4 { if (x.at(b, k) > 0.0f) { " + copy + "} }"),
              HasSubstr("barrier block (implicit)"));
  EXPECT_THAT(lowered("", "foreach k in 4 { " + copy + " if (t == k) break; }"),
              Not(HasSubstr("barrier")));
}

TEST(Inputs, FollowDataAndTheControlOfMutables) {
  EXPECT_THAT(last_inputs("if (t < 4) x.at(0, 0) = b;"), Optional(ElementsAre("b")));
  EXPECT_THAT(last_inputs("mutable v = 0; if (t < 4) v = 1; x.at(0, 0) = v;"),
              Optional(ElementsAre("t")));
  EXPECT_THAT(last_inputs("r = s[0]; r.at(0, t) = b + t; sync.shared; x.at(0, 0) = r.at(0, 1);"),
              Optional(ElementsAre("b")));
  EXPECT_EQ(last_inputs("v = __atomic_add(x.at(1, 0), 1.0f); x.at(0, 0) = v;"), std::nullopt);
}

TEST(Faults, ThatConstantsGiveAwayAreStillLowered) {
  const Compiled compiled(in_block("", "tma.load x.subspan(4, 64) => s[3];"));
  EXPECT_THAT(compiled.problems(), ElementsAre("1:short-tma-load", "1:index-out-of-bounds"));
  EXPECT_THAT(compiled.ir(), HasSubstr("assert false [short-tma-load]"));
}

TEST(Arithmetic, ContractsOnlyWithinAnExpression) {
  EXPECT_THAT(lowered("", "v = x.at(0, 0); x.at(t, 0) = v * v + 1.0f;"), HasSubstr("fma"));
  EXPECT_THAT(lowered("", "v = x.at(0, 0); w = v * v; x.at(t, 0) = w + 1.0f;"),
              Not(HasSubstr("fma")));
}

TEST(Chunks, KeepTheirFlooredSizeUnlessALoadNeedsTheWholeTile) {
  const std::string loop = "foreach k in [cdiv(N, 8)] { ";
  EXPECT_THAT(lowered("", loop + "dma.copy x.chunkat(k, _) => s[0]; }"),
              HasSubstr("N % cdiv(N, 8) == 0 [uneven-chunks]"));
  EXPECT_THAT(lowered("", loop + "tma.load x.chunkat(k, _) => s[0]; }"),
              HasSubstr("N % 8 == 0 [short-tma-load]"));
}

}  // namespace
}  // namespace croq::frontend
