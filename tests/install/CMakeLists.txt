add_test(NAME Install.ServesAnotherProject
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_installed ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
