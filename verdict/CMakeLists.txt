croq_library(verdict PUBLIC croq_frontend croq_interp PRIVATE croq_verifier)
