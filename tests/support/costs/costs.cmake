# Gives ${suite} the counters of costs.h, which replace the program's allocator and its locks.
if(NOT TARGET cornu_test_costs)
  add_library(cornu_test_costs OBJECT ${CMAKE_CURRENT_LIST_DIR}/costs.cpp)
  target_link_libraries(cornu_test_costs PUBLIC cornu_test_support ${CMAKE_DL_LIBS})
endif()
target_link_libraries(${suite} PRIVATE cornu_test_costs)
