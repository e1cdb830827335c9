#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace croq::host {

/// Where `printf` on a device finds its arguments.
struct PrintArguments {
  /// The next of 4 or 8 bytes.
  std::function<uint64_t(size_t bytes)> next;
  std::function<std::string(uint64_t address)> string_at;
};

/// What `printf` writes. A conversion that a GPU lacks, such as `%n`, is copied as text.
std::string format_device_printf(std::string_view format, const PrintArguments& arguments);

}  // namespace croq::host
