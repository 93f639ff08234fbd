include(support/programs.cmake)
cornu_test_runs(${suite} addition audio_effect char_language pos_tagger)
