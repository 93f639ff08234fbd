# A user's project, which scripts/check-install builds outside the checkout.
cmake_minimum_required(VERSION 3.21)
project(user CXX)

if(DEFINED FETCH_FROM)
  include(fetch.cmake)
else()
  find_package(cornu 0.1 REQUIRED)
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE cornu::cornu)

# cornu inside a user's own shared object, as in an audio plug-in.
add_library(inside MODULE train.cpp)
target_link_libraries(inside PRIVATE cornu::cornu)
target_link_options(inside PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
