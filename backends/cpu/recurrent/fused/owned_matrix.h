#pragma once

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/pool.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>

namespace cornu::internal::cpu::fused {

/// An uninitialised matrix from the pool, whose rows hold whole vectors.
template <class T>
class OwnedMatrix : public Matrix<T> {
 public:
  OwnedMatrix() = default;
  OwnedMatrix(std::int64_t rows, std::int64_t columns)
      : memory_(rows * pitch_for(columns) * sizeof(T)) {
    this->data = memory_.as<T>();
    this->pitch = pitch_for(columns);
  }

  void clear() { std::fill_n(this->data, memory_.size() / sizeof(T), T{0}); }

 private:
  /// An odd number of cache lines, so that the elements of a column fall into different sets.
  static std::int64_t pitch_for(std::int64_t columns) {
    constexpr std::int64_t kLine = 64 / sizeof(T);
    return ((columns + kLine - 1) / kLine | 1) * kLine;
  }

  Buffer memory_;
};

}  // namespace cornu::internal::cpu::fused
