find_package(Boost REQUIRED)

croq_library(interp PUBLIC croq_ir PRIVATE croq_numerics Boost::headers)

# GCC vectorises the loops over lanes and tiles only at this level.
if(NOT CROQ_SANITIZE)
  target_compile_options(croq_interp PRIVATE $<$<CONFIG:Release>:-O3>)
endif()
