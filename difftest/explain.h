#pragma once

#include "difftest/job.h"
#include "difftest/pack.h"
#include "interp/run.h"
#include "support/report.h"

namespace croq::difftest {

/// The compiled file that a unit was made from, where it is still at hand.
struct Original {
  const ir::Module* module = nullptr;
  interp::DeviceCode* device_code = nullptr;
};

/// The valid kernel of that name, or null.
const ir::Kernel* find_kernel(const ir::Module* module, const std::string& name);

/// Adds a comparison for each case that ran, and a finding for each that went wrong. A wrong result
/// is traced to its statement and thread by interpreting the case again.
void add_results(const Unit& unit, const UnitResults& results, const Original& original,
                 FileReport& report);

/// The same, for a unit from a pack.
FileReport report_on(const Unit& unit, const UnitResults& results);

/// The results of a unit's last compiled kernel, in short.
Measurement summarise(const Unit& unit, const UnitResults& results);

}  // namespace croq::difftest
