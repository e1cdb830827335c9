croq_test(difftest croq_difftest croq_numerics)

add_library(difftest_fixture MODULE fixture/library.cpp)
target_include_directories(difftest_fixture PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(difftest_fixture PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                  ${PROJECT_BINARY_DIR}/tests)
target_compile_definitions(difftest_test PRIVATE CROQ_FIXTURE="$<TARGET_FILE:difftest_fixture>")
add_dependencies(difftest_test difftest_fixture croq-gpu)
