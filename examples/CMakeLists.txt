# Each source file is a program of the same name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE cornu::cornu)
endforeach()
target_link_libraries(fashion_mnist PRIVATE ZLIB::ZLIB)
