#pragma once

#include "api/load.h"
#include "tune/inspect/inspection.h"

namespace croq::api {

/// What each line of a valid kernel costs, and the native lines that it became. Faults that the
/// interpreter meets are added to the file's report.
tune::Inspection inspect(LoadedFile& file, const ir::Kernel& kernel, const Options& options);

}  // namespace croq::api
