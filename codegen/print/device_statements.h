#pragma once

#include "codegen/print/participants.h"
#include "codegen/print/statements.h"

namespace croq::codegen {

/// The names of what a device function declares before its statements.
struct DeviceNames {
  std::map<ir::EventId, std::string> events;
  /// For TMA futures: the barriers, and how often this thread has waited on each.
  std::map<ir::FutureId, std::pair<std::string, std::string>> tma_futures;
  /// For DMA futures: the number of each slot's last group, and the count of all groups.
  std::map<ir::FutureId, std::string> dma_futures;
  std::string copy_groups;
  std::vector<std::string> maps;
  BarrierContext barriers;
};

void print_device_statements(Function& function, const ir::Launch& launch, DeviceNames names);

}  // namespace croq::codegen
