#include "verifier/obligation.h"

namespace croq::verifier {

std::optional<Property> property_of(const Obligation& obligation) {
  switch (obligation.claim) {
    case Claim::Bounds:
    case Claim::Overflow:
    case Claim::Summary: return Property::Bounds;
    case Claim::Rule: return croq::property_of(obligation.code->finding_class);
    case Claim::Pairing: return Property::Barrier;
    case Claim::Progress:
    case Claim::Wait: return Property::Deadlock;
    case Claim::RaceFree: return Property::Race;
    case Claim::Initialised: return Property::Uninit;
    case Claim::Value: return Property::Value;
    case Claim::Coverage: break;
  }
  return std::nullopt;
}

std::string_view name_of(Claim claim) {
  switch (claim) {
    case Claim::Bounds: return "bounds";
    case Claim::Overflow: return "overflow";
    case Claim::Summary: return "loop";
    case Claim::Rule: return "rule";
    case Claim::Pairing: return "barrier";
    case Claim::Progress:
    case Claim::Wait: return "deadlock";
    case Claim::RaceFree: return "race";
    case Claim::Initialised: return "uninit";
    case Claim::Coverage: return "coverage";
    case Claim::Value: return "value";
  }
  return {};
}

}  // namespace croq::verifier
