# Nearly every file includes these, so precompiling them saves much of the build.
set(CROQ_COMMON_HEADERS <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <optional> <set> <span> <stop_token> <string> <unordered_map> <variant> <vector> <fmt/core.h>
    <ir/kernel.h> <ir/target.h> <support/finding.h>)

# It exists for its precompiled header, which all libraries share.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_include_directories(common_headers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(common_headers PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(common_headers PRIVATE ${CROQ_COMMON_HEADERS})

# croq_build_quickly(NAME): for a library in which no time is spent.
function(croq_build_quickly name)
  target_compile_options(croq_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# What each library links and exports, for scripts/check_includes.py.
set(CROQ_LIBRARY_LIST ${PROJECT_BINARY_DIR}/libraries.txt)
file(WRITE ${CROQ_LIBRARY_LIST} "")

# croq_library(NAME [PUBLIC libs...] [PRIVATE libs...] [EXCLUDE regex] HEADERS files...): the
# current folder as one library. Other libraries may include only its HEADERS.
function(croq_library name)
  cmake_parse_arguments(ARG "" "EXCLUDE" "PUBLIC;PRIVATE;HEADERS" ${ARGN})
  file(APPEND ${CROQ_LIBRARY_LIST} "${name}|${ARG_PUBLIC}|${ARG_PRIVATE}|${ARG_HEADERS}\n")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCLUDE})
  endif()
  add_library(croq_${name} STATIC ${sources} ${ARG_HEADERS})
  target_include_directories(croq_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(croq_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_precompile_headers(croq_${name} REUSE_FROM common_headers)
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
