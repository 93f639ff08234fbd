include(support/programs.cmake)
cornu_test_runs(${suite} cornu-bench cornu-sweep)

find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME benchmarks_compare_test
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/compare_test.py
                   $<TARGET_FILE:cornu-bench>)
endif()
