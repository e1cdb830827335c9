croq_library(support PUBLIC fmt::fmt Threads::Threads PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(croq_support PUBLIC CROQ_VERSION="${PROJECT_VERSION}")
