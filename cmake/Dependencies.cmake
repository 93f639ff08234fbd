# scripts/setup puts a newer oneDNN here when the system's is older than 3.
if(NOT DEFINED DNNL_ROOT AND EXISTS ${PROJECT_SOURCE_DIR}/.deps/onednn/include/dnnl.hpp)
  set(DNNL_ROOT ${PROJECT_SOURCE_DIR}/.deps/onednn)
endif()

if(CORNU_ONEDNN)
  find_package(DNNL 2.6 MODULE REQUIRED)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
find_package(hwy 1.0 CONFIG REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(LibZip MODULE REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# conda-forge's oneDNN needs the newer C++ runtime that lies beside it.
set(CORNU_NEWER_RUNTIME "")
if(CORNU_ONEDNN)
  cmake_path(GET DNNL_LIBRARY PARENT_PATH CORNU_ONEDNN_FOLDER)
  if(EXISTS ${CORNU_ONEDNN_FOLDER}/libstdc++.so.6 AND
     NOT CORNU_ONEDNN_FOLDER IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(CORNU_NEWER_RUNTIME ${CORNU_ONEDNN_FOLDER})
  endif()
endif()
