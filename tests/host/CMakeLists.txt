croq_test(host croq_driver)
