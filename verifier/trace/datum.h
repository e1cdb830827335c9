#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ir/expr.h"
#include "verifier/logic/rewrite.h"

/// What a kernel computes, as expressions over the symbols of its trace. Floats are real numbers
/// here, so nothing rounds. Only `verifier/value` looks inside them.
namespace croq::verifier {

struct Access;
struct Datum;

/// A variable that a loop hands from one iteration to the next.
struct Carry {
  const Datum* initial = nullptr;
  /// As `iteration` leaves it for the one after.
  const Datum* next = nullptr;
  Term iteration;
  /// The block, the thread and the outer iterations.
  std::vector<Term> symbols;
  Location loop;
};

struct Datum {
  enum class Kind : uint8_t {
    /// `text` completes "proofs do not follow".
    Unknown,
    Real,
    Integer,
    /// The float scalar that is parameter number `place`.
    Parameter,
    /// Of parameter number `place`, at entry. The operands are its coordinates or, if there are
    /// `sizes`, its number.
    Element,
    /// What `access` finds in memory that the kernel writes.
    Read,
    Operation,
    /// One of a contract's functions, named by `text`.
    Function,
    /// The first operand, with the others in place of `bound`.
    At,
    /// The second operand, combined by `op` for each value of `bound[0]` from 0 to below the first.
    Fold,
    /// The variable of `carry` after `term` iterations.
    Carried,
  };

  bool is_real() const { return ir::is_float(type); }
  bool is(ir::Op operation) const { return kind == Kind::Operation && op == operation; }

  Kind kind = Kind::Unknown;
  /// An integer result wraps to it, unless `is_unbounded`.
  ir::Type type = ir::Type::F64;
  bool is_unbounded = false;
  ir::Op op = ir::Op::Add;
  std::vector<const Datum*> operands;
  Term term;
  double real = 0;
  int place = 0;
  std::vector<Term> sizes;
  const Access* access = nullptr;
  const Carry* carry = nullptr;
  std::vector<Term> bound;
  /// An `At` that only moves to another lane of the warp.
  bool is_shuffle = false;
  std::string text;
  Location location;

  /// Those that it depends on, other than the shape's; oldest first.
  std::vector<Term> symbols;
};

/// Makes and owns them.
class Data {
 public:
  const Datum* add(Datum datum);
  Carry& add(Carry carry) { return carries_.emplace_back(std::move(carry)); }

  const Datum* unknown(ir::Type type, Location location, std::string what);
  const Datum* real(double value);
  const Datum* integer(Term term, ir::Type type = ir::Type::S64);
  const Datum* zero(Terms& terms, ir::Type type);
  /// What `op` of `Add`, `Max` or `Min` ignores. An integer's `Max` has an infinity too.
  const Datum* identity(Terms& terms, ir::Op op, ir::Type type);
  const Datum* cast(const Datum* value, ir::Type type, Location location = {});
  /// With the type of `like`.
  const Datum* operation(ir::Op op, const Datum& like, std::vector<const Datum*> operands);
  /// It makes a `Max` or a `Min` of what is one.
  const Datum* select(const Datum* condition, const Datum* if_true, const Datum* if_false);
  const Datum* select(Term condition, const Datum* if_true, const Datum* if_false);
  const Datum* at(const Datum* value, std::vector<Term> symbols, std::vector<const Datum*> values);
  const Datum* at(const Datum* value, const Substitution& names);
  const Datum* fold(ir::Op op, const Datum& like, Term symbol, const Datum* count,
                    const Datum* body);
  const Datum* carried(const Carry& carry, Term count, ir::Type type);

 private:
  std::deque<Datum> data_;
  std::deque<Carry> carries_;
};

/// The blocks, the thread, the iterations and the elements that tell its executions apart.
std::vector<Term> symbols_of(const Access& access);

}  // namespace croq::verifier
