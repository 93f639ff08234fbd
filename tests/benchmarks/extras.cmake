include(support/programs.cmake)
cornu_test_runs(${suite} cornu-bench cornu-sweep)
