#include "frontend/contract/contract.h"
#include "frontend/contract/formulas.h"

namespace croq::frontend {
namespace {

using Kind = WrittenClause::Kind;

ir::Clause read_clause(const WrittenClause& written, FormulaReader& reader,
                       ContractBuilder& build) {
  std::vector<const ast::Expr*> exprs{&written.subject};
  std::vector<std::string> bound;
  for (const ast::Expr& range : written.ranges) {
    exprs.push_back(&range);
    bound.push_back(FormulaReader::index_in(range));
  }
  for (const ast::Expr& filter : written.filters) exprs.push_back(&filter);
  ir::Clause clause{.ranges = reader.imply_ranges(exprs, std::move(bound)),
                    .location = written.location};
  for (const ast::Expr& range : written.ranges) clause.ranges.push_back(reader.read_range(range));
  for (const ast::Expr& filter : written.filters)
    clause.filter = build.both(clause.filter, build.convert(reader.read(filter), ir::Sort::Bool));
  clause.subject = written.kind == Kind::Unset ? reader.read(written.subject)
                                               : reader.read_condition(written.subject);
  if (written.kind == Kind::Unset && build.contract()[clause.subject].form != ir::Form::Element) {
    reader.fail(written.subject.location, "`unset` needs an element of a tensor parameter",
                "write `unset x[i, j] if CONDITION`");
  }
  return clause;
}

}  // namespace

void lower_clauses(const std::vector<WrittenClause>& clauses, ContractBuilder& build,
                   ir::Contract& contract, Reporter& reporter) {
  if (clauses.empty()) return;
  FormulaReader reader(build, reporter);
  for (const WrittenClause& written : clauses) {
    build.here = written.location;
    reader.begin_clause(written.kind == Kind::Requires || written.kind == Kind::Unset);
    try {
      if (written.kind == Kind::Let) {
        reader.define(written.name, written.indices, written.subject);
      } else if (written.kind == Kind::Unset) {
        contract.unset.push_back(read_clause(written, reader, build));
      } else {
        build.add_parts(read_clause(written, reader, build), written.kind == Kind::Requires
                                                                 ? contract.requirements
                                                                 : contract.guarantees);
      }
    } catch (const Abandoned&) {
      // The later clauses may use the name.
      if (written.kind == Kind::Let) return;
    }
  }
}

}  // namespace croq::frontend
