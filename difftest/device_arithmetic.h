#pragma once

#include <string_view>

#include "difftest/explain.h"

namespace croq::difftest {

/// `target` with the tensor cores of the device that runs its code, which may be a later GPU. None
/// if Croq has no model of them. `device` is as `Device::name` gives it.
std::optional<ir::Target> as_run_on(const ir::Target& target, std::string_view device);

/// Gives the unit the results that this device's tensor cores must produce, by interpreting its
/// cases again where those are not the target's. A compiled kernel for which that cannot be done
/// has its `unknown_arithmetic` set. Without `original`, the unit's own text is compiled.
void expect_arithmetic_of(std::string_view device, Unit& unit, const Original& original = {});

}  // namespace croq::difftest
