# The library: every room, and the umbrella that joins them. `cornu` exports the public API alone.
# Tests use its internals too, and link `cornu_whole`: the same objects with nothing hidden.

function(cornu_add_library target type)
  add_library(${target} ${type} ${PROJECT_SOURCE_DIR}/cornu/cornu.cpp)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CORNU_INCLUDE_ROOT}/umbrella>)
  foreach(room ${ARGN})
    if(room STREQUAL backends)
      target_include_directories(${target} PRIVATE ${CORNU_INCLUDE_ROOT}/${room})
    else()
      target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CORNU_INCLUDE_ROOT}/${room}>)
    endif()
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cornu_${room}>)
  endforeach()
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:fmt::fmt>)
endfunction()

function(cornu_export_public_symbols)
  set(objects $<TARGET_OBJECTS:cornu>)
  foreach(room ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:cornu_${room}>)
  endforeach()
  set(folder ${PROJECT_BINARY_DIR}/exports)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteExports.cmake)
  file(GENERATE OUTPUT ${folder}/objects$<CONFIG> CONTENT "${objects}")
  add_custom_command(TARGET cornu PRE_LINK VERBATIM COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
                     -DOBJECTS=${folder}/objects$<CONFIG> -DOUTPUT=${folder}/cornu.map -P ${script})
  # Not among the LINK_OPTIONS, which cornu_whole copies.
  set_target_properties(cornu PROPERTIES LINK_FLAGS "\"-Wl,--version-script=${folder}/cornu.map\""
                                         LINK_DEPENDS ${script})
endfunction()

# Has the programs that link cornu in this build look for libraries in `folder`.
function(cornu_programs_search folder)
  set(wanted $<NOT:$<BOOL:$<TARGET_PROPERTY:CORNU_SETS_OWN_RPATH>>>)
  target_link_options(cornu INTERFACE "$<BUILD_INTERFACE:$<${wanted}:LINKER:-rpath,${folder}>>")
  set_property(TARGET cornu APPEND PROPERTY CORNU_SEARCHED_FOLDERS ${folder})
endfunction()

function(cornu_join_rooms)
  cornu_link_headers(cornu/cornu.h ${CORNU_INCLUDE_ROOT}/umbrella/cornu/cornu.h)
  if(CORNU_SHARED)
    cornu_add_library(cornu SHARED ${ARGN})
    set_target_properties(cornu PROPERTIES VERSION ${PROJECT_VERSION}
                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    target_link_options(cornu PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
    cornu_export_public_symbols(${ARGN})
  else()
    cornu_add_library(cornu STATIC ${ARGN})
  endif()
  add_library(cornu::cornu ALIAS cornu)

  # A process loads one C++ runtime, as its program says. So programs must look first for the one
  # that oneDNN needs, and the linker must not mind the older.
  if(CORNU_NEWER_RUNTIME)
    cornu_programs_search(${CORNU_NEWER_RUNTIME})
    target_link_options(cornu INTERFACE LINKER:--allow-shlib-undefined)
  endif()

  if(CORNU_BUILD_TESTS AND CORNU_SHARED)
    cornu_add_library(cornu_whole SHARED ${ARGN})
    set_target_properties(cornu_whole PROPERTIES DEFINE_SYMBOL cornu_EXPORTS)
    foreach(property COMPILE_DEFINITIONS LINK_OPTIONS INTERFACE_LINK_OPTIONS)
      set_property(TARGET cornu_whole PROPERTY ${property} $<TARGET_PROPERTY:cornu,${property}>)
    endforeach()
  elseif(CORNU_BUILD_TESTS)
    add_library(cornu_whole ALIAS cornu)
  endif()
endfunction()

# Sets CORNU_PLUGINS to those of the named plug-ins that are built. A shared cornu finds them beside
# itself, and a static one where its program looks for libraries.
function(cornu_offer_plugins)
  set(built "")
  foreach(plugin ${ARGN})
    if(TARGET cornu_${plugin})
      list(APPEND built ${plugin})
      if(NOT CORNU_SHARED)
        cornu_programs_search($<TARGET_FILE_DIR:cornu_${plugin}>)
      endif()
    endif()
  endforeach()
  set(CORNU_PLUGINS ${built} PARENT_SCOPE)
endfunction()
