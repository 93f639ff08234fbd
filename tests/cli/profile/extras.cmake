include(support/programs.cmake)
cornu_test_runs(${suite} cornu-cli)
target_link_libraries(${suite} PRIVATE nlohmann_json::nlohmann_json)
