croq_test(verifier croq_driver)
