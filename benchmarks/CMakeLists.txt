add_executable(cornu-bench main.cpp workloads.cpp)
target_link_libraries(cornu-bench PRIVATE cornu::cornu)
