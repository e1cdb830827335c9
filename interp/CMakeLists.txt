find_package(Boost REQUIRED)

croq_library(interp PUBLIC croq_ir PRIVATE croq_numerics Boost::headers)
