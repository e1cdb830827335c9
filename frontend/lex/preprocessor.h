#pragma once

#include <vector>

#include "frontend/frontend.h"
#include "frontend/lex/token.h"
#include "frontend/reporter.h"

namespace croq::frontend {

/// One `__co__` function with its macros expanded, from any file-wide pragmas to an `End` token.
struct KernelText {
  Tokens tokens;
  /// Its contract, with macros expanded. Each clause has an `End` token.
  std::vector<Tokens> clauses;
  /// False if a macro could not be expanded, which has been reported.
  bool complete = true;
};

struct Preprocessed {
  std::vector<KernelText> kernels;
  std::vector<ir::Piece> pieces;
  /// The path of each header that was found, whether or not it could be read.
  std::vector<std::string> headers;
  /// Empty unless `Options::index_symbols` asks for them.
  std::vector<IndexedSymbol> macros;
  TextPool pool;
};

/// Follows the directives of a file and its headers, and cuts it into kernels and C++.
Preprocessed run_preprocessor(Sources& sources, FileId file, const Options& options,
                              Reporter& reporter);

}  // namespace croq::frontend
