#include "interp/usage/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ir/contract.h"
#include "ir/walk.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

double share_of(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

}  // namespace

bool is_guaranteed(const ir::Kernel& kernel, int parameter) {
  const ir::Contract& contract = ir::contract_of(kernel);
  return std::ranges::any_of(contract.guarantees, [&](const ir::Clause& clause) {
    return std::ranges::count(ir::tensors_in(contract, clause), parameter) > 0;
  });
}

double UnreadFill::unused_share() const {
  return loaded.size() > 0 ? share_of(unused.count(), loaded.count())
                           : share_of(unread.count(), filled.count());
}

double PartialOutput::unwritten_share() const {
  return share_of(unwritten.count(), unwritten.size());
}

const PartialOutput* likeliest_output(const UnreadFill& fill,
                                      const std::vector<PartialOutput>& outputs) {
  const double unused = fill.unused_share();
  const auto nearest = std::ranges::min_element(outputs, {}, [&](const PartialOutput& output) {
    return std::abs(output.unwritten_share() - unused);
  });
  return nearest == outputs.end() ? nullptr : &*nearest;
}

std::string describe(const UnreadFill& fill) {
  if (fill.unused.count() == 0) return "nothing reads what this puts in " + fill.unread.describe();
  return fmt::format("this loads {} into {}, which nothing reads", fill.unused.describe(),
                     fill.unread.describe());
}

std::vector<ir::StmtId> writers_of(const ir::Kernel& kernel, ir::BufferId buffer) {
  std::vector<ir::StmtId> writers;
  const auto is_of_it = [&](ir::ViewId view) { return kernel[view].buffer == buffer; };
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    if (std::ranges::any_of(ir::operands_of(stmt).written, is_of_it)) writers.push_back(id);
  });
  return writers;
}

Finding skipped_work(const ir::Kernel& kernel, const UnreadFill& fill,
                     const PartialOutput& output) {
  const ElementSet& unwritten = output.unwritten;
  Finding finding(
      codes::kWorkSkipped, kernel[fill.stmt].location,
      fmt::format("{} of the {} elements of `{}` are never written, and part of {} is never used",
                  unwritten.count(), unwritten.size(), unwritten.name,
                  fill.source ? fmt::format("what is loaded from `{}`", kernel[fill.source].name)
                              : fmt::format("`{}`", fill.filled.name)));
  finding.label = describe(fill);
  if (!fill.readers.empty()) {
    finding.related.push_back(
        {kernel[*fill.readers.begin()].location,
         "only " + fill.filled.without(fill.unread).describe() + " is ever read"});
  }
  const std::vector<ir::StmtId> writers = writers_of(kernel, output.parameter->buffer);
  finding.related.push_back(
      {writers.empty() ? output.parameter->location : kernel[writers.front()].location,
       "nothing writes " + unwritten.describe()});
  finding.hint = fmt::format(
      "make the threads, warpgroups and loops that read `{}` cover all of it, or make the tile "
      "smaller; if `{}` is meant to be written only in part, say which with `//@ ensures`",
      fill.filled.name, unwritten.name);
  HeatMap& map = finding.wrong_elements.emplace_back(unwritten.name, unwritten.shape);
  for (int64_t element = 0; element < unwritten.size(); ++element) {
    if (unwritten.has[element]) map.add(element);
  }
  finding.kernel = kernel.name;
  finding.confirmed = true;
  return finding;
}

}  // namespace croq::interp
