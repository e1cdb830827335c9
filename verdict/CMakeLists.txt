croq_library(verdict
  PUBLIC croq_frontend croq_interp
  PRIVATE croq_numerics croq_verifier
  HEADERS options.h severity.h unwritten.h values.h verify.h value/one_run.h)
croq_build_quickly(verdict)
