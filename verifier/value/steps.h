#pragma once

#include <functional>
#include <map>
#include <optional>

#include "verifier/trace/datum.h"

namespace croq::verifier {

/// A new value that is the old one combined with `change` by `Add`, `Max` or `Min`.
struct Step {
  ir::Op op = ir::Op::Add;
  const Datum* change = nullptr;
};

/// Finds the accumulations among a kernel's updates.
class Steps {
 public:
  using IsOld = std::function<bool(const Datum&)>;

  Steps(Terms& terms, Data& data) : terms_(terms), data_(data) {}

  /// `type` is that of the variable or the element.
  std::optional<Step> of(const Datum* value, ir::Type type, const IsOld& is_old);
  /// A `Carried` as its first value combined with all its steps, or null.
  const Datum* in_closed_form(const Datum& carried);

 private:
  struct Search {
    ir::Op op;
    ir::Type type;
    const IsOld& is_old;
    std::map<const Datum*, const Datum*> done;
  };

  const Datum* without_old(const Datum* value, Search& search);
  const Datum* find_change(const Datum* value, Search& search);

  Terms& terms_;
  Data& data_;
  std::map<const Datum*, const Datum*> closed_;
  std::map<const Carry*, std::optional<Step>> carries_;
};

/// Whether `op` may be regrouped from `inner` into a result of this type. Integers must wrap alike.
bool is_of_type(const Datum& inner, ir::Type type, bool is_unbounded = false);

}  // namespace croq::verifier
