cmake_minimum_required(VERSION 3.21)
project(cornu VERSION 0.1.0 DESCRIPTION "Keras for C++" LANGUAGES C CXX)

option(CORNU_BUILD_PROGRAMS "Build the command, the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Dependencies)
include(Rooms)

cornu_add_room(framework LIBRARIES spdlog::spdlog)
cornu_add_room(backends EXCEPT cuda USES framework LIBRARIES DNNL::dnnl hwy::hwy cornu_openmp ${CMAKE_DL_LIBS})
cornu_add_room(layers USES framework)
cornu_add_room(models USES framework layers
               LIBRARIES HDF5::HDF5 LibZip::zip nlohmann_json::nlohmann_json)
include(Kernels)
cornu_join_rooms(framework backends layers models)
include(Cuda)

# Some tests run the programs.
if(CORNU_BUILD_PROGRAMS OR CORNU_BUILD_TESTS)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
if(CORNU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(CORNU_HAVE_CUDA)
    add_subdirectory(gpu-kit/probe)
  endif()
endif()
