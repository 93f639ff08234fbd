# Finds CUDA 13's nvcc, runtime and cuBLAS, and cuDNN 9: in a toolkit, or as pip lays them out
# (nvidia/cu13 beside nvidia/cudnn, with versioned library names only). CUDAToolkit_ROOT and
# CUDNN_ROOT say where to look first. CudaLibraries_MISSING is empty, or says what is wrong.

function(cornu_find_cuda_libraries missing)
  find_program(CORNU_NVCC nvcc PATH_SUFFIXES bin PATHS /usr/local/cuda /opt/cuda
               HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH)
  mark_as_advanced(CORNU_NVCC)
  if(NOT CORNU_NVCC)
    set(${missing} "nvcc was not found" PARENT_SCOPE)
    return()
  endif()
  # One run tells nvcc's version, and whether it accepts the host compiler.
  execute_process(COMMAND ${CORNU_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -x cu -E -Xcompiler -dM /dev/null
                  OUTPUT_VARIABLE macros RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${missing} "nvcc does not work with ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" PARENT_SCOPE)
    return()
  elseif(NOT macros MATCHES "__CUDACC_VER_MAJOR__ 13")
    set(${missing} "the nvcc that was found is not that of CUDA 13" PARENT_SCOPE)
    return()
  endif()

  file(REAL_PATH ${CORNU_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH toolkit)
  set(roots ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${toolkit} ${toolkit}/../cudnn
            ${toolkit}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
  foreach(header cuda_runtime_api cublas_v2 cudnn)
    find_path(CORNU_${header}_FOLDER ${header}.h HINTS ${roots} PATH_SUFFIXES include)
    mark_as_advanced(CORNU_${header}_FOLDER)
    if(NOT CORNU_${header}_FOLDER)
      set(${missing} "${header}.h was not found" PARENT_SCOPE)
      return()
    endif()
    list(APPEND folders ${CORNU_${header}_FOLDER})
  endforeach()
  foreach(file libcudart.so.13 libcublas.so.13 libcudnn.so.9)
    string(REGEX REPLACE "^lib([a-z]+).*" "\\1" name ${file})
    find_library(CORNU_${name}_LIBRARY ${file} HINTS ${roots} PATH_SUFFIXES lib64 lib)
    mark_as_advanced(CORNU_${name}_LIBRARY)
    if(NOT CORNU_${name}_LIBRARY)
      set(${missing} "${file} was not found" PARENT_SCOPE)
      return()
    endif()
    list(APPEND libraries ${CORNU_${name}_LIBRARY})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set(CudaLibraries_INCLUDE_DIRS ${folders} PARENT_SCOPE)
  set(CudaLibraries_LIBRARIES ${libraries} PARENT_SCOPE)
  set(${missing} "" PARENT_SCOPE)
endfunction()

cornu_find_cuda_libraries(CudaLibraries_MISSING)
