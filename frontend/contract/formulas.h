#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/contract/builder.h"
#include "frontend/reporter.h"
#include "frontend/syntax/ast.h"

namespace croq::frontend {

/// Gives the expressions of a contract their meaning. Each method throws `Abandoned` at a mistake.
class FormulaReader {
 public:
  using FormulaId = ir::FormulaId;

  FormulaReader(ContractBuilder& build, Reporter& reporter);

  /// Forgets the indices of the last clause. With `at_entry`, tensors are as the kernel gets them.
  void begin_clause(bool at_entry);
  /// Declares each name that is declared nowhere and stands alone as a subscript, and returns the
  /// ranges. `bound` are the names that the clause declares itself.
  std::vector<ir::IndexRange> imply_ranges(std::span<const ast::Expr* const> exprs,
                                           std::vector<std::string> bound);
  /// Declares the index of `i < N` or `lo <= i < hi`.
  ir::IndexRange read_range(const ast::Expr& range);
  /// The name that it would declare, or empty.
  static std::string index_in(const ast::Expr& range);
  void define(const ast::Name& name, const std::vector<ast::Name>& indices, const ast::Expr& body);

  FormulaId read(const ast::Expr& expr);
  FormulaId read_condition(const ast::Expr& expr);

  [[noreturn]] void fail(Location location, std::string message, std::string hint = {});

 private:
  struct Subscripted {
    std::optional<ir::TensorRef> tensor;
    ir::DefinitionId definition;
    bool is_old = false;
  };

  // names.cpp
  ir::IndexId declare_index(const std::string& name, Location location);
  ir::VariableId find_variable(const std::string& name) const;
  std::optional<ir::TensorRef> find_tensor(const std::string& name) const;
  ir::DefinitionId find_definition(const std::string& name) const;
  bool is_scalar(const std::string& name) const;
  /// What `x`, `old(x)` or the name of a `let` stands for; empty if it is none of them.
  Subscripted find_subscripted(const ast::Expr& base) const;
  ir::TensorRef read_tensor(const ast::Expr& expr);
  FormulaId read_name(const ast::Expr& name);
  FormulaId read_element(const ast::Expr& base, std::span<const ast::Expr> subscripts);
  FormulaId use(ir::DefinitionId definition, std::vector<FormulaId> arguments);
  void find_implied(const ast::Expr& expr, std::vector<std::string>& bound,
                    std::vector<std::pair<std::string, FormulaId>>& found);

  // formulas.cpp
  FormulaId read_unplaced(const ast::Expr& expr);
  FormulaId read_integer(const ast::Expr& expr, std::string_view role);
  FormulaId read_prefix(const ast::Expr& expr);
  FormulaId read_binary(const ast::Expr& expr);
  /// The chain, and its last operand.
  std::pair<FormulaId, FormulaId> read_comparisons(const ast::Expr& expr);
  FormulaId read_call(std::string name, std::span<const ast::Expr> arguments);
  FormulaId read_reduction(ir::Op op, std::span<const ast::Expr> arguments);
  FormulaId read_old(const ast::Expr& expr);
  FormulaId read_sorted(const ast::Expr& tensor);
  FormulaId read_distinct(std::span<const ast::Expr> arguments);

  ContractBuilder& build_;
  const ir::Kernel& kernel_;
  Reporter& reporter_;
  std::vector<bool> written_;
  /// The indices in scope, innermost last.
  std::vector<ir::IndexId> indices_;
  /// By index of a `let`: the extent of the dimension that it subscripts.
  std::map<ir::IndexId, FormulaId> extents_;
  bool at_entry_ = false;
  bool in_old_ = false;
};

}  // namespace croq::frontend
