#pragma once

#include "difftest/encoding.h"
#include "difftest/inputs.h"
#include "difftest/runner/device.h"
#include "difftest/runner/watchdog.h"
#include "runtime/include/croq/abi.h"

namespace croq::difftest {

/// Launches a kernel on one case as often as the task asks, checks each launch, and then times it
/// if the case is timed. `peer` is null unless the task has one. Throws `DeviceError`.
CaseResult run_trial(const Task& task, const croq_kernel& kernel, const croq_kernel* peer,
                     Device& device, InputMaker& inputs, Watchdog& watchdog);

double median_of(std::vector<double> values);

}  // namespace croq::difftest
