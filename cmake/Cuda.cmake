# The CUDA plug-in. In backends/cuda, a .cu file launches kernels and a .cpp file does not.
# The tests link the same code to a host stand-in for CUDA, with the .cu files compiled as C++.

option(CORNU_CUDA "Build the CUDA plug-in, if nvcc, cuBLAS and cuDNN are found" ON)

set(CORNU_HAVE_CUDA OFF)
if(CORNU_CUDA)
  find_package(CudaLibraries MODULE QUIET)
else()
  set(CudaLibraries_MISSING "CORNU_CUDA was switched off")
endif()
if(CudaLibraries_MISSING)
  message(STATUS "cornu: no CUDA plug-in, because ${CudaLibraries_MISSING}")
  target_compile_definitions(cornu PRIVATE CORNU_NO_CUDA_REASON="${CudaLibraries_MISSING}")
  return()
endif()
set(CORNU_HAVE_CUDA ON)

add_library(cornu_cuda_headers INTERFACE)
target_include_directories(cornu_cuda_headers SYSTEM INTERFACE ${CudaLibraries_INCLUDE_DIRS})

set(cuda_folder ${PROJECT_SOURCE_DIR}/backends/cuda)
set(cuda_rooms ${CORNU_INCLUDE_ROOT}/backends ${CORNU_INCLUDE_ROOT}/framework)
file(GLOB_RECURSE cuda_host_sources CONFIGURE_DEPENDS ${cuda_folder}/*.cpp)
file(GLOB_RECURSE cuda_kernel_sources CONFIGURE_DEPENDS ${cuda_folder}/*.cu)

add_library(cornu_cuda_host OBJECT ${cuda_host_sources})
target_include_directories(cornu_cuda_host PUBLIC ${cuda_rooms})
target_link_libraries(cornu_cuda_host PUBLIC cornu_cuda_headers fmt::fmt)

# A plug-in does not link to the library. It holds a copy of the framework's stateless parts.
function(cornu_add_cuda_plugin target)
  set(stateless "/(device_name|error|shape|dtype|message|packed_cache)\\.cpp\\.o$")
  add_library(${target} MODULE ${ARGN} "$<FILTER:$<TARGET_OBJECTS:cornu_framework>,INCLUDE,${stateless}>")
  target_link_libraries(${target} PRIVATE cornu_cuda_host)
  target_link_options(${target} PRIVATE LINKER:--version-script=${cuda_folder}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${cuda_folder}/exports.map)
endfunction()

# nvcc is run by hand, since CMake before 3.25.2 cannot ask it for C++20. No kernel uses anything
# newer than compute_75, so one PTX serves both for the sm_90 code and for other GPUs to compile.
set(nvcc_command ${CMAKE_CXX_COMPILER_LAUNCHER} ${CORNU_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O2
    -DNDEBUG -gencode=arch=compute_75,code=sm_90 -gencode=arch=compute_75,code=compute_75
    --expt-relaxed-constexpr -Xcompiler=-fPIC,-Wall,-Wextra,-Wno-unknown-pragmas
    --diag-suppress=1675) # GCC's pragmas, in code that the CPU shares.
if(CORNU_WARNINGS_AS_ERRORS)
  list(APPEND nvcc_command --Werror=all-warnings)
endif()
foreach(folder ${cuda_rooms} ${cuda_folder}/device_launch ${CudaLibraries_INCLUDE_DIRS})
  list(APPEND nvcc_command -I${folder})
endforeach()
set(nvcc_objects "")
foreach(source ${cuda_kernel_sources})
  file(RELATIVE_PATH name ${cuda_folder} ${source})
  string(REPLACE / _ object ${name}.o)
  set(object ${PROJECT_BINARY_DIR}/nvcc/${object})
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
                     COMMAND ${nvcc_command} -MD -MF ${object}.d -c ${source} -o ${object}
                     COMMENT "Compiling ${name} with nvcc")
  list(APPEND nvcc_objects ${object})
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/nvcc)
cornu_add_cuda_plugin(cornu_cuda ${nvcc_objects})
target_link_libraries(cornu_cuda PRIVATE ${CudaLibraries_LIBRARIES})

if(CORNU_BUILD_TESTS)
  set_source_files_properties(${cuda_kernel_sources} PROPERTIES LANGUAGE CXX)
  cornu_add_cuda_plugin(cornu_cuda_standin ${cuda_kernel_sources})
  target_include_directories(cornu_cuda_standin PRIVATE ${CORNU_INCLUDE_ROOT}/tests
                             ${PROJECT_SOURCE_DIR}/tests/backends/cuda/host_launch)
  target_compile_options(cornu_cuda_standin PRIVATE -O1)
  target_link_libraries(cornu_cuda_standin PRIVATE cornu_standin)
  set_target_properties(cornu_cuda_standin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
