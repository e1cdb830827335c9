croq_test(codegen croq_driver croq_codegen croq_interp ${CMAKE_DL_LIBS})
add_dependencies(codegen_test croq)
