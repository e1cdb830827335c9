#include "codegen/print/writer.h"

#include <algorithm>

#include "ir/cpp_signature.h"

namespace croq::codegen {
namespace {

// Keywords, what generated code names without a qualifier, and macros of the system's headers.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
    "concept const const_cast consteval constexpr constinit continue decltype default delete do "
    "double dynamic_cast else enum explicit export extern false float for friend goto if inline "
    "int "
    "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected "
    "public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unsigned using virtual void volatile while xor xor_eq "
    "arguments blockDim blockIdx call cq gridDim old printf result threadIdx "
    "assert errno i386 linux stderr stdin stdout unix BIG_ENDIAN BUFSIZ BYTE_ORDER EOF INFINITY "
    "LITTLE_ENDIAN MAXFLOAT NAN NULL NZERO ";
constexpr std::string_view kReservedPrefixes[] = {"CROQ_", "croq_", "RTLD_", "SEEK_",
                                                  "M_E",   "M_L",   "M_PI",  "M_SQ"};
constexpr std::string_view kReservedSuffixes[] = {"_MAX", "_MIN"};

std::string identifier(std::string_view wanted) {
  std::string name;
  for (const char character : wanted) {
    const bool plain = std::isalnum(static_cast<unsigned char>(character)) != 0;
    if (plain || (!name.empty() && name.back() != '_')) name += plain ? character : '_';
  }
  while (name.ends_with('_')) name.pop_back();
  const bool reserved =
      std::ranges::any_of(kReservedPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
  if (name.empty() || reserved || std::isdigit(name.front()) != 0) name.insert(0, "v");
  const bool clashes =
      kReserved.find(" " + name + " ") != std::string_view::npos ||
      std::ranges::any_of(kReservedSuffixes, [&](auto suffix) { return name.ends_with(suffix); });
  return clashes ? name + "_1" : name;
}

}  // namespace

void Writer::put(std::string_view text) {
  if (!text.empty()) text_.append(2 * blocks_.size(), ' ').append(text);
  text_ += '\n';
}

void Writer::open(std::string_view head) {
  line("{}{}{{", head, head.empty() ? "" : " ");
  blocks_.emplace_back();
}

void Writer::reopen(std::string_view head) {
  blocks_.pop_back();
  open(fmt::format("}} {}", head));
}

void Writer::close(std::string_view after) {
  blocks_.pop_back();
  put("}" + std::string(after));
}

std::string quoted_path(std::string_view path) {
  std::string plain(path);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter == '"' || letter < ' '; }, '_');
  return ir::cpp_string(plain);
}

void Writer::mark(std::string_view path, uint32_t line) {
  if (line == 0 || (line == marked_line_ && path == marked_path_)) return;
  text_ += fmt::format("#line {}{}\n", line, path == marked_path_ ? "" : " " + quoted_path(path));
  marked_path_ = path;
  marked_line_ = line;
}

bool Writer::is_taken(const std::string& name) const {
  return std::ranges::any_of(blocks_, [&](const auto& block) { return block.contains(name); });
}

std::string Writer::free_name(std::string_view wanted) const {
  const std::string base = identifier(wanted);
  std::string name = base;
  for (int nth = 2; is_taken(name); ++nth) name = fmt::format("{}_{}", base, nth);
  return name;
}

std::string Writer::claim(std::string_view wanted) {
  return *blocks_.back().insert(free_name(wanted)).first;
}

std::string Writer::claim_for_function(std::string_view wanted) {
  return *blocks_.front().insert(free_name(wanted)).first;
}

}  // namespace croq::codegen
