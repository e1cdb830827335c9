#include "support/report.h"

namespace croq {

std::string_view name_of(Property property) {
  switch (property) {
    case Property::Bounds: return "bounds";
    case Property::Divisibility: return "divisibility";
    case Property::Barrier: return "barrier";
    case Property::Deadlock: return "deadlock";
    case Property::Race: return "race";
    case Property::Uninit: return "uninit";
    case Property::Value: return "value";
  }
  return {};
}

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::Unknown: return "unknown";
    case Verdict::Proved: return "proved";
    case Verdict::Tested: return "tested";
    case Verdict::Failed: return "failed";
  }
  return {};
}

std::optional<Property> property_of(FindingClass finding_class) {
  switch (finding_class) {
    case FindingClass::Race: return Property::Race;
    case FindingClass::Deadlock: return Property::Deadlock;
    case FindingClass::Barrier: return Property::Barrier;
    case FindingClass::Bounds:
    case FindingClass::Overflow:
    case FindingClass::Assert: return Property::Bounds;
    case FindingClass::Divisibility: return Property::Divisibility;
    case FindingClass::Uninit: return Property::Uninit;
    case FindingClass::Value: return Property::Value;
    case FindingClass::Hardware:
    case FindingClass::Language:
    case FindingClass::Unsupported:
    case FindingClass::Portability:
    case FindingClass::Mismatch:
    case FindingClass::Performance: return std::nullopt;
  }
  return std::nullopt;
}

void KernelReport::judge_safety(const Outcome& outcome) {
  for (const Property property : kSafetyProperties) outcomes[property] = outcome;
}

}  // namespace croq
