add_test(NAME Install.ServesAnotherProject
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_installed ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

set(fronts neovim)
if(TARGET pycroq)
  list(APPEND fronts python)
endif()
foreach(front IN LISTS fronts)
  add_test(NAME Install.${front} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_fronts ${front}
                                         ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(Install.${front} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
endforeach()
