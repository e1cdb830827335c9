#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace croq::lsp {

/// Where a word of the language can stand.
enum class Use : uint8_t { Kernel, Method, Level, Contract };

struct Word {
  Use use;
  /// With its dots, such as `dma.copy`.
  std::string name;
  /// Such as "a, b" for a function. Empty for anything else.
  std::string_view parameters;
  std::string_view meaning;
};

std::span<const Word> vocabulary();
/// Null if there is none.
const Word* find_word(Use use, std::string_view name);

}  // namespace croq::lsp
