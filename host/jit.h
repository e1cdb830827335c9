#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// The plugin that holds everything that needs LLVM. It throws `std::runtime_error` only for
/// defects of its own or of the installation.
namespace croq::host {

constexpr const char* kPluginName = "libcroq_jit.so";
/// Runs a program's static constructors.
constexpr const char* kInitialiserSymbol = "__croq_initialise";

/// Machine code in this process, for as long as this object lives.
class LinkedCode {
 public:
  virtual ~LinkedCode() = default;
  /// Null if it defines no such symbol.
  virtual void* find(const std::string& name) = 0;
};

struct Linking {
  /// Null if anything is missing.
  std::unique_ptr<LinkedCode> code;
  /// The readable names of what is defined nowhere.
  std::vector<std::string> missing;
};

class Jit {
 public:
  virtual ~Jit() = default;

  /// Makes an object file of Clang's host bitcode.
  virtual std::string lower_program(std::string_view bitcode) const = 0;
  /// Makes an object file of Clang's device bitcode, as `device_hooks.h` describes.
  virtual std::string lower_device_code(std::string_view bitcode,
                                        std::string_view runtime_directory) const = 0;
  /// Runs none of the code. Names that are not in `symbols` are looked up in this process.
  virtual Linking link(std::string_view object,
                       const std::map<std::string, void*>& symbols) const = 0;
};

/// Loads the plugin. Throws `UsageError` if it or LLVM is missing.
const Jit& load_jit();

}  // namespace croq::host
