#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/symbols.h"
#include "ir/kernel.h"
#include "ir/target.h"
#include "support/cancellation.h"
#include "support/finding.h"
#include "support/system/files.h"

namespace croq::frontend {

struct Options {
  /// As written after `-D`: `NAME` or `NAME=VALUE`.
  std::vector<std::string> defines;
  /// `NAME=VALUE` pairs that win over the file's own `#define`.
  std::vector<std::string> overrides;
  std::vector<std::string> include_directories;
  /// When not empty, every other kernel is left unchecked and not valid.
  std::string kernel;
  /// Clauses for the contract of each selected kernel, as written after `--requires` and
  /// `--ensures`.
  std::vector<std::string> requirements;
  std::vector<std::string> guarantees;
  const ir::Target* target = &ir::default_target();
  /// None means detect it.
  std::optional<ir::Dialect> dialect;
  /// `--compiler choreo`: portability notes become errors.
  bool for_choreo = false;
  std::optional<int64_t> max_local_bytes;
  bool prepack = false;
  bool prepack_v2 = false;
  /// Asked for each header before the disk is. It may be empty.
  FileProvider files;
  /// When it is due, `compile` and `preprocess` throw `Cancelled`.
  Cancellation cancellation;
  /// Whether to fill `Compilation::index`.
  bool index_symbols = false;
  /// Whether a header of macros may stand where a file of kernels would.
  bool allows_header = false;
};

struct Compilation {
  ir::Module module;
  /// In source order.
  Findings findings;
  /// What `print!` and `println!` wrote.
  std::string printed;
  /// Empty unless `Options::index_symbols` asks for it. Kernels with errors are in it too.
  SymbolIndex index;
};

/// Checks and lowers one file, adding the headers that it includes to `sources`. What is wrong with
/// the text becomes a finding. An error leaves its kernel not valid, unless a run can confirm it.
Compilation compile(Sources& sources, FileId file, const Options& options);

/// The file with its kernels' macros expanded, for `-E`.
std::string preprocess(Sources& sources, FileId file, const Options& options, Findings& findings);

}  // namespace croq::frontend
