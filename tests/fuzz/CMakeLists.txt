croq_test(fuzz croq_driver)

if(CROQ_SANITIZE MATCHES "fuzzer")
  add_executable(croq-fuzz fuzz_main.cpp targets.cpp)
  target_link_libraries(croq-fuzz PRIVATE croq_driver)
  target_link_options(croq-fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(croq-fuzz PRIVATE CROQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
else()
  # Compiled only so that the linters see it.
  add_library(fuzz_main OBJECT fuzz_main.cpp)
  target_include_directories(fuzz_main PRIVATE ${PROJECT_SOURCE_DIR})
endif()
