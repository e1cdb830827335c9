croq_test(ir croq_ir)
