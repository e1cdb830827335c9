find_package(GTest REQUIRED)
include(GoogleTest)

# It exists for its precompiled header, which only programs built the same way can share.
add_executable(test_headers ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE GTest::gmock GTest::gtest_main fmt::fmt)
target_include_directories(test_headers PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(test_headers PRIVATE -O0)
target_precompile_headers(test_headers PRIVATE ${CROQ_COMMON_HEADERS} <gmock/gmock.h>)
set_target_properties(test_headers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
