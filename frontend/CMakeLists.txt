croq_library(frontend PUBLIC croq_ir)
