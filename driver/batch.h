#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/load.h"
#include "driver/console.h"
#include "driver/options.h"

namespace croq::driver {

/// The operands, with each folder replaced by the `.co` files under it, sorted.
std::vector<std::string> source_paths(const std::vector<std::string>& operands);

/// Adds a command's own results to `file.report`. Its options have a share of the jobs.
using FileWork = std::function<void(api::LoadedFile& file, const Options& options)>;

/// Loads every file and does `work` on it, several at a time, then prints the reports in order and
/// returns the exit status. A file that is refused does not stop the others.
int report_on_files(const Options& options, Console& console, const FileWork& work);

/// For a command that a hook gives every `.co` file to, headers among them.
Options with_headers(Options options);

}  // namespace croq::driver
