croq_test(manual croq_support)
add_dependencies(manual_test croq)
