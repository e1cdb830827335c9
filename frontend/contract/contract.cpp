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

void add_references(IndexedSymbol& symbol, const std::vector<Tokens>& clauses) {
  if (symbol.kind != SymbolKind::Parameter && symbol.kind != SymbolKind::Dimension) return;
  const bool is_tensor = symbol.type.find('[') != std::string::npos;
  for (const Tokens& clause : clauses) {
    // A clause begins with its keyword and ends with `End`.
    for (size_t at = 1; at + 1 < clause.size(); ++at) {
      const Token& word = clause[at];
      const Token& next = clause[at + 1];
      if (!word.is(symbol.name) || word.location.file != symbol.definition.file ||
          clause[at - 1].is(".") || next.is("("))
        continue;
      // An index may have the name of a tensor, but not that of a scalar.
      const bool is_whole_tensor = at >= 2 && clause[at - 1].is("(") &&
                                   (clause[at - 2].is("old") || clause[at - 2].is("sorted") ||
                                    clause[at - 2].is("distinct"));
      if (!is_tensor || is_whole_tensor || next.is("[") || next.is("."))
        symbol.references.push_back({word.location.file, word.location.range});
    }
  }
}

}  // namespace croq::frontend
