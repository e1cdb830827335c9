find_package(CLI11 REQUIRED)

croq_library(driver PUBLIC croq_ir PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(croq_driver PUBLIC croq_frontend)
target_link_libraries(croq_driver PUBLIC croq_codegen)
target_link_libraries(croq_driver PUBLIC croq_debugger)
target_link_libraries(croq_driver PUBLIC croq_host)
target_link_libraries(croq_driver PUBLIC croq_tune)
target_link_libraries(croq_driver PUBLIC croq_verifier)

add_executable(croq croq_main.cpp)
target_link_libraries(croq PRIVATE croq_driver)
add_dependencies(croq croq-gpu)
add_custom_command(TARGET croq POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink croq $<TARGET_FILE_DIR:croq>/croq-verify)
