#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/stmt.h"

namespace croq::ir {

struct Contract;

enum class ParameterKind : uint8_t { Tensor, Scalar, Stream };

/// Where a tensor argument lives.
enum class Passing : uint8_t {
  /// Host memory, copied in; writes reach the caller only if it is returned.
  Value,
  /// Host memory, copied in and back.
  Reference,
  /// Device memory, used in place.
  Device,
};

/// Each extent of a tensor parameter is a literal or a `Dimension` variable.
struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::Tensor;
  Passing passing = Passing::Value;
  BufferId buffer;
  VariableId variable;
  Location location;
};

/// What a kernel returns: a scalar when `rank` is 0, otherwise a tensor.
struct Result {
  Type type = Type::F32;
  int rank = 0;
};

enum class Dialect : uint8_t { Current, Legacy };

/// A `croq-ignore` comment. The finding is still made, but it may hide no other.
struct Ignored {
  const Code* code = nullptr;
  FileId file;
  uint32_t line = 0;
};

/// One view, or several of one shape among which `selector` picks by its number.
struct SelectedView {
  std::vector<View> cases;
  ExprId selector;
};

/// A name that the author gave to part of a buffer. The destination of a future `f` is "f.data".
struct NamedView {
  std::string name;
  /// It is in scope for the statements after the first of these places, up to and with the second.
  Location declared;
  Position last_use;
  SelectedView view;
};

/// One `__co__` function. Read-only once the frontend has built it.
struct Kernel {
  std::string name;
  Location location;
  Dialect dialect = Dialect::Current;
  /// False when it has errors or was not selected; only the name and location then hold.
  bool valid = true;
  std::vector<Parameter> parameters;
  /// In order of first appearance. Names are unique: a `?` is named after its place, as `x_0`.
  std::vector<VariableId> dimensions;
  std::optional<Result> result;
  Region body;
  /// Null if it has none. See `ir/contract.h`.
  std::shared_ptr<const Contract> contract;
  std::vector<Ignored> ignored;
  /// Where a statement can be added in front of all others. Line 0 if the body is empty.
  Location first_statement;
  /// For the debugger: all that the author declared, whether or not a statement uses them. The
  /// tiles that `=> shared` and `=> local` make are buffers, and not among them.
  std::vector<NamedView> named_views;

  Table<Variable> variables;
  Table<Expr> exprs;
  Table<Buffer> buffers;
  Table<View> views;
  Table<Event> events;
  Table<Future> futures;
  Table<Stmt> stmts;

  const Variable& operator[](VariableId id) const { return variables[id]; }
  const Expr& operator[](ExprId id) const { return exprs[id]; }
  const Buffer& operator[](BufferId id) const { return buffers[id]; }
  const View& operator[](ViewId id) const { return views[id]; }
  const Event& operator[](EventId id) const { return events[id]; }
  const Future& operator[](FutureId id) const { return futures[id]; }
  const Stmt& operator[](StmtId id) const { return stmts[id]; }

  const Buffer& buffer_of(ViewId id) const { return buffers[views[id].buffer]; }
};

/// A stretch of the main file: C++ as written, directives included, or the place of a kernel.
struct Piece {
  Location location;
  std::string cpp;
  /// An index into `Module::kernels`.
  std::optional<size_t> kernel;
};

/// One file. Its pieces, in order, make a C++ program once each kernel is given a definition:
/// `__cok__` wrappers and kernels under a false `#if` are blanked, keeping their lines.
struct Module {
  std::vector<Kernel> kernels;
  std::vector<Piece> pieces;
};

}  // namespace croq::ir
