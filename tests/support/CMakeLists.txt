croq_test(support croq_support nlohmann_json::nlohmann_json)
