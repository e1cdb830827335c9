#pragma once

#include <memory>
#include <string>
#include <vector>

#include "interp/tensor.h"

namespace croq::interp {

/// A file of named arrays. Only those that are asked for are read, so it may be a whole model.
class Archive {
 public:
  virtual ~Archive() = default;

  virtual std::vector<std::string> names() const = 0;
  /// The name must be one of `names`. Throws `UsageError`.
  virtual Tensor read(const std::string& name) = 0;
};

/// Each throws `UsageError` if the file is not of its format.
std::unique_ptr<Archive> open_npz(const std::string& path);
std::unique_ptr<Archive> open_safetensors(const std::string& path);

}  // namespace croq::interp
