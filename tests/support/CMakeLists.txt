croq_test(support croq_support)
