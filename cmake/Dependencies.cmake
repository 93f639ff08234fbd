# scripts/setup puts a newer oneDNN here when the system's is older than 3.
if(NOT DEFINED DNNL_ROOT AND EXISTS ${PROJECT_SOURCE_DIR}/.deps/onednn/include/dnnl.hpp)
  set(DNNL_ROOT ${PROJECT_SOURCE_DIR}/.deps/onednn)
endif()

find_package(DNNL 2.6 MODULE REQUIRED)
find_package(hwy 1.0 CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# Linked by flag and not by path, so that cornu and oneDNN share whichever runtime the loader finds.
add_library(cornu_openmp INTERFACE)
target_compile_options(cornu_openmp INTERFACE ${OpenMP_CXX_FLAGS})
target_link_libraries(cornu_openmp INTERFACE ${OpenMP_CXX_FLAGS})
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(LibZip MODULE REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
