croq_test(driver croq_driver)
