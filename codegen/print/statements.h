#pragma once

#include <set>

#include "codegen/print/function.h"

namespace croq::codegen {

/// Prints the statements that host and device code have in common. The two sides add the rest.
class StatementPrinter {
 public:
  explicit StatementPrinter(Function& function) : function_(function), out_(function.out) {}
  virtual ~StatementPrinter() = default;

  virtual void print(const ir::Region& region);

 protected:
  /// Gives each statement to the `emit` for its kind.
  virtual void dispatch(ir::StmtId id) = 0;
  /// A pointer to the first element of a buffer, for C++ that is called.
  virtual std::string pointer_for_call(ir::BufferId buffer) { return function_.name(buffer); }

  void emit(ir::StmtId id, const ir::Assign& op);
  void emit(ir::StmtId id, const ir::If& op);
  void emit(ir::StmtId id, const ir::For& op);
  void emit(ir::StmtId id, const ir::While& op);
  void emit(ir::StmtId id, const ir::Break& op);
  void emit(ir::StmtId id, const ir::Continue& op);
  void emit(ir::StmtId id, const ir::Assert& op);
  void emit(ir::StmtId id, const ir::Print& op);
  void emit(ir::StmtId id, const ir::Call& op);
  [[noreturn]] void emit(ir::StmtId id, const ir::Unsupported& op);

  /// Sets a variable, or declares it with this value. No variable means that it is discarded.
  void assign(ir::VariableId variable, const std::string& value);
  /// Keeps the names of called functions from being hidden by variables.
  void reserve_callees(const ir::Region& region);

  Function& function_;
  Writer& out_;
};

}  // namespace croq::codegen
