# Compiles every C++ block of the manual. What a block is depends on its text alone:
#   - One with `int main(` is a program, which is also run.
#   - Any other with an #include is a source file of the library, and sees its internal headers.
#   - The rest are fragments, which see <cornu/cornu.h> and given.h. A fragment's statements go in a
#     function. If it starts with a class or a function, that stays outside, with all up to the last
#     closing brace that has a line to itself.

set(other_languages cmake python sh text)

# Leaves a file that has not changed alone, so that it is not compiled again.
function(write_source name content)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(WRITE ${file}.new "${content}")
  file(COPY_FILE ${file}.new ${file} ONLY_IF_DIFFERENT)
  file(REMOVE ${file}.new)
  set(source ${file} PARENT_SCOPE)
endfunction()

# Moves the first `length` characters of `text` into `taken`, and counts their lines in `line`.
macro(take length)
  string(SUBSTRING "${text}" 0 ${length} taken)
  string(SUBSTRING "${text}" ${length} -1 text)
  string(REGEX REPLACE "[^\n]+" "" breaks "${taken}")
  string(LENGTH "${breaks}" breaks)
  math(EXPR line "${line} + ${breaks}")
endmacro()

function(add_block page line text)
  cmake_path(GET page STEM stem)
  string(MAKE_C_IDENTIFIER ${stem}_${line} name)
  set(located "#line ${line} \"${page}\"\n")
  if(text MATCHES "int main\\(")
    # Named by their order, so that a test keeps its name when the page is edited.
    list(APPEND programs_${stem} ${line})
    list(LENGTH programs_${stem} count)
    set(programs_${stem} ${programs_${stem}} PARENT_SCOPE)
    write_source(program_${stem}_${count} "${located}${text}")
    cornu_test_program(docs_${stem}_${count} ${source})
  elseif(text MATCHES "#include")
    write_source(${name} "${located}${text}")
    target_sources(cornu_docs_insides PRIVATE ${source})
  else()
    string(APPEND fragments "namespace manual::${name} {\n")
    if(text MATCHES "^(struct |class |[A-Za-z_:]+ [a-z_]+\\([^\n]*\\) {\n)" AND text MATCHES "^.*\n};?\n")
      string(LENGTH "${CMAKE_MATCH_0}" length)
      take(${length})
      string(APPEND fragments "${located}${taken}")
    endif()
    string(APPEND fragments "void statements() {\n#line ${line} \"${page}\"\n${text}}\n}\n")
    set(fragments "${fragments}" PARENT_SCOPE)
  endif()
endfunction()

add_library(cornu_docs_insides OBJECT)
target_link_libraries(cornu_docs_insides PRIVATE cornu_test_support)

set(fragments "#include <given.h>\n")
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page ${pages})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(READ ${PROJECT_SOURCE_DIR}/${page} text)
  set(line 1)
  while(text MATCHES "(```|~~~)([^\n]*)\n")
    set(fence "${CMAKE_MATCH_0}")
    set(language "${CMAKE_MATCH_2}")
    string(FIND "${text}" "${fence}" start)
    string(LENGTH "${fence}" length)
    math(EXPR length "${start} + ${length}")
    take(${length})
    string(FIND "${text}" "```" end)
    if(end EQUAL -1 OR fence MATCHES "^~" OR NOT (language STREQUAL cpp OR language IN_LIST other_languages))
      message(FATAL_ERROR "${page}:${line}: a block of code stands between lines of three backticks, "
                          "and its language is cpp, which is compiled, or one of: ${other_languages}")
    endif()
    if(language STREQUAL cpp)
      string(SUBSTRING "${text}" 0 ${end} code)
      add_block(${page} ${line} "${code}")
    endif()
    math(EXPR length "${end} + 3")
    take(${length})
  endwhile()
endforeach()

write_source(fragments "${fragments}")
add_library(cornu_docs_fragments OBJECT ${source})
target_include_directories(cornu_docs_fragments PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cornu_docs_fragments PRIVATE cornu::cornu)
# An example names a result, or a parameter, to show what it is.
target_compile_options(cornu_docs_fragments PRIVATE -Wno-unused-variable -Wno-unused-but-set-variable
                                                    -Wno-unused-parameter)
