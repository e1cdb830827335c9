croq_test(driver croq_driver nlohmann_json::nlohmann_json)
