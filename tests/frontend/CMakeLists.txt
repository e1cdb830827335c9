croq_test(frontend croq_frontend)
