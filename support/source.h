#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include <compare>
#include <tuple>
#include "support/id.h"

namespace croq {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The path of the file that holds the text of `--requires` and `--ensures`. It is on no disk.
constexpr std::string_view kCommandLinePath = "<command line>";

/// The text of one file, without a byte-order mark and with every line ending as `\n`.
class SourceFile {
 public:
  SourceFile(std::string path, std::string_view bytes);

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  size_t line_count() const { return line_starts_.size(); }
  /// Counts from 1; empty when the file has no such line.
  std::string_view line(uint32_t number) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<size_t> line_starts_;
};

using FileId = Id<SourceFile>;

/// Line and column count from 1, the column in bytes.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const Position&) const = default;
};

/// The text from `begin` up to, but without, `end`.
struct TextRange {
  Position begin;
  Position end;

  bool operator==(const TextRange&) const = default;
};

/// A place in a file. Line and column count from 1, the column in bytes; line 0 is the whole file.
/// Text that came from a macro is placed where the macro was used.
struct Location {
  FileId file;
  uint32_t line = 0;
  uint32_t column = 0;
  /// The whole construct that the place stands for, or all zero. It plays no part in comparisons.
  TextRange range;

  std::strong_ordering operator<=>(const Location& other) const {
    return std::tie(file, line, column) <=> std::tie(other.file, other.line, other.column);
  }
  bool operator==(const Location& other) const { return (*this <=> other) == 0; }
};

/// Every file that one compilation read. References to files stay valid.
class Sources {
 public:
  FileId add(std::string path, std::string_view bytes);
  const SourceFile& operator[](FileId id) const { return files_[id.index()]; }
  size_t size() const { return files_.size(); }

 private:
  std::deque<SourceFile> files_;
};

}  // namespace croq
