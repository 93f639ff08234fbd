# For a suite that runs calls on the CPU's test arrays and on their mirrors on the device.
set(suite_devices standin)
if(NOT TARGET cornu_test_mirror)
  add_library(cornu_test_mirror STATIC backends/cpu/arrays.cpp backends/cuda/support/mirror.cpp)
  target_link_libraries(cornu_test_mirror PUBLIC cornu_test_support PRIVATE hwy::hwy)
endif()
target_link_libraries(${suite} PRIVATE cornu_test_mirror)
