// safetensors: the length of a header, the header as JSON, and then every array's elements,
// row-major and little-endian.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "interp/arrays/archive.h"
#include "interp/run.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::interp {
namespace {

using ir::Type;
using Json = nlohmann::json;

/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr size_t kMaxRank = 32;

struct StoredType {
  std::string_view name;
  Type type;
};

constexpr std::array<StoredType, 16> kTypes{{
    {"BOOL", Type::Bool},
    {"I8", Type::S8},
    {"I16", Type::S16},
    {"I32", Type::S32},
    {"I64", Type::S64},
    {"U8", Type::U8},
    {"U16", Type::U16},
    {"U32", Type::U32},
    {"U64", Type::U64},
    {"F8_E4M3", Type::F8E4M3},
    {"F8_E5M2", Type::F8E5M2},
    {"F8_E8M0", Type::F8UE8M0},
    {"F16", Type::F16},
    {"BF16", Type::BF16},
    {"F32", Type::F32},
    {"F64", Type::F64},
}};

/// None unless the entry has a short list of that name, of integers that are not negative.
std::optional<std::vector<int64_t>> counts_in(const Json& entry, const char* name) {
  const auto list = entry.find(name);
  if (list == entry.end() || !list->is_array() || list->size() > kMaxRank) return std::nullopt;
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX;
  };
  if (!std::all_of(list->begin(), list->end(), is_count)) return std::nullopt;
  return list->get<std::vector<int64_t>>();
}

class Safetensors final : public Archive {
 public:
  explicit Safetensors(std::string path)
      : path_(std::move(path)), file_(path_, std::ios::binary | std::ios::ate) {
    const int64_t size = file_.tellg();
    uint64_t length = 0;
    file_.seekg(0).read(reinterpret_cast<char*>(&length), sizeof length);
    if (!file_ || length > kMaxHeaderBytes || length > size - sizeof length)
      throw UsageError(fmt::format("'{}' is not a safetensors file, or is cut short", path_));
    std::string text(length, '\0');
    file_.read(text.data(), std::ssize(text));
    header_ = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!header_.is_object()) throw UsageError(fmt::format("'{}' has a malformed header", path_));
    header_.erase("__metadata__");
    start_ = static_cast<int64_t>(sizeof length + length);
    data_bytes_ = size - start_;
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    all.reserve(header_.size());
    for (const auto& item : header_.items()) all.push_back(item.key());
    return all;
  }

  Tensor read(const std::string& name) override {
    const std::string shown = path_ + ":" + name;
    const Json& entry = header_.at(name);
    const auto shape = counts_in(entry, "shape");
    const auto ends = counts_in(entry, "data_offsets");
    if (!shape || !ends || ends->size() != 2 || !entry.contains("dtype") ||
        !entry["dtype"].is_string()) {
      throw UsageError(fmt::format("'{}' has a malformed header", shown));
    }
    const auto code = entry["dtype"].get<std::string>();
    const auto* type = std::ranges::find(kTypes, code, &StoredType::name);
    if (type == kTypes.end()) {
      throw UsageError(
          fmt::format("'{}' holds '{}' elements, which Croq does not read; convert it with "
                      "`t.to(torch.float32)` in PyTorch",
                      shown, code.substr(0, 20)));
    }
    const auto needed = static_cast<int64_t>(Tensor{type->type, *shape}.bytes());
    if (ends->back() - ends->front() != needed) {
      throw UsageError(fmt::format("'{}' holds {} bytes of elements; {} [{}] has {}", shown,
                                   ends->back() - ends->front(), code, joined(*shape), needed));
    }
    if (ends->back() > data_bytes_) throw UsageError(fmt::format("'{}' is cut short", shown));
    if (needed > kDefaultMemoryLimit)
      throw UsageError(fmt::format("'{}' is over the memory limit", shown));
    Tensor tensor = Tensor::zeros(type->type, *shape);
    if (!file_.seekg(start_ + ends->front()).read(reinterpret_cast<char*>(tensor.data), needed))
      throw UsageError(fmt::format("cannot read '{}'", shown));
    return tensor;
  }

 private:
  std::string path_;
  std::ifstream file_;
  Json header_;
  /// Where the elements begin, and how many bytes follow.
  int64_t start_ = 0;
  int64_t data_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Archive> open_safetensors(const std::string& path) {
  return std::make_unique<Safetensors>(path);
}

}  // namespace croq::interp
