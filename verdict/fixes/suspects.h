#pragma once

#include <map>

#include "verdict/fixes/kernel_text.h"

namespace croq::verdict::fixes {

/// How far each statement is from a finding: 0 at its place, and one more for each step to a
/// definition, an enclosing statement or another user of the same memory.
class Suspects {
 public:
  static constexpr int kFar = 100;

  Suspects(const KernelText& text, const Finding& fault);

  int distance(const Item& item) const;
  int distance(const Site& site) const;

  /// The statement at the finding's place; null if that is a parameter.
  const Item* item = nullptr;
  /// The element or tile that is out of bounds, if the finding says so.
  const Site* access = nullptr;

 private:
  void reach(const Item* next, int steps);
  void follow(const Declaration& named, int steps);

  const KernelText& text_;
  bool is_about_memory_ = false;
  std::map<const Item*, int> distances_;
};

/// The innermost statement that holds the place in its own text, or else the first on its line.
const Item* item_at(const KernelText& text, Location place);

}  // namespace croq::verdict::fixes
