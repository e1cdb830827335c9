croq_test(api croq_api)
