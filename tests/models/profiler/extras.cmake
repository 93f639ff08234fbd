target_link_libraries(${suite} PRIVATE nlohmann_json::nlohmann_json)
