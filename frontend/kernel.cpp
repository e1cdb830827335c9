#include "frontend/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/dropped_results.h"
#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/run_time_faults.h"
#include "frontend/lower/statements.h"
#include "frontend/passes/passes.h"
#include "ir/ranks.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

/// Real kernels settle in two to five rounds.
constexpr int kMaxRounds = 24;

/// What the CPU writes to a host tensor reaches the caller, with or without `&`: there is no copy.
void pass_in_place(Context& cx) {
  ir::Kernel& kernel = cx.kernel;
  std::vector<const ir::Region*> on_cpu;
  if (cx.target().vendor == ir::Vendor::Cpu) on_cpu.push_back(&kernel.body);
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* launch = std::get_if<ir::Launch>(&stmt.op);
    if (launch != nullptr && launch->device == ir::Device::Cpu) on_cpu.push_back(&launch->body);
  });
  for (const ir::Region* region : on_cpu) {
    const std::vector<bool> written = ir::written_outer_buffers(kernel, *region);
    for (ir::Parameter& parameter : kernel.parameters) {
      if (parameter.buffer && written[parameter.buffer.index()] &&
          parameter.passing == ir::Passing::Value)
        parameter.passing = ir::Passing::Reference;
    }
  }
}

bool always_returns(const ir::Kernel& kernel, const ir::Region& region) {
  return std::ranges::any_of(region, [&](ir::StmtId id) {
    const auto* branch = std::get_if<ir::If>(&kernel[id].op);
    if (branch == nullptr) return std::holds_alternative<ir::Return>(kernel[id].op);
    return always_returns(kernel, branch->then_body) && always_returns(kernel, branch->else_body);
  });
}

/// Whether any shape or data gets past every `return` is for proofs and runs to say.
void forbid_reaching_the_end(Context& cx) {
  ir::Kernel& kernel = cx.kernel;
  if (!kernel.result || always_returns(kernel, kernel.body)) return;
  ir::Assert unreachable{cx.build.boolean(false), &codes::kAssertFailed,
                         "the kernel reaches its end without returning its result"};
  kernel.body.push_back(kernel.stmts.add({std::move(unreachable), kernel.location}));
}

void run_round(Context& cx, const ast::Kernel& source) {
  const Cancellation& cancellation = cx.options.cancellation;
  cancellation.throw_if_due();
  cx.source = &source;
  cx.kernel.name = source.name.text;
  cx.kernel.location = source.name.location;
  lower_parameters(cx, source);
  lower_block(cx, source.body);
  if (!cx.incomplete) check_all_awaited(cx);
  if (source.result && !cx.returns) {
    cx.report(codes::kBadReturn, source.name.location,
              fmt::format("`{}` declares a result, but has no `return`", source.name.text),
              "return one, or declare the kernel `void`");
  }
  if (cx.returns) forbid_reaching_the_end(cx);
  cancellation.throw_if_due();
  if (!cx.facts.changed && !prevents_lowering(cx.findings)) finish_launches(cx);
  cancellation.throw_if_due();
  if (!cx.facts.changed && !prevents_lowering(cx.findings)) pass_in_place(cx);
  if (!cx.facts.changed && !has_errors(cx.findings))
    report_dropped_results(cx.kernel, source.infers_result && !cx.returns, cx);
  if (!has_errors(cx.findings)) cx.hazards.report(cx);
}

}  // namespace

bool prevents_lowering(const Findings& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.severity == Severity::Error && !shows_in_a_run(*finding.code) &&
           finding.code->finding_class != FindingClass::Portability;
  });
}

LoweredKernel lower_kernel(const ast::Kernel& source, const Options& options, ir::Dialect dialect) {
  Facts facts;
  for (int round = 1;; ++round) {
    facts.changed = false;
    Context cx(options, facts, dialect);
    run_round(cx, source);
    if (facts.changed && round < kMaxRounds) continue;
    if (facts.changed) {
      cx.report(
          codes::kTooComplex, source.name.location,
          fmt::format("the shapes of this kernel depend on one another through more than {} steps",
                      kMaxRounds),
          "give its fragments their shapes with `frag f32 [rows, columns]`");
    }
    return {std::move(cx.kernel), std::move(cx.findings), std::move(cx.printed),
            facts.loaded_b_operand};
  }
}

}  // namespace croq::frontend
