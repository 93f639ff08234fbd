# Only the rooms are instrumented. The tests and programs keep their flags, so ccache has their
# objects already, and they are just linked to the sanitizers.

if(NOT CORNU_SANITIZERS)
  return()
endif()

add_link_options(-fsanitize=${CORNU_SANITIZERS})
# Without these, ccache keeps no object that has a precompiled header, and shares none that has
# line numbers between checkouts.
list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_NOHASHDIR=1)

foreach(room framework backends layers models)
  set_property(TARGET cornu_${room} PROPERTY CXX_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  # GCC's warnings misfire on instrumented code, and the plain build has checked them.
  target_compile_options(cornu_${room} PRIVATE -fsanitize=${CORNU_SANITIZERS} -fno-sanitize-recover=all
                                               -fno-omit-frame-pointer -g1 -w)
endforeach()

# Nearly all the time of a test is spent in the kernels, and of the build outside them.
target_compile_options(cornu_backends PRIVATE -O1)
foreach(room framework layers models)
  target_compile_options(cornu_${room} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  target_precompile_headers(cornu_${room} PRIVATE <algorithm> <cmath> <functional> <map> <memory> <mutex>
                            <numeric> <optional> <span> <string> <vector> <fmt/core.h>)
endforeach()
