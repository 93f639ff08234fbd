#pragma once

#include <cstring>

/// Marks a function that both host and device code may call.
#ifdef __CUDACC__
#define CORNU_PORTABLE __host__ __device__ __forceinline__
#else
#define CORNU_PORTABLE inline __attribute__((always_inline))
#endif

namespace cornu::internal {

/// `std::bit_cast`, which device code lacks.
template <class To, class From>
CORNU_PORTABLE To from_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDA_ARCH__
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
#else
  return __builtin_bit_cast(To, value);
#endif
}

}  // namespace cornu::internal
