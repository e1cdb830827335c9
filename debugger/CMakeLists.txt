find_path(CROQ_LIBEDIT_INCLUDE histedit.h REQUIRED)
find_library(CROQ_LIBEDIT edit REQUIRED)

croq_library(debugger
  PUBLIC croq_interp
  PRIVATE croq_frontend croq_numerics nlohmann_json::nlohmann_json Threads::Threads ${CROQ_LIBEDIT}
  HEADERS debuggee.h dap/server.h report/report.h terminal/terminal.h)
croq_build_quickly(debugger)

# The report carries its own style and script.
file(READ report/page.css page_style)
file(READ report/page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.css report/page.js)
configure_file(report/page_assets.h.in generated/debugger/report/page_assets.h @ONLY)
target_include_directories(croq_debugger PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
