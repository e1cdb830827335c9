#pragma once

/// Croq as a library: load a file, then verify, run or build it.
///
///     api::LoadedFile file = api::load_text("k.co", text, options);
///     api::verify(file, options);
///     for (const Finding& finding : file.report.findings) ...
///
/// Nothing here prints, and there is no global state, so threads may work on different files at
/// once. What is wrong with a kernel is a finding. A request that cannot be served throws
/// `UsageError`.

#include "api/build.h"
#include "api/load.h"
#include "api/report.h"
#include "api/run.h"
#include "api/verify.h"
#include "support/edits.h"
#include "support/error.h"
