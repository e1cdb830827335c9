croq_library(numerics
  PUBLIC croq_ir
  HEADERS convert.h math.h slack.h tensor_core.h)

# Every run spends its time here, so even debug builds optimise it.
target_compile_options(croq_numerics PRIVATE -O2 -fno-math-errno)
# Its files are compiled for different instruction sets.
set_target_properties(croq_numerics PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(simd/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma;-mf16c")
endif()
