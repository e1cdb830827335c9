#pragma once

// How a program under `croq run` calls a kernel. Both sides are always of one version.

#include <cstddef>
#include <cstdint>

namespace croq::simulated {

/// An argument or a result: whichever members suit it.
struct KernelValue {
  /// Those of a result come from `malloc`.
  void* elements = nullptr;
  size_t* shape = nullptr;
  /// The bytes left in the device allocation that holds the elements, or -1 for host memory.
  int64_t room = -1;
  int64_t integer = 0;
  double real = 0;
};

/// The program sees it as `__croq_interpreter`.
struct Interpreter {
  void* context;
  void (*call)(void* context, size_t kernel, const KernelValue* arguments, KernelValue* result);
  /// Ends the program, which has launched a `__global__` function at this line.
  void (*refuse_launch)(void* context, const char* file, int line);
};

}  // namespace croq::simulated
