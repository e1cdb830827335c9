#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/lex/macros.h"
#include "frontend/symbols.h"

namespace croq::frontend {

/// Indexes macros by watching the preprocessor's own table as the text goes by.
class MacroRecorder {
 public:
  explicit MacroRecorder(FileId main_file) : main_file_(main_file) {}

  /// `ahead` begins with a token outside any directive.
  void read(std::span<const Token> ahead, const Macros& macros);
  /// Before a directive takes effect. `line` begins after its `#`.
  void read_directive(std::span<const Token> line);
  /// After the meaning of a name may have changed.
  void update(std::string_view name, const Macros& macros);
  /// After any may have.
  void update_all(const Macros& macros);

  std::vector<IndexedSymbol> symbols;

 private:
  void pass(const Token& token);
  /// False if the word is no macro that a file defines.
  bool refer(const Token& word);

  FileId main_file_;
  /// How far the main file has been read.
  Position position_{1, 1};
  /// Each definition, by where its name begins. A header may be read twice.
  std::map<std::pair<FileId, Position>, size_t> numbers_;
  std::map<std::string_view, size_t> defined_;
  /// Words in directives, which may name a macro that is defined later.
  std::map<std::string_view, std::vector<Occurrence>> early_uses_;
};

}  // namespace croq::frontend
