add_executable(cornu-sweep main.cpp point.cpp)
target_link_libraries(cornu-sweep PRIVATE cornu::cornu)
