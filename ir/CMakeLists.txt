croq_library(ir PUBLIC croq_support)
