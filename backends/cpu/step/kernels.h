#pragma once

#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>
#include <cornu/framework/internal/step/instruction.h>

namespace cornu::internal::cpu::traced {

/// One instruction on a few rows. A kernel may read a vector beyond the end of any row, and write
/// back what it finds beyond the end of the result.
template <class T>
struct Block {
  const step::Instruction& work;
  std::int64_t rows;
  fused::Matrix<T> in[3];
  fused::Matrix<T> out;
  const int* tables;
};

template <class T>
using BlockKernel = void (*)(const Block<T>&);

/// The kernel for this CPU, for anything but `product` and `outer`.
template <class T>
BlockKernel<T> kernel_for(const step::Instruction& work);
template <>
BlockKernel<float> kernel_for(const step::Instruction& work);
template <>
BlockKernel<double> kernel_for(const step::Instruction& work);

}  // namespace cornu::internal::cpu::traced
