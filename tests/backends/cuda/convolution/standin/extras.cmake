set(suite_devices standin)
target_link_libraries(${suite} PRIVATE cornu_standin)
