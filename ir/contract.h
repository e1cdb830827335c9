#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

/// What a kernel may assume of its inputs, and what it computes. Unlike the kernel's own
/// expressions, a contract's have no types of the machine: integers are unbounded and floats are
/// real numbers.
namespace croq::ir {

struct Formula;
struct Index;
struct Definition;
using FormulaId = Id<Formula>;
using IndexId = Id<Index>;
using DefinitionId = Id<Definition>;

enum class Sort : uint8_t { Bool, Integer, Real };

/// A variable of a `for`, a reduction or a `let`, or a subscript that is declared nowhere.
struct Index {
  std::string name;
};

/// A tensor at one moment. What a kernel returns counts as a tensor, of rank 0 if it is a scalar.
struct TensorRef {
  static constexpr int kResult = -1;

  /// The parameter's place, or `kResult`.
  int parameter = kResult;
  /// Whether it is an output as the kernel leaves it. All else is as it was at entry.
  bool at_exit = false;

  auto operator<=>(const TensorRef&) const = default;
};

struct RealFunction {
  std::string_view name;
  size_t arity = 1;
  double (*apply)(double, double) = nullptr;
};

/// Null if contracts have no such function.
const RealFunction* real_function(std::string_view name);

enum class Form : uint8_t {
  /// `integer` or `real`.
  Literal,
  /// A dimension or a scalar parameter.
  Variable,
  Index,
  /// The extent of `tensor` along the axis `integer`.
  Extent,
  /// The element of `tensor` at the operands, which must be in range.
  Element,
  /// The body of `definition`, with the operands for its indices.
  Named,
  /// To its own sort. A real goes to an integer toward zero.
  Convert,
  /// `op` of operands of one sort, as `Op` describes it, but nothing wraps or rounds.
  Operation,
  /// `function` of real operands.
  Function,
  /// The third operand for each `index` from the first to below the second, combined by `op`:
  /// `Add`, `Max`, `Min` or `And`.
  Reduction,
  /// That `tensor` has no value twice, other than those of the operands.
  Distinct,
};

/// Operands come before their users.
struct Formula {
  Form form = Form::Literal;
  Sort sort = Sort::Integer;
  Op op = Op::Add;
  std::vector<FormulaId> operands;
  int64_t integer = 0;
  double real = 0;
  VariableId variable;
  IndexId index;
  DefinitionId definition;
  TensorRef tensor;
  /// Whether the author wrote `old` around it.
  bool is_old = false;
  const RealFunction* function = nullptr;
  Location location;
};

/// A `let`. Its body mentions no index but its own, and only earlier definitions.
struct Definition {
  std::string name;
  std::vector<IndexId> indices;
  FormulaId body;
  Location location;
};

/// `low <= index < high`.
struct IndexRange {
  IndexId index;
  FormulaId low;
  FormulaId high;
  /// Whether it is the dimension that the index subscripts, and was not written out.
  bool is_implied = false;
};

/// Speaks of every *instance*: each value of its indices for which `filter` holds. What the author
/// joined with `&&` is a clause for each part.
struct Clause {
  /// Outermost first. A range may use the indices before it.
  std::vector<IndexRange> ranges;
  /// May be none.
  FormulaId filter;
  /// The condition. For `unset`, an `Element`.
  FormulaId subject;
  Location location;
};

struct Contract {
  /// Those about dimensions and scalars alone are among the kernel's preconditions too.
  std::vector<Clause> requirements;
  std::vector<Clause> guarantees;
  /// Input elements that hold garbage, and count as never written.
  std::vector<Clause> unset;
  /// The host's asserts on input elements, which are among the `requirements` too.
  std::set<StmtId> lifted_asserts;

  Table<Formula> formulas;
  Table<Index> indices;
  Table<Definition> definitions;

  const Formula& operator[](FormulaId id) const { return formulas[id]; }
  const Index& operator[](IndexId id) const { return indices[id]; }
  const Definition& operator[](DefinitionId id) const { return definitions[id]; }
};

/// An empty one if the kernel has none.
const Contract& contract_of(const Kernel& kernel);

/// Visits each node once, before its operands. A `Named` leads on to its definition's body.
void walk(const Contract& contract, FormulaId root,
          const std::function<void(FormulaId, const Formula&)>& visit);
/// The same for the subject, the ranges and the filter, in that order.
void walk(const Contract& contract, const Clause& clause,
          const std::function<void(FormulaId, const Formula&)>& visit);

/// The parts of a condition that are joined by `And`.
std::vector<FormulaId> conjuncts_of(const Contract& contract, FormulaId condition);

/// The places of the tensor parameters whose elements the clause reads, ascending.
std::vector<int> tensors_in(const Contract& contract, const Clause& clause);

/// Whether a `requires` speaks of the values of this tensor.
bool is_constrained(const Kernel& kernel, const Parameter& tensor);

/// The places of the tensor parameters that some statement writes, and whose caller sees it.
std::vector<int> output_parameters(const Kernel& kernel);

/// In the syntax of contracts.
std::string to_string(const Kernel& kernel, FormulaId id);
std::string to_string(const Kernel& kernel, const Clause& clause);
/// The parameter's name, or "result".
std::string to_string(const Kernel& kernel, TensorRef tensor);

}  // namespace croq::ir
