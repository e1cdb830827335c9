#pragma once

#include "codegen/print/device.h"

/// `device(cpu)` in a program for a GPU: see `runtime/include/croq/kernel/serial.h`.
namespace croq::codegen::cpu {

bool has_cpu_launch(const ir::Kernel& kernel);

/// Throws `Inexpressible` if the launch's threads wait for each other. The facts must have entered
/// the launch.
LaunchPlan plan_serial_launch(Unit& unit, const ir::Launch& launch, Location location);

/// Prints the statements that run the launch on copies of its tensors, and gives the function that
/// they call. `shape` names its `LaunchShape`.
std::string print_serial_launch(Function& host, const ir::Launch& launch, const LaunchPlan& plan,
                                const std::string& name, const std::string& shape,
                                const std::set<ir::VariableId>& host_variables);

}  // namespace croq::codegen::cpu
