croq_library(api PUBLIC croq_codegen croq_debugger croq_tune PRIVATE croq_host croq_verdict)
