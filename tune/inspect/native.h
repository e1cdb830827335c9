#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/target.h"

/// What generated source and its compiler's report say.
namespace croq::tune {

struct NativeLine {
  /// Counts from 1, leaving out the `#line` directives: its number in what `croq export` writes.
  int64_t number = 0;
  std::string text;
};

/// The lines of generated source that each line of the file `path` became.
std::map<uint32_t, std::vector<NativeLine>> map_lines(std::string_view source,
                                                      std::string_view path);

/// The source with the runtime headers that it includes pasted in, so that it needs none of them.
std::string with_runtime_headers(std::string_view source);

/// The source without its `#line` directives.
std::string without_line_directives(std::string_view source);

/// One device function, as `ptxas -v` reports it.
struct Resources {
  std::string function;
  int64_t registers = 0;
  int64_t stack_bytes = 0;
  int64_t spill_store_bytes = 0;
  int64_t spill_load_bytes = 0;
  int64_t static_shared_bytes = 0;
};

std::vector<Resources> parse_ptxas(std::string_view log);

struct Occupancy {
  /// On one multiprocessor.
  int64_t blocks = 0;
  int64_t warps = 0;
  int64_t max_warps = 0;
  /// "registers", "shared memory", "threads" or "blocks".
  std::string limit;
};

/// For an NVIDIA target. `registers` is 0 when it is not known.
Occupancy occupancy_of(const ir::Target& target, int threads, int64_t registers,
                       int64_t shared_bytes);

}  // namespace croq::tune
