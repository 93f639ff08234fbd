# Each folder holds the program that a released version wrote against its public API.
file(GLOB mains CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */main.cpp)
foreach(main ${mains})
  cmake_path(GET main PARENT_PATH version)
  file(GLOB sources CONFIGURE_DEPENDS ${version}/*.cpp)
  cornu_test_program(api_${version} ${sources})
endforeach()
