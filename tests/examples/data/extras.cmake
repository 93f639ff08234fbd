include(support/programs.cmake)
cornu_test_runs(${suite} intents traffic)
