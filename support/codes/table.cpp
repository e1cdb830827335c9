#include <algorithm>

#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/codes/performance.h"

namespace croq {
namespace codes {

#define CROQ_CODE(constant, name, finding_class, severity, explanation) \
  const Code constant{name, FindingClass::finding_class, Severity::severity, explanation};
#include "support/codes/fault.def"
#include "support/codes/language.def"
#include "support/codes/performance.def"
#undef CROQ_CODE

}  // namespace codes

std::vector<const Code*> all_codes() {
  std::vector<const Code*> table = {
#define CROQ_CODE(constant, ...) &codes::constant,
#include "support/codes/fault.def"
#include "support/codes/language.def"
#include "support/codes/performance.def"
#undef CROQ_CODE
  };
  std::sort(table.begin(), table.end(),
            [](const Code* left, const Code* right) { return left->name < right->name; });
  return table;
}

const Code* find_code(std::string_view name) {
  for (const Code* code : all_codes()) {
    if (code->name == name) return code;
  }
  return nullptr;
}

}  // namespace croq
