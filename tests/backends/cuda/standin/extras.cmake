include(backends/cuda/support/mirror.cmake)
target_link_libraries(${suite} PRIVATE cornu_standin ${CMAKE_DL_LIBS})
