#include "interp/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "interp/run.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::interp {
namespace {

using ir::Type;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 32;

struct NumpyType {
  std::string_view code;
  std::string_view name;
  Type type;
};

constexpr std::array<NumpyType, 15> kTypes{{
    {"b1", "bool", Type::Bool},
    {"i1", "int8", Type::S8},
    {"i2", "int16", Type::S16},
    {"i4", "int32", Type::S32},
    {"i8", "int64", Type::S64},
    {"u1", "uint8", Type::U8},
    {"u2", "uint16", Type::U16},
    {"u4", "uint32", Type::U32},
    {"u8", "uint64", Type::U64},
    {"f2", "float16", Type::F16},
    {"f4", "float32", Type::F32},
    {"f8", "float64", Type::F64},
    // What NumPy writes for the types of `ml_dtypes`.
    {"V1", "uint8", Type::U8},
    {"f1", "uint8", Type::U8},
    {"V2", "uint16", Type::U16},
}};

/// The type itself, or the one that holds it in a file.
const NumpyType& stored_as(Type type) {
  const auto* found = std::ranges::find(kTypes, type, &NumpyType::type);
  if (found != kTypes.end()) return *found;
  return stored_as(ir::is_float(type)            ? Type::F32
                   : ir::is_signed_integer(type) ? Type::S8
                                                 : Type::U8);
}

/// The text after `'key':` in the header's dictionary, or nothing.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

struct Header {
  Type type = Type::F32;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

Header parse_header(std::string_view text, const std::string& name) {
  const auto malformed = [&] {
    return UsageError(fmt::format("'{}' has a malformed header", name));
  };
  Header header;
  std::string_view code = value_of(text, "descr");
  if (code.size() < 2) throw malformed();
  code = code[0] == '[' ? "record" : code.substr(1, code.find(code[0], 1) - 1);
  header.big_endian = code.starts_with('>');
  const std::string_view bare = code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* type = std::ranges::find(kTypes, bare, &NumpyType::code);
  if (type == kTypes.end()) {
    throw UsageError(
        fmt::format("'{}' holds '{}' elements; expected floats, integers or booleans, as from "
                    "`np.asarray(a, dtype=np.float32)`",
                    name, printable(code.substr(0, 20))));
  }
  header.type = type->type;

  const std::string_view order = value_of(text, "fortran_order");
  header.fortran_order = order.starts_with("True");
  const std::string_view shape = value_of(text, "shape");
  const size_t close = shape.find(')');
  if (!header.fortran_order && !order.starts_with("False")) throw malformed();
  if (!shape.starts_with('(') || close == std::string_view::npos) throw malformed();
  for (const std::string_view part : split(shape.substr(1, close - 1), ',')) {
    if (part.empty()) continue;
    const std::optional<int64_t> extent = parse_integer(part);
    if (!extent || *extent < 0 || header.shape.size() == kMaxRank) throw malformed();
    header.shape.push_back(*extent);
  }
  return header;
}

/// The file's first index varies fastest.
void copy_from_fortran_order(std::string_view elements, const Tensor& tensor) {
  const size_t bytes = ir::byte_size(tensor.type);
  const size_t rank = tensor.shape.size();
  std::vector<int64_t> strides(rank, 1);
  for (size_t axis = rank; axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * tensor.shape[axis - 1];
  }
  std::vector<int64_t> index(rank);
  for (int64_t from = 0, to = 0, size = tensor.size(); from < size; ++from) {
    elements.copy(reinterpret_cast<char*>(tensor.data + to * bytes), bytes, from * bytes);
    for (size_t axis = 0; axis < rank; ++axis) {
      to += strides[axis];
      if (++index[axis] < tensor.shape[axis]) break;
      to -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
}

Tensor converted(const Tensor& from, Type type) {
  Tensor to = Tensor::zeros(type, from.shape);
  for (int64_t at = 0, size = from.size(); at < size; ++at) {
    write_element(type, to.element(at), from.at(at));
  }
  return to;
}

/// As PyTorch calls the types that only it has, and as NumPy calls the others.
std::string python_name(Type type) {
  if (type == Type::BF16) return "bfloat16";
  if (type == Type::F8E4M3) return "float8_e4m3fn";
  if (type == Type::F8E5M2) return "float8_e5m2";
  return type == Type::F8UE8M0 ? "float8_e8m0fnu" : numpy_name(type);
}

std::string conversion_advice(Type type) {
  const bool torch_only = python_name(type) != numpy_name(type);
  return fmt::format("Convert it with `a.astype(np.{})` in NumPy, or `t.to(torch.{})` in PyTorch{}",
                     type == Type::Bool ? "bool_" : numpy_name(type), python_name(type),
                     torch_only ? " and save it as safetensors" : "");
}

}  // namespace

Tensor parse_npy(std::string_view bytes, const std::string& name) {
  constexpr size_t kLengthAt = 8;
  if (!bytes.starts_with(kMagic) || bytes.size() < kLengthAt + 4) {
    throw UsageError(fmt::format("'{}' is not a .npy file", name));
  }
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    throw UsageError(fmt::format("'{}' has format version {}; expected 1 to 3", name, version));
  }
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  bytes.copy(reinterpret_cast<char*>(&length), length_bytes, kLengthAt);
  bytes.remove_prefix(kLengthAt + length_bytes);
  if (length > bytes.size()) throw UsageError(fmt::format("'{}' ends within its header", name));
  const Header header = parse_header(bytes.substr(0, length), name);
  bytes.remove_prefix(length);

  const size_t needed = Tensor{header.type, header.shape}.bytes();
  if (needed != bytes.size()) {
    throw UsageError(fmt::format("'{}' holds {} bytes of elements; {} [{}] has {}", name,
                                 bytes.size(), numpy_name(header.type), joined(header.shape),
                                 needed));
  }
  Tensor tensor = Tensor::zeros(header.type, header.shape);
  if (needed == 0) return tensor;
  if (header.fortran_order) {
    copy_from_fortran_order(bytes, tensor);
  } else {
    bytes.copy(reinterpret_cast<char*>(tensor.data), needed);
  }
  const size_t size = ir::byte_size(header.type);
  for (size_t at = 0; header.big_endian && at < needed; at += size) {
    std::reverse(tensor.data + at, tensor.data + at + size);
  }
  return tensor;
}

Tensor read_npy(const std::string& path) {
  return parse_npy(read_file(path, kDefaultMemoryLimit), path);
}

std::string to_npy(const Tensor& tensor) {
  const NumpyType& type = stored_as(tensor.type);
  const Tensor stored = type.type == tensor.type ? tensor : converted(tensor, type.type);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   ir::byte_size(type.type) == 1 ? '|' : '<', type.code,
                                   joined(tensor.shape), tensor.shape.size() == 1 ? "," : "");
  // The elements start at a multiple of 64.
  constexpr size_t kPreamble = 10;
  header.resize((kPreamble + header.size() + 64) / 64 * 64 - kPreamble, ' ');
  header.back() = '\n';
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(stored.data), stored.bytes());
  return bytes;
}

std::string numpy_name(Type type) { return std::string(stored_as(type).name); }

bool holds_codes_of(Type array, Type type) {
  return ir::is_float(type) && stored_as(type).type != type && ir::is_integer(array) &&
         ir::byte_size(array) == ir::byte_size(type);
}

Tensor as_type(Tensor array, Type type, const std::string& what) {
  if (array.type == type || holds_codes_of(array.type, type)) {
    array.type = type;
    return array;
  }
  const bool narrow_float = ir::is_float(type) && stored_as(type).type != type;
  if (narrow_float && ir::is_float(array.type)) return converted(array, type);
  if (array.type != stored_as(type).type) {
    const std::string codes = narrow_float ? fmt::format(", or the codes of {} as uint{}",
                                                         ir::name_of(type), 8 * ir::byte_size(type))
                                           : "";
    throw UsageError(fmt::format("{} holds {}; expected {}{}. {}", what, python_name(array.type),
                                 numpy_name(type), codes, conversion_advice(type)));
  }
  for (int64_t at = 0, size = array.size(); at < size; ++at) {
    const int64_t value = array.at(at).integer;
    if (value == ir::wrap(type, value)) continue;
    throw UsageError(fmt::format("{} holds {}; expected values from {} to {}", what, value,
                                 ir::lowest(type), ir::highest(type)));
  }
  return converted(array, type);
}

}  // namespace croq::interp
