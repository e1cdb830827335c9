#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "interp/run.h"
#include "ir/contract.h"

namespace croq::interp {

__extension__ using Wide = __int128;

/// What a contract speaks of in one call of its kernel.
struct CallValues {
  /// One argument for each parameter. Throws `UsageError` if they do not fit the kernel.
  CallValues(const ir::Kernel& kernel, std::vector<Argument> arguments);

  const Tensor& operator[](ir::TensorRef tensor) const;

  std::vector<int64_t> dimensions;
  std::vector<Argument> at_entry;
  /// The same tensors as `at_entry` unless the caller replaces them.
  std::vector<Argument> at_exit;
  /// A scalar has the shape [].
  Tensor result;
};

/// Thrown where a formula has no value.
struct Undefined {
  enum class Cause : uint8_t { OutOfBounds, DivisionByZero, HugeInteger };

  Cause cause = Cause::OutOfBounds;
  ir::FormulaId formula;
  std::string message;
};

/// Thrown when an evaluator has done as much as it was allowed, or is cancelled.
struct OutOfWork {};

/// Computes a contract's formulas, with doubles for the reals. Any method may throw `Undefined` or
/// `OutOfWork`.
class ContractEvaluator {
 public:
  /// The kernel and the values must outlive it.
  ContractEvaluator(const ir::Kernel& kernel, const CallValues& values,
                    Cancellation cancellation = {});

  Wide integer(ir::FormulaId id);
  double real(ir::FormulaId id);
  bool holds(ir::FormulaId id) { return integer(id) != 0; }
  /// Of any sort. It is exact for every 64-bit integer.
  long double number(ir::FormulaId id);
  /// The row-major number of the element that an `Element` names.
  int64_t element_of(ir::FormulaId id);
  /// The first value of a range and the one past its last.
  std::pair<int64_t, int64_t> ends(ir::FormulaId low, ir::FormulaId high);

  int64_t& operator[](ir::IndexId index) { return indices_[index.index()]; }
  std::vector<int64_t>& indices() { return indices_; }
  /// Gives a definition's indices the operands of this `Named`, and returns its body.
  ir::FormulaId enter(const ir::Formula& named);
  /// Sets the clause's indices to each instance in turn, until `visit` answers false.
  bool for_each_instance(const ir::Clause& clause, const std::function<bool()>& visit);
  /// "i = 3, j = 0".
  std::string describe_instance(const ir::Clause& clause) const;
  /// "x[3, 0]".
  std::string describe_element(ir::TensorRef tensor, int64_t element) const;

  /// Results are remembered, so this must follow any change to the values.
  void forget() { ++generation_; }

  const ir::Kernel& kernel() const { return kernel_; }
  const CallValues& values() const { return values_; }
  /// Counts work, in units of about one formula.
  void spend(int64_t amount) {
    work += amount;
    if (work >= next_poll_) poll();
  }
  int64_t work = 0;
  int64_t work_limit = INT64_MAX;

 private:
  static constexpr size_t kMaxKey = 8;
  /// The values of a formula's free indices.
  struct Key {
    std::array<int32_t, kMaxKey> values{};
    uint32_t generation = 0;

    uint64_t hash() const {
      uint64_t sum = 0;
      for (const int32_t value : values) sum = sum * 0x9E3779B1 + value;
      return sum;
    }
    bool operator==(const Key&) const = default;
  };
  struct Memo {
    Key key;
    long double value = 0;
  };
  /// The values of a formula along the index of the reduction around it.
  struct Column {
    const double* values = nullptr;
    bool is_uniform = false;
  };
  struct KeptColumn {
    Key key;
    std::vector<double> values;
  };
  struct Node {
    /// Ascending.
    std::vector<ir::IndexId> free;
    /// Whether its value is worth remembering.
    bool is_costly = false;
    const Scalar* scalar = nullptr;
    std::vector<Memo> memos;
    std::vector<KeptColumn> columns;
  };
  struct Span {
    ir::IndexId index;
    int64_t low = 0;
    int64_t count = 0;
  };

  // evaluator.cpp
  void poll();
  bool for_each_instance(const ir::Clause& clause, size_t depth,
                         const std::function<bool()>& visit);
  /// Of generation 0 if the indices do not fit one.
  Key key_of(const Node& node) const;
  template <typename Compute>
  long double remembered(ir::FormulaId id, Compute compute);
  Wide compute_integer(ir::FormulaId id);
  Wide integer_operation(ir::FormulaId id);
  Wide integer_reduction(const ir::Formula& formula);
  bool is_distinct(const ir::Formula& formula);
  double compute_real(ir::FormulaId id);

  // columns.cpp
  double real_reduction(const ir::Formula& formula);
  bool depends_on(ir::FormulaId id, ir::IndexId index) const;
  bool is_affine(ir::FormulaId id, ir::IndexId index) const;
  Column column(ir::FormulaId id, const Span& span);
  /// Null unless the elements lie at equal distances. It may point into the tensor.
  const double* evenly_spaced(ir::FormulaId id, const Span& span, double* out);
  bool combine_columns(const ir::Formula& formula, const Span& span, double* out);

  const ir::Kernel& kernel_;
  const ir::Contract& contract_;
  const CallValues& values_;
  Cancellation cancellation_;
  std::vector<Scalar> dimensions_;
  std::vector<Node> nodes_;
  std::vector<int64_t> indices_;
  uint32_t generation_ = 1;
  int64_t next_poll_ = 0;
};

/// `Add`, `Sub`, `Mul`, `Div`, `Rem`, `Min` or `Max`. A NaN is never dropped.
double apply_real(ir::Op op, double left, double right);

template <typename Number>
bool compare(ir::Op op, Number left, Number right) {
  if (op == ir::Op::Equal) return left == right;
  if (op == ir::Op::NotEqual) return left != right;
  if (op == ir::Op::Less) return left < right;
  if (op == ir::Op::LessEqual) return left <= right;
  return op == ir::Op::Greater ? left > right : left >= right;
}

/// Exact for every type.
long double number_at(const Tensor& tensor, int64_t element);
/// An integer in full, and anything else to seven digits.
std::string format_number(long double value);

}  // namespace croq::interp
