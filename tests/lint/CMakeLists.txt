add_test(NAME Lint.RejectsWrongIncludes
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wrong_includes ${PROJECT_SOURCE_DIR})
