#pragma once

#include <map>
#include <set>

#include "verifier/value/parts.h"
#include "verifier/value/reals.h"
#include "verifier/value/sources.h"

namespace croq::verifier {

/// Follows a datum back to the inputs, and gives its series. The result holds wherever what the
/// scope knows does. Each method may throw `NotFollowed` or `TooComplex`.
class Evaluator {
 public:
  /// The first of the `sources` is of the kernel whose inputs all share.
  Evaluator(Scope& scope, Data& data, std::vector<Sources*> sources);

  Series value(const Datum* datum, const Substitution& names);
  /// The same for an integer, but only up to a multiple of two to the power of `bits`.
  Series low_bits(const Datum* datum, const Substitution& names, int bits);
  Term integer(const Datum* datum, const Substitution& names);
  Term condition(const Datum* datum, const Substitution& names);
  /// A term of the trace, with its unknowns worked out as far as they can be.
  Term lowered(Term term, const Substitution& names);
  /// Those of element number `flat`.
  std::vector<Term> coordinates_in(Term flat, const std::vector<Term>& sizes);

  Reals& reals() { return reals_; }

 private:
  /// One sum, maximum or minimum, whose operands are being listed.
  struct Combination {
    ir::Op op = ir::Op::Add;
    /// Gives the type.
    const Datum* root = nullptr;
    std::vector<Part> parts;
    bool may_wrap = false;
    size_t outer_pending = 0;
  };

  /// One level of the recursion, for as long as it lives.
  class Level {
   public:
    Level(Evaluator& evaluator, bool is_modular);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

   private:
    Evaluator& evaluator_;
    bool was_modular_;
  };

  // evaluator.cpp
  Series compute(const Datum& datum, const Substitution& names);
  Series element(const Datum& datum, const Substitution& names);
  Series real_operation(const Datum& datum, const Substitution& names);
  Series integer_operation(const Datum& datum, const Substitution& names);
  Series cast(const Datum& datum, const Substitution& names);
  Series wrapped(Series exact, const Datum& like);
  void check_exact(const Series& value, const Datum& number);
  Term compared(const Datum& datum, const Substitution& names);
  Series unfollowed(const Datum& datum, const std::string& what);
  void spend();

  // combinations.cpp
  Series combined(const Datum& root, const Substitution& names, ir::Op op);
  /// Terms to add, or members of which to take the largest. A minimum's are negated.
  Series operands(const Datum* datum, const Substitution& names, Combination combination);
  void gather(const Datum* datum, const Substitution& names, bool is_negated, bool splits_warps,
              Combination& into);
  Series of_parts(const std::vector<Part>& parts, const Combination& combination);
  Series of_part(const Datum& datum, const Substitution& names, const Combination& combination);
  Series of_fold(const Datum& fold, const Substitution& names, const Combination& combination);
  Series of_choice(const Datum& choice, const Substitution& names, const Combination& combination);
  Series by_lanes(const Datum& datum, const Substitution& names, const Combination& combination);
  Series of_carried(const Datum& carried, const Substitution& names,
                    const Combination& combination);
  Substitution inside(const Datum& at, const Substitution& names);
  const Datum* source_of(const Datum& read);

  Scope& scope_;
  Terms& terms_;
  Data& data_;
  std::vector<Sources*> sources_;
  Reals reals_;
  Steps steps_;
  std::map<std::pair<const Datum*, std::vector<uint32_t>>, Series> known_;
  std::map<ir::Op, const Function*> bitwise_;
  /// The reads and loops whose values are being worked out, outermost first.
  std::vector<std::pair<const Datum*, bool>> pending_;
  size_t spent_ = 0;
  int depth_ = 0;
  /// Whether only the low `bits_` of the present value matter.
  bool is_modular_ = false;
  int bits_ = 0;
};

}  // namespace croq::verifier
