# For a suite that runs the CPU's recurrent problems on the device.
set(suite_devices standin)
if(NOT TARGET cornu_test_device_call)
  add_library(cornu_test_device_call STATIC backends/cpu/recurrent/problem.cpp
                                            backends/cuda/recurrent/support/device_call.cpp)
  target_link_libraries(cornu_test_device_call PUBLIC cornu_test_support)
endif()
target_link_libraries(${suite} PRIVATE cornu_test_device_call)
