// The shared analyses, on kernels that are built by hand.

#include <gmock/gmock.h>

#include <utility>
#include <vector>

#include <optional>
#include <set>
#include "ir/analysis/barriers.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/reach.h"
#include "ir/analysis/regions.h"
#include "ir/analysis/threads.h"
#include "ir/builder.h"
#include "ir/validate.h"

namespace croq::ir {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr int kThreads = 128;

ThreadSet run_of(int begin, int end) { return first_threads(end) & ~first_threads(begin); }

class HandBuilt : public testing::Test {
 protected:
  template <typename Kind>
  StmtId add(Kind op) {
    return kernel.stmts.add({std::move(op)});
  }
  ExprId number(int value) { return build.integer(value); }
  ExprId thread_below(int limit) { return build.binary(Op::Less, thread, number(limit)); }
  VariableId variable() { return kernel.variables.add({.name = "v"}); }
  ViewId buffer(Storage storage = Storage::Shared) {
    const BufferId id = kernel.buffers.add({"b", Type::S32, storage, {number(kThreads)}});
    return kernel.views.add(build.whole(id));
  }
  ExprId load(ViewId view) { return build.load(view, {number(0)}, {}); }
  StmtId write(ViewId view) { return add(Store{view, {thread}, number(1)}); }
  StmtId read(ViewId view) { return add(Assign{variable(), load(view)}); }
  StmtId barrier(Participants participants = {}, Origin origin = Origin::Added) {
    return add(Barrier{participants, origin});
  }
  StmtId role(ExprId mask, Region body) {
    return add(
        Role{.condition = mask, .participants = {Scope::Block, mask}, .body = std::move(body)});
  }

  std::set<StmtId> idle(const Region& body) {
    return idle_barriers(kernel, body, values, values.all());
  }
  std::set<StmtId> redundant(const Region& body) {
    return redundant_barriers(kernel, body, values, values.all());
  }

  Kernel kernel;
  Builder build{kernel};
  ExprId thread = build.thread_id();
  ThreadValues values{kernel, kThreads, [](VariableId) { return ThreadValues::Known(); }};
  ViewId s = buffer();
  ExprId unknown = build.binary(Op::Less, build.variable(variable()), number(3));
};

using Threads = HandBuilt;

TEST_F(Threads, AnUnknownPartOfAConditionGoesEitherWay) {
  const ExprId either = build.binary(Op::Or, thread_below(32), unknown);
  EXPECT_EQ(values.may_hold(either), values.all());
  EXPECT_EQ(values.may_fail(either), run_of(32, kThreads));
  EXPECT_EQ(values.may_hold(build.unary(Op::Not, either)), run_of(32, kThreads));
  EXPECT_EQ(values.exactly(either), std::nullopt);
  EXPECT_EQ(values.exactly(build.binary(Op::Or, thread_below(kThreads), unknown)), values.all());
  EXPECT_EQ(values.exactly(thread_below(40)), run_of(0, 40));
}

TEST_F(Threads, OnlyADivisionByZeroWithinTheBlockIsUnknown) {
  const auto by_distance_to = [&](int pole) {
    return build.binary(Op::Div, number(7), build.binary(Op::Sub, thread, number(pole)));
  };
  EXPECT_EQ(values.of(by_distance_to(kThreads - 1)), nullptr);
  EXPECT_NE(values.of(by_distance_to(kThreads)), nullptr);
}

TEST_F(Threads, AValueIsUniformInTheUnitsThatItDoesNotSplit) {
  EXPECT_EQ(uniform_scope(*values.of(thread_below(16)), values.all()), Scope::Thread);
  EXPECT_EQ(uniform_scope(*values.of(thread_below(32)), values.all()), Scope::Warp);
  EXPECT_EQ(uniform_scope(*values.of(thread_below(32)), run_of(32, 96)), Scope::Block);
}

using Barriers = HandBuilt;

TEST_F(Barriers, AreIdleAtTheEdgesOfALaunchUnlessTheyJoinBlocks) {
  const StmtId first = barrier();
  const StmtId last = barrier();
  EXPECT_THAT(idle({first, write(s), barrier(), read(s), last}), ElementsAre(first, last));
  EXPECT_THAT(idle({barrier({Scope::Cluster}), write(s), barrier({}, Origin::Written)}), IsEmpty());
}

TEST_F(Barriers, AConditionThatReadsMemoryComesBeforeTheBarrierUnderIt) {
  const ExprId is_set = build.binary(Op::Less, number(0), load(s));
  EXPECT_THAT(idle({add(If{is_set, {barrier(), write(s)}})}), IsEmpty());
}

TEST_F(Barriers, OfTwoNeighboursTheOneThatTheLanguageImpliesStays) {
  const StmtId added = barrier();
  EXPECT_THAT(idle({write(s), added, barrier({}, Origin::Implicit), read(s)}), ElementsAre(added));
}

TEST_F(Barriers, ARoleKeepsTheBarriersOnItsTwoSidesApart) {
  // The write is ordered before the first warp's read only because that warp passes two barriers.
  const ExprId other_warps = build.unary(Op::Not, thread_below(32));
  const Region body = {role(other_warps, {barrier({}, Origin::Written), write(s)}), barrier(),
                       role(thread_below(32), {add(Assign{variable(), number(1)})}), barrier(),
                       read(s)};
  EXPECT_THAT(idle(body), IsEmpty());
  EXPECT_THAT(redundant(body), IsEmpty());
}

TEST_F(Barriers, TwoNeverExcuseEachOther) {
  const Region body = {write(s), barrier(), barrier(), read(s)};
  EXPECT_EQ(idle(body).size(), 1);
  EXPECT_EQ(redundant(body).size(), 1);
}

TEST_F(Barriers, AWarpsBarrierCoversOnlyThreadsOfOneWarp) {
  const auto dropped = [&](ExprId mask) {
    const StmtId by_warp = barrier({Scope::Warp}, Origin::Written);
    return idle({role(mask, {write(s), by_warp, barrier({Scope::Block, mask}), read(s)})});
  };
  EXPECT_EQ(dropped(thread_below(32)).size(), 1);
  EXPECT_THAT(dropped(thread_below(64)), IsEmpty());
}

TEST_F(Barriers, OneOfSomeThreadsDoesNotCoverOneOfMore) {
  const ExprId some = thread_below(64);
  EXPECT_THAT(redundant({write(s), role(some, {barrier({Scope::Block, some}, Origin::Written)}),
                         barrier(), read(s)}),
              IsEmpty());
}

TEST_F(Barriers, TheNextIterationIsOnBothSides) {
  const StmtId closing = barrier();
  const Region body = {write(s), barrier(), read(s), closing};
  EXPECT_THAT(redundant(body), ElementsAre(closing));
  EXPECT_THAT(redundant({add(While{unknown, body})}), IsEmpty());
}

using Reaches = HandBuilt;

TEST_F(Reaches, FollowsAValueThroughMemoryWhateverTheOrder) {
  const ViewId ids = buffer(Storage::Global);
  const ViewId flags = buffer(Storage::Global);
  const ViewId data = buffer(Storage::Global);
  const ViewId out = buffer(Storage::Global);
  const ExprId chosen =
      build.select(build.binary(Op::Less, load(flags), number(1)), load(data), number(0));
  kernel.body = {add(Store{out, {load(s)}, chosen}), add(Copy{.source = ids, .destination = s})};
  const ReachAnalysis every_choice(kernel, [](const Expr&) { return true; });
  EXPECT_EQ(every_choice.of(kernel[ids].buffer), Reach::Index);
  EXPECT_EQ(every_choice.of(kernel[flags].buffer), Reach::Control);
  EXPECT_EQ(every_choice.of(kernel[data].buffer), Reach::Nothing);

  ReachAnalysis no_choice(kernel, [](const Expr&) { return false; });
  EXPECT_EQ(no_choice.of(kernel[flags].buffer), Reach::Nothing);
  no_choice.mark(kernel[out].buffer, Reach::Control);
  EXPECT_EQ(no_choice.of(kernel[flags].buffer), Reach::Control);
  EXPECT_EQ(no_choice.of(kernel[data].buffer), Reach::Control);
}

TEST_F(Reaches, AValueThatIsStoredAtItselfIsAnIndex) {
  const VariableId i = variable();
  const ExprId value = build.variable(i);
  kernel.body = {add(Store{s, {value}, value})};
  EXPECT_EQ(ReachAnalysis(kernel, [](const Expr&) { return false; }).of(i), Reach::Index);
}

using Statements = HandBuilt;

TEST_F(Statements, AnApplyHasTwoRegions) {
  Stmt stmt{Apply()};
  auto& apply = std::get<Apply>(stmt.op);
  EXPECT_THAT(regions_of(stmt), ElementsAre(&apply.row_body, &apply.element_body));
}

TEST_F(Statements, AWaitSignalsOnlyIfItArrives) {
  EXPECT_FALSE(effects_of({WaitEvent{.phases = number(1)}}).signals());
  EXPECT_TRUE(effects_of({WaitEvent{.arrives = true}}).signals());
}

TEST_F(Statements, AWaitThatArrivesNamesNoPhases) {
  const auto problems = [&](ExprId phases) {
    kernel.body = {add(WaitEvent{.target = {{}, number(0)}, .phases = phases, .arrives = true})};
    return validate(kernel);
  };
  EXPECT_THAT(problems(number(1)), Contains(HasSubstr("either arrive")));
  EXPECT_THAT(problems({}), Not(Contains(HasSubstr("either arrive"))));
}

TEST_F(Statements, AnMmaMustAgreeWithItsKind) {
  const ViewId sums = buffer(Storage::Fragment);
  Mma mma{.accumulator = sums, .a = s, .b = s, .participants = {Scope::Warp}};
  const auto problems = [&] {
    kernel.body = {add(mma)};
    return validate(kernel);
  };
  EXPECT_THAT(problems(), Not(Contains(HasSubstr("its kind"))));
  mma.kind = MmaKind::Warpgroup;
  EXPECT_THAT(problems(), Contains(HasSubstr("another unit than its kind says")));
  EXPECT_THAT(problems(), Contains(HasSubstr("completes in a way")));
}

}  // namespace
}  // namespace croq::ir
