croq_test(debugger croq_driver nlohmann_json::nlohmann_json)
add_dependencies(debugger_test croq)

# These need Node.js, and `page` needs Chromium; without them they are skipped.
foreach(client dap lsp page extension)
  add_test(NAME debugger_${client}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/clients/run ${client} $<TARGET_FILE:croq>)
  set_tests_properties(debugger_${client} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
