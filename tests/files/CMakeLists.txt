croq_test(files croq_driver)
