include(support/programs.cmake)
cornu_test_runs(${suite} addition char_language pos_tagger)
