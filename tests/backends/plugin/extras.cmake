# A library that loads, in a folder where the system does not look, and that is no plug-in.
set(folder_name ${CMAKE_CURRENT_BINARY_DIR}/hidden)
file(CONFIGURE OUTPUT ${folder_name}/empty.c CONTENT "int nothing;\n")
add_library(empty_library MODULE ${folder_name}/empty.c)
set_target_properties(empty_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder_name})
add_dependencies(${suite} empty_library)
target_compile_definitions(${suite} PRIVATE EMPTY_LIBRARY="$<TARGET_FILE:empty_library>"
                           EMPTY_LIBRARY_NAME="$<TARGET_FILE_NAME:empty_library>"
                           EMPTY_LIBRARY_FOLDER="${folder_name}")
