#pragma once

#include <memory>
#include <string>

#include "verifier/logic/lemmas.h"
#include "verifier/logic/solver.h"

namespace croq::verifier {

/// A quotient or remainder of two unknowns, which is not fixed by the shape.
bool is_hard_quotient(Term term);

/// One linear problem at a time, in one Z3 context. Each atom is a variable whose definition is
/// stated when the atom first occurs; a product is stated only as far as `envelope_of` goes. That
/// two calls with equal arguments are equal is stated once a model has them differ.
class Z3Problem {
 public:
  /// With each of them, `Impossible` holds of the integers.
  enum class Numbers : uint8_t {
    Integers,
    /// A model is only near one of the integers.
    Reals,
    /// A comparison with a hard quotient is any function of its symbols, and a product is any
    /// number in its range.
    Opaque,
    /// As `Reals`, but a product is any number in its range. `ladders.h` says the rest.
    Ladders,
  };

  /// Once `cancellation` is due, checks end at once as `Undecided`.
  Z3Problem(Numbers numbers, unsigned check_budget, const Cancellation& cancellation);
  ~Z3Problem();

  /// Starts a new problem. Unless `thorough`, only the quicker of two engines is asked.
  void clear(bool thorough);
  /// Leaves the quicker engine a small part of its budget from now on.
  void make_haste();
  void add(Term formula);
  /// Gives the symbol a value in every model.
  void declare(Term symbol);
  /// A formula that joins each check until another replaces it. What was added meanwhile stays.
  void set_limit(Term limit);
  Answer check();
  /// Checks with `extra` as well, and then forgets it.
  Answer check_with(Term extra);
  /// After an answer of `Possible`.
  const Relaxation& model() const;
  /// Whether the quicker engine has used up its budget on this problem.
  bool has_run_out() const;
  /// The resources used by all checks so far.
  int64_t spent() const;
  std::string to_smtlib() const;

 private:
  class Encoder;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace croq::verifier
