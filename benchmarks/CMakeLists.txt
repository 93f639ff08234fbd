add_executable(cornu-bench main.cpp parts.cpp target_workloads.cpp workloads.cpp)
target_link_libraries(cornu-bench PRIVATE cornu::cornu)
