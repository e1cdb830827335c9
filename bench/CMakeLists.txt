find_package(benchmark QUIET)
find_library(CROQ_OPENBLAS openblas)
if(NOT benchmark_FOUND OR NOT CROQ_OPENBLAS)
  return()
endif()

add_executable(croq-bench EXCLUDE_FROM_ALL cpu_bench.cpp)
target_link_libraries(croq-bench PRIVATE croq_driver croq_interp benchmark::benchmark
                                         ${CROQ_OPENBLAS})
target_compile_definitions(croq-bench PRIVATE CROQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
