target_link_libraries(${suite} PRIVATE cornu_openmp)
