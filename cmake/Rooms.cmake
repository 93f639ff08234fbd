# Each room is a target with an include folder of its own, which holds one link: cornu/<room>.
# A room is given the folders of the rooms it may use, so any other include fails the build.

set(CORNU_INCLUDE_ROOT ${PROJECT_BINARY_DIR}/include)

function(cornu_link_headers source link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${link} SYMBOLIC)
endfunction()

function(cornu_add_room room)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "USES;LIBRARIES")
  cornu_link_headers(${room} ${CORNU_INCLUDE_ROOT}/${room}/cornu/${room})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${room}/*.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/${room}/${arg_EXCEPT}/")
  endif()
  add_library(cornu_${room} OBJECT ${sources})
  foreach(visible ${room} ${arg_USES})
    target_include_directories(cornu_${room} PRIVATE ${CORNU_INCLUDE_ROOT}/${visible})
  endforeach()
  target_link_libraries(cornu_${room} PRIVATE fmt::fmt ${arg_LIBRARIES})
endfunction()

# The library: every room, and the umbrella that joins them.
function(cornu_join_rooms)
  cornu_link_headers(cornu/cornu.h ${CORNU_INCLUDE_ROOT}/umbrella/cornu/cornu.h)
  add_library(cornu SHARED ${PROJECT_SOURCE_DIR}/cornu/cornu.cpp)
  add_library(cornu::cornu ALIAS cornu)
  target_compile_features(cornu PUBLIC cxx_std_20)
  target_include_directories(cornu PUBLIC $<BUILD_INTERFACE:${CORNU_INCLUDE_ROOT}/umbrella>)
  foreach(room ${ARGN})
    if(room STREQUAL backends)
      target_include_directories(cornu PRIVATE ${CORNU_INCLUDE_ROOT}/${room})
    else()
      target_include_directories(cornu PUBLIC $<BUILD_INTERFACE:${CORNU_INCLUDE_ROOT}/${room}>)
    endif()
    target_link_libraries(cornu PRIVATE cornu_${room})
  endforeach()
  target_link_libraries(cornu PRIVATE fmt::fmt)
  target_link_options(cornu PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
  # conda-forge's oneDNN needs the newer C++ runtime that lies beside it. A process loads one, as
  # its program says, so programs must look there first, and the linker must not mind the older.
  cmake_path(GET DNNL_LIBRARY PARENT_PATH onednn_folder)
  if(EXISTS ${onednn_folder}/libstdc++.so.6 AND NOT onednn_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    target_link_options(cornu INTERFACE "LINKER:-rpath,${onednn_folder}" LINKER:--allow-shlib-undefined)
  endif()
endfunction()
