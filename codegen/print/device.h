#pragma once

#include "codegen/print/function.h"

namespace croq::codegen {

/// A launch as a device function. Its parameters are, in order: the buffers, the variables, the
/// plan's tensor maps, a pointer for each spilled buffer, and the grid barrier's counter if any.
struct DeviceFunction {
  std::string declaration;
  std::string definition;
  std::vector<ir::BufferId> buffers;
  std::vector<ir::VariableId> variables;
};

DeviceFunction print_device_function(Unit& unit, const ir::Launch& launch, const LaunchPlan& plan,
                                     const std::string& name,
                                     const std::set<ir::VariableId>& host_variables);

/// The distance between two threads' copies of a spilled buffer, in elements.
Term spill_stride(Algebra& algebra, ir::BufferId buffer);

/// The variables of a region that cannot be declared where they are first set, since they are used
/// before that or outside its block.
std::vector<ir::VariableId> variables_to_hoist(const ir::Kernel& kernel, const ir::Region& body);

}  // namespace croq::codegen
