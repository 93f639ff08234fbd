#pragma once

#include <cstdint>

namespace cornu::internal::cpu {

/// With d = x - centre, the sums of w and of w * d. The weight w is `dy`, or d if that is null.
struct CentredSums {
  double plain = 0;
  double weighted = 0;
};

/// out = (x - centre) * slope + offset, plus dy * gain unless `dy` is null.
template <class V>
struct CentredLine {
  V centre, slope, offset, gain;
};

/// What one row of a layer normalisation is scaled by.
template <class T>
struct RowScaling {
  T mean, inverse_deviation;
  const T* gamma;
};

/// Each works on `n` contiguous values. A run has one channel; in columns, each value has its own.
template <class T>
struct NormalizationKernels {
  CentredSums (*sum_run)(const T* x, const T* dy, std::int64_t n, T centre);
  /// Adds to `plain` and `weighted`.
  void (*sum_columns)(const T* x, const T* dy, std::int64_t n, const T* centre, T* plain,
                      T* weighted);
  void (*map_run)(const T* x, const T* dy, std::int64_t n, CentredLine<T> line, T* out);
  void (*map_columns)(const T* x, const T* dy, std::int64_t n, CentredLine<const T*> lines, T* out);

  /// out = gamma / sqrt(variance + epsilon), rounded once.
  void (*slopes)(const T* variance, const T* gamma, std::int64_t n, double epsilon, T* out);

  void (*scale_row)(const T* x, std::int64_t n, RowScaling<T> row, const T* beta, T* out);
  /// Writes `dx`, and adds to `dgamma` and `dbeta`. `centres` is false if the mean was a constant.
  void (*row_gradient)(const T* x, const T* dy, std::int64_t n, RowScaling<T> row, bool centres,
                       T* dx, T* dgamma, T* dbeta);
};

// The kernels for this CPU.

void choose_kernels(NormalizationKernels<float>& kernels);
void choose_kernels(NormalizationKernels<double>& kernels);

}  // namespace cornu::internal::cpu
