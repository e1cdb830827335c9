croq_test(targets croq_driver croq_codegen)
add_dependencies(targets_test croq)
