find_package(CLI11 REQUIRED)

croq_library(driver
  PUBLIC croq_api
  PRIVATE croq_lsp CLI11::CLI11 nlohmann_json::nlohmann_json
  HEADERS cli.h console.h)
croq_build_quickly(driver)

add_executable(croq croq_main.cpp)
target_link_libraries(croq PRIVATE croq_driver)
add_dependencies(croq croq-gpu)
add_custom_command(TARGET croq POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink croq $<TARGET_FILE_DIR:croq>/croq-verify)
