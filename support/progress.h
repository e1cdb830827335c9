#pragma once

#include <functional>
#include <string>

namespace croq {

/// Told what is being done, such as "proving `gemm`". Any thread may call it.
using Progress = std::function<void(std::string)>;

inline void ignore_progress(const std::string& /*activity*/) {}

}  // namespace croq
