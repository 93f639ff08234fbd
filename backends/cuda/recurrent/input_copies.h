#pragma once

#include <cstdint>

#include <cornu/backends/cuda/context.h>
#include <cornu/backends/cuda/recurrent/sizes.h>

namespace cornu::internal::cuda {

/// The input as the gates read it: (B, T, count * I), with one copy for each set of dropout
/// factors, or a single one if there are none. Masked steps are zero.
struct InputCopies {
  static InputCopies of(const RecurrentCall& call);

  /// The copy that a gate reads.
  CORNU_PORTABLE int read_by(int direction, int gate) const {
    return first[direction] + (per_gate[direction] ? gate : 0);
  }

  int count = 1;
  bool has_dropout = false;
  int first[2] = {};
  bool per_gate[2] = {};
  const void* factors[8] = {};  ///< (B, I) for each copy. Null means ones.
};

// With `mirror_within`, the lengths of the rows in device memory, the copies run backwards within
// those lengths.

Buffer spread_input(Context& context, const RecurrentCall& call,
                    const std::int32_t* mirror_within = nullptr);
/// The gradient of `spread_input`. It does not read the masked steps of `gradient`.
void collect_input_gradient(Context& context, const RecurrentCall& call, const void* gradient,
                            const View& out, const std::int32_t* mirror_within = nullptr);

}  // namespace cornu::internal::cuda
