# Precompiling these takes a third off the build.
set(CROQ_COMMON_HEADERS <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <optional> <set> <span> <stop_token> <string> <unordered_map> <variant> <vector> <fmt/core.h>)

# croq_library(NAME [PUBLIC libs...] [PRIVATE libs...]): the current folder as one library.
function(croq_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_library(croq_${name} STATIC ${sources})
  target_include_directories(croq_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(croq_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_precompile_headers(croq_${name} PRIVATE ${CROQ_COMMON_HEADERS})
endfunction()

# croq_test(NAME libs...): the current folder as one GoogleTest program.
function(croq_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE CROQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  CROQ_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_compile_options(${name}_test PRIVATE -O0)
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()
