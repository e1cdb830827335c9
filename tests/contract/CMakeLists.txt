croq_test(contract croq_api)
