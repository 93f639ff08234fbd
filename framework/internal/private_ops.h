#pragma once

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/random.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

// Ops that layers and models use, and that keras.ops does not have.

/// `x` itself if it is contiguous, or else a copy.
Tensor contiguous(const Tensor& x);
/// Another name for the values of `x`, with no mask. Gradients pass through.
Tensor alias(const Tensor& x);
/// matmul(x, kernel) + bias in one call, for a `kernel` of rank 2. `bias` may be undefined.
Tensor affine(const Tensor& x, const Tensor& kernel, const Tensor& bias);
/// `take` along axis 0, except that a negative id is an error too.
Tensor lookup_rows(const Tensor& table, const Tensor& ids);
/// Under a tape or a CompositionScope it is made of ops, which fused kernels are tested against.
Tensor activate(ActivationKind kind, const Tensor& x);

/// The key of the next draw from `seed`.
RandomKey next_key(const Seed& seed);
/// Whether the user chose this seed or the global one, and so may rely on the very draws.
bool is_chosen(const Seed& seed);

/// While one that is `frozen` is the innermost, draws on this thread move no random stream on.
class RandomStreamScope {
 public:
  explicit RandomStreamScope(bool frozen);
  RandomStreamScope(const RandomStreamScope&) = delete;
  RandomStreamScope& operator=(const RandomStreamScope&) = delete;
  ~RandomStreamScope();

 private:
  bool previous_;
};

}  // namespace cornu::internal
