croq_test(numerics croq_numerics)
