# Finds oneDNN, as DNNL::dnnl. Debian's own package file asks for OpenCL, which cornu does not use.

# Not cached, so that a oneDNN that appears under DNNL_ROOT later is picked up.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl_version.h NO_CACHE)
find_library(DNNL_LIBRARY dnnl NO_CACHE)

if(DNNL_INCLUDE_DIR)
  file(READ ${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h dnnl_header)
  set(DNNL_VERSION "")
  foreach(part MAJOR MINOR PATCH)
    string(REGEX MATCH "#define DNNL_VERSION_${part} +([0-9]+)" unused "${dnnl_header}")
    list(APPEND DNNL_VERSION ${CMAKE_MATCH_1})
  endforeach()
  list(JOIN DNNL_VERSION . DNNL_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(DNNL REQUIRED_VARS DNNL_LIBRARY DNNL_INCLUDE_DIR
                                  VERSION_VAR DNNL_VERSION)

if(DNNL_FOUND AND NOT TARGET DNNL::dnnl)
  add_library(DNNL::dnnl UNKNOWN IMPORTED)
  set_target_properties(DNNL::dnnl PROPERTIES IMPORTED_LOCATION ${DNNL_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${DNNL_INCLUDE_DIR})
endif()
