include(backends/cuda/recurrent/support/device_call.cmake)
target_link_libraries(${suite} PRIVATE cornu_standin)
