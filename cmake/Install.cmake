# Install rules. Every path from one installed file to another is relative, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(LinkFlags)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cornu)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cornu)
set(generated ${PROJECT_BINARY_DIR}/package)
add_custom_target(cornu_installable)

# Installs a target that looks for its libraries in `folders`, and where outside the checkout it
# found them when it was linked.
function(cornu_install target folders)
  install(TARGETS ${target} ${ARGN})
  add_dependencies(cornu_installable ${target})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folders})
  if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

# In these lists, ${libdir} is left for whoever reads them to fill in.
set(libdir [[${libdir}]])
set(library_search "")
set(program_search ${CORNU_NEWER_RUNTIME})

# The oneDNN that scripts/setup fetched comes along, as an install must outlive the checkout.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${CORNU_ONEDNN_FOLDER}" carries_onednn)
if(carries_onednn)
  set(patterns libdnnl.so* libstdc++.so.* libgcc_s.so.* libgomp.so.*)
  list(TRANSFORM patterns PREPEND ${CORNU_ONEDNN_FOLDER}/)
  file(GLOB carried ${patterns})
  install(FILES ${carried} DESTINATION ${CMAKE_INSTALL_LIBDIR}/cornu)
  set(library_search $ORIGIN/cornu)
  set(program_search ${libdir}/cornu)
endif()
if(CORNU_PLUGINS AND NOT CORNU_SHARED)
  list(APPEND program_search ${libdir})
endif()

cornu_install(cornu "${library_search}" EXPORT cornu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(plugin ${CORNU_PLUGINS})
  cornu_install(cornu_${plugin} "" LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${plugin})
endforeach()

if(TARGET cornu-cli)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  string(REPLACE ${libdir} $ORIGIN/${path} folders "${program_search};${libdir}")
  cornu_install(cornu-cli "${folders}")
  set_target_properties(cornu-cli PROPERTIES CORNU_SETS_OWN_RPATH ON BUILD_RPATH
                        "$<GENEX_EVAL:$<TARGET_PROPERTY:cornu,CORNU_SEARCHED_FOLDERS>>")
endif()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} framework/*.h layers/*.h models/*.h)
list(FILTER headers EXCLUDE REGEX "/internal/")
foreach(header ${headers})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cornu/${folder})
endforeach()
install(FILES cornu/cornu.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cornu)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# What a program's link needs beside the library, for both find_package and pkg-config.
list(TRANSFORM program_search PREPEND -Wl,-rpath, OUTPUT_VARIABLE link_options)
set(link_libraries "")
if(NOT CORNU_SHARED)
  cornu_add_link_flags(cornu)
  if(carries_onednn)
    string(REPLACE ${CORNU_ONEDNN_FOLDER} ${libdir}/cornu link_options "${link_options}")
  endif()
  list(REMOVE_DUPLICATES link_options)
endif()

install(EXPORT cornu NAMESPACE cornu:: FILE cornuTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/cornuConfig.cmake.in ${generated}/cornuConfig.cmake @ONLY)
write_basic_package_version_file(${generated}/cornuConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/cornuConfig.cmake ${generated}/cornuConfigVersion.cmake DESTINATION ${package_folder})

if(CORNU_NEWER_RUNTIME)
  list(APPEND link_options -Wl,--allow-shlib-undefined)
endif()
string(JOIN " " link_flags ${link_options} ${link_libraries})
file(RELATIVE_PATH path_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cornu.pc.in ${generated}/cornu.pc @ONLY)
install(FILES ${generated}/cornu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL AND CORNU_SHARED)
  include(Package)
endif()
