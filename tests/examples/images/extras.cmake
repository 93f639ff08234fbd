include(support/programs.cmake)
cornu_test_runs(${suite} fashion_mnist)
