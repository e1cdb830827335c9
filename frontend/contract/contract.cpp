#include "frontend/contract/contract.h"

#include "ir/contract/preconditions.h"

namespace croq::frontend {

void add_contract(ir::Kernel& kernel, const std::vector<Tokens>& clauses, Reporter& reporter) {
  std::vector<WrittenClause> written;
  for (const Tokens& clause : clauses) {
    try {
      written.push_back(parse_clause(clause, reporter));
    } catch (const Abandoned&) {
      // The later clauses may use a name that this one was to define.
      if (clause.front().is("let")) break;
    }
  }
  auto contract = std::make_shared<ir::Contract>();
  ContractBuilder build(kernel, *contract);
  lower_clauses(written, build, *contract, reporter);
  lift_host_asserts(build, *contract);
  if (written.empty() && contract->requirements.empty()) return;
  kernel.contract = std::move(contract);
  ir::add_preconditions(kernel);
}

}  // namespace croq::frontend
