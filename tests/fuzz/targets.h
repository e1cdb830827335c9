#pragma once

#include <span>
#include <string_view>

namespace croq::fuzz {

/// One reader of untrusted bytes. Whatever they are, `feed` must return: a crash, a hang and any
/// exception but the `UsageError` of a refusal are defects.
struct Target {
  std::string_view name;
  /// False if the bytes were refused.
  bool (*feed)(std::string_view bytes);
};

std::span<const Target> targets();

}  // namespace croq::fuzz
