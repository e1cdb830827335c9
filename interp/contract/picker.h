#pragma once

#include <optional>
#include <span>

#include "interp/contract/intervals.h"
#include "interp/random.h"

namespace croq::interp {

/// How the integers of one tensor are spread over what the contract allows.
enum class Spread : uint8_t {
  /// Anywhere, with some extremes and repeats.
  Mixed,
  /// At and next to the ends: empty and full segments, first and last indices.
  Extremes,
  Highest,
  Lowest,
  /// Each its own place in the tensor.
  Identity,
  /// As it would be with no contract, if that fits.
  Unchanged,
  /// Anywhere, with no leaning to extremes or repeats.
  Even,
};

/// Proposes values for the numbers of one parameter.
class Picker {
 public:
  /// An end that the contract leaves open is kept near `usual_size`, since such a number is often a
  /// count or an index. `literals` are those of the clauses.
  Picker(ir::Type type, uint64_t key, Spread spread, int64_t usual_size,
         std::span<const long double> literals);

  /// A value of the type, most often within the interval. `drawn` is what the number would be with
  /// no contract, which a float keeps if it fits. Later tries guess at conditions
  /// that are not linear.
  long double propose(const Interval& allowed, int64_t element, long double drawn, int tries);

  /// The integers that are proposed first.
  Interval ordinary_part(const Interval& allowed) const;
  Spread spread() const { return spread_; }

 private:
  long double any_in(const Interval& part);
  long double first_integer(const Interval& part, int64_t element);
  long double later_integer(const Interval& allowed, const Interval& part, int tries);
  long double real(const Interval& allowed, long double drawn);

  ir::Type type_;
  Random random_;
  Spread spread_;
  int64_t usual_size_;
  std::span<const long double> literals_;
  std::optional<long double> previous_;
};

}  // namespace croq::interp
