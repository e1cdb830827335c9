#include "verdict/fixes/suspects.h"

#include <algorithm>

namespace croq::verdict::fixes {
namespace {

constexpr int kMaxSteps = 12;
/// For what stands in the faulty statement, but outside its faulty access.
constexpr int kBesideAccess = 4;

/// In the text itself, whatever `#line` says.
Position position_of(Location place) {
  return place.range.begin.line > 0 ? place.range.begin : Position{place.line, place.column};
}

const Site* access_at(const KernelText& text, const Item& item, Location place) {
  const Position at = position_of(place);
  const Site* found = nullptr;
  for (const Site& site : text.sites_of(item)) {
    const bool is_view = site.expr->kind == ast::ExprKind::Method || is_access(*site.expr);
    const bool is_base = site.holder != nullptr && site.is_for(kObject);
    if (is_view && !is_base && encloses(site.range(), {at, at})) found = &site;
  }
  return found;
}

}  // namespace

const Item* item_at(const KernelText& text, Location place) {
  if (place.file != FileId(0)) return nullptr;
  const Position at = position_of(place);
  const Item* found = nullptr;
  for (const Item& item : text.items()) {
    if (encloses(item.stmt->location.range, {at, at}) ||
        (found == nullptr && item.line() == at.line))
      found = &item;
  }
  return found;
}

Suspects::Suspects(const KernelText& text, const Finding& fault)
    : item(item_at(text, fault.location)), text_(text) {
  const FindingClass kind = fault.code->finding_class;
  is_about_memory_ = kind != FindingClass::Bounds && kind != FindingClass::Overflow &&
                     kind != FindingClass::Divisibility;
  if (item != nullptr && kind == FindingClass::Bounds)
    access = access_at(text, *item, fault.location);
  reach(item, 0);
  for (const ir::Parameter& parameter : text.kernel.parameters) {
    if (parameter.location != fault.location) continue;
    for (const Site& site : text.sites()) {
      if (site.named != nullptr && site.named->name == parameter.name) reach(site.item, 0);
    }
  }
  for (const Related& related : fault.related)
    reach(item_at(text, related.location), kind == FindingClass::Race ? 0 : 1);
}

int Suspects::distance(const Item& other) const {
  const auto found = distances_.find(&other);
  return found == distances_.end() ? kFar : found->second;
}

int Suspects::distance(const Site& site) const {
  const bool is_beside =
      access != nullptr && site.item == item && !encloses(access->range(), site.range());
  return is_beside ? kBesideAccess : distance(*site.item);
}

void Suspects::reach(const Item* next, int steps) {
  if (next == nullptr || steps > kMaxSteps || distance(*next) <= steps) return;
  distances_[next] = steps;
  reach(next->parent, steps + 1);
  for (const Site& site : text_.sites_of(*next)) {
    if (site.named != nullptr) follow(*site.named, distance(site) + 1);
  }
}

void Suspects::follow(const Declaration& named, int steps) {
  for (const Item* setter : named.setters) reach(setter, steps);
  const bool is_object = named.kind == NameKind::Memory || named.kind == NameKind::Event ||
                         named.kind == NameKind::Future;
  if (!is_object || !is_about_memory_) return;
  for (const Site& site : text_.sites()) {
    if (site.named == &named) reach(site.item, steps);
  }
}

}  // namespace croq::verdict::fixes
