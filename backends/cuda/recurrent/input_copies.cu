#include <cornu/backends/cuda/recurrent/input_copies.h>

#include <cornu_launch.h>

namespace cornu::internal::cuda {
namespace {

/// Moves one element of the input to its copies, or their gradients back to it.
template <class T, bool kCollects>
struct MoveInput {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [row, step, feature] = Place(index, sizes.steps, sizes.features);
    const bool live = mask == nullptr || mask[row * sizes.steps + step];
    const std::int64_t place = live && lengths != nullptr ? lengths[row] - 1 - step : step;
    const std::int64_t first =
        (row * sizes.steps + place) * copies.count * sizes.features + feature;
    T sum = 0;
    for (int copy = 0; copy < copies.count; ++copy) {
      const T factor =
          value_or(static_cast<const T*>(copies.factors[copy]), row * sizes.features + feature, 1);
      if constexpr (kCollects) {
        if (live) sum += from[first + copy * sizes.features] * factor;
      } else {
        to[first + copy * sizes.features] = live ? from[index] * factor : 0;
      }
    }
    if (kCollects) to[index] = sum;
  }

  CallSizes sizes;
  InputCopies copies;
  const bool* mask;
  const std::int32_t* lengths;
  const T* from;
  T* to;
};

template <bool kCollects>
void move_input(Context& context, const RecurrentCall& call, const std::int32_t* lengths,
                const void* from, void* to) {
  with_real(call.input.dtype, [&](auto real) {
    using T = decltype(real);
    for_each(
        context.stream(), call.input.shape.count(),
        MoveInput<T, kCollects>{CallSizes::of(call), InputCopies::of(call), call.mask.as<bool>(),
                                lengths, static_cast<const T*>(from), static_cast<T*>(to)});
  });
}

}  // namespace

InputCopies InputCopies::of(const RecurrentCall& call) {
  const CallSizes sizes = CallSizes::of(call);
  InputCopies copies;
  copies.count = 0;
  for (int d = 0; d < sizes.directions; ++d) {
    const View& factors = call.directions[d].input_dropout;
    const std::int64_t sets = factors.present() ? factors.shape[0] : 0;
    copies.has_dropout |= sets > 0;
    copies.first[d] = copies.count;
    copies.per_gate[d] = sets > 1;
    for (std::int64_t set = 0; set < sets; ++set) {
      copies.factors[copies.count++] =
          sizes.advance(factors.data, set * sizes.rows * sizes.features);
    }
    if (sets == 0) ++copies.count;
  }
  return copies.has_dropout ? copies : InputCopies();
}

Buffer spread_input(Context& context, const RecurrentCall& call,
                    const std::int32_t* mirror_within) {
  Buffer copies = context.buffer(
      CallSizes::of(call).bytes(InputCopies::of(call).count * call.input.shape.count()));
  move_input<false>(context, call, mirror_within, call.input.data, copies.data());
  return copies;
}

void collect_input_gradient(Context& context, const RecurrentCall& call, const void* gradient,
                            const View& out, const std::int32_t* mirror_within) {
  move_input<true>(context, call, mirror_within, gradient, out.data);
}

}  // namespace cornu::internal::cuda
