#pragma once

#include <memory>

#include <cornu/backends/cpu/recurrent/fused/layout.h>
#include <cornu/backends/cpu/recurrent/fused/owned_matrix.h>

namespace cornu::internal::cpu::fused {

/// Weights as the kernels read them. They come from the view's cache, or else are scratch.
template <class T>
struct PackedWeights {
  std::shared_ptr<const OwnedMatrix<T>> cached = {};
  OwnedMatrix<T> scratch = {};

  const Matrix<T>& operator*() const { return cached ? *cached : scratch; }
  const Matrix<T>* operator->() const { return &**this; }
  explicit operator bool() const { return (**this).data != nullptr; }
};

/// A (rows, G * H) kernel, with each of its `gates` padded to whole vectors.
template <class T>
PackedWeights<T> pack_weights(const View& weights, int gates, const Kernels<T>& kernels);

/// The transpose of that.
template <class T>
PackedWeights<T> pack_transposed_weights(const View& weights, int gates, const Kernels<T>& kernels);

/// One row: the bias of each block that a product fills, or zeros if the view is absent.
template <class T>
PackedWeights<T> pack_bias(const View& bias, const Layout& layout, const Kernels<T>& kernels);

/// Whether the recurrent products of each row's first step are known to be zero. For that the
/// weights must be finite, which is worth finding out only where a cache keeps the answer for long.
template <class T>
bool first_products_are_zero(const RecurrentCall& call, const RecurrentDirection& direction);

}  // namespace cornu::internal::cpu::fused
