croq_library(codegen
  PUBLIC croq_ir
  PRIVATE croq_numerics fmt::fmt
  HEADERS codegen.h contract_checks.h runtime_files.h survey.h analysis/algebra.h hip/backend.h
          plan/tile.h)
croq_build_quickly(codegen)

set(runtime_root ${PROJECT_SOURCE_DIR}/runtime/include)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_runtime.cpp)
file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS ${runtime_root}/*.h)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${runtime_root} -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${runtime_headers}
  COMMENT "Embedding the runtime headers")
target_sources(croq_codegen PRIVATE ${embedded})
