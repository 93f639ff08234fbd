# Each room is a target with an include folder of its own, which holds one link: cornu/<room>.
# A room is given the folders of the rooms it may use, so any other include fails the build.

set(CORNU_INCLUDE_ROOT ${PROJECT_BINARY_DIR}/include)

function(cornu_link_headers source link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${link} SYMBOLIC)
endfunction()

# EXCEPT takes regular expressions for folders, and for sources without their ending.
function(cornu_add_room room)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT;USES;LIBRARIES")
  cornu_link_headers(${room} ${CORNU_INCLUDE_ROOT}/${room}/cornu/${room})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${room}/*.cpp)
  foreach(part ${arg_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${room}/${part}(/|\\.cpp$)")
  endforeach()
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(cornu_${room} OBJECT ${sources})
  foreach(visible ${room} ${arg_USES})
    target_include_directories(cornu_${room} PRIVATE ${CORNU_INCLUDE_ROOT}/${visible})
  endforeach()
  target_link_libraries(cornu_${room} PRIVATE fmt::fmt ${arg_LIBRARIES})
endfunction()
