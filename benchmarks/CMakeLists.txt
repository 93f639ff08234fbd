add_executable(cornu-bench limits.cpp main.cpp parts.cpp serve.cpp studies.cpp target_workloads.cpp
                           workloads.cpp)
# Highway includes limits.cpp again by name, for each instruction set.
target_include_directories(cornu-bench PRIVATE .)
find_package(Threads REQUIRED)
target_link_libraries(cornu-bench PRIVATE cornu::cornu hwy::hwy Threads::Threads)
add_subdirectory(sweep)
