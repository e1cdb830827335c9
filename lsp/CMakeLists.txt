croq_library(lsp
  PUBLIC croq_api
  PRIVATE croq_frontend nlohmann_json::nlohmann_json
  HEADERS server.h)
croq_build_quickly(lsp)
