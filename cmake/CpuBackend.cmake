# The room `backends`: the CPU's, and the loader of plug-ins.

set(plugins cuda mpi)
add_library(cornu_openmp INTERFACE)
set(libraries hwy::hwy cornu_openmp ${CMAKE_DL_LIBS})
if(CORNU_ONEDNN)
  # Linked by flag and not by path, so that cornu and oneDNN share whichever runtime the loader finds.
  target_compile_options(cornu_openmp INTERFACE ${OpenMP_CXX_FLAGS})
  target_link_libraries(cornu_openmp INTERFACE ${OpenMP_CXX_FLAGS})
  cornu_add_room(backends EXCEPT ${plugins} cpu/own_kernels_only USES framework LIBRARIES DNNL::dnnl ${libraries})
else()
  target_compile_definitions(cornu_openmp INTERFACE CORNU_NO_ONEDNN CORNU_NO_OPENMP)
  cornu_add_room(backends EXCEPT ${plugins} .*onednn.* USES framework LIBRARIES ${libraries})
endif()

# The kernels are compiled once for each instruction set, and one is chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # Kernels keep arrays of vectors, and SVE's vectors have no size.
  set(unused_targets "(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
elseif(CORNU_SANITIZERS)
  # Sanitized kernels are slow to compile. AVX2 and the portable copy are left.
  set(unused_targets "(HWY_SSSE3|HWY_SSE4|HWY_AVX3|HWY_AVX3_DL)")
else()
  # No CPU that runs oneDNN has SSSE3 without SSE4.
  set(unused_targets HWY_SSSE3)
endif()
target_compile_definitions(cornu_backends PRIVATE HWY_DISABLED_TARGETS=${unused_targets})

# Kernels read neither errno nor the exception flags. Without this, loops that compare floats or
# take roots do not vectorise. No result changes.
target_compile_options(cornu_backends PRIVATE -fno-trapping-math -fno-math-errno)

# `omp simd` is a hint, and some loops that have it cannot be vectorised on some targets.
target_compile_options(cornu_backends PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# `omp simd` needs no runtime. With GCC's usual flag for it, ccache has most objects already.
if(NOT CORNU_ONEDNN)
  target_compile_options(cornu_backends PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-fopenmp,-fopenmp-simd>)
endif()
