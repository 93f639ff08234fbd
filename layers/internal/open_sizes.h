#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// Open sizes are found by calling a layer twice, with other sizes in their place.
struct Guess {
  /// Whether a size that is known elsewhere comes first, and from which end the axes are matched.
  enum class Borrows : std::uint8_t { nothing, from_front, from_back };

  std::array<std::int64_t, 2> open_sizes;
  Borrows borrows;
  /// What the sizes are multiplied by, on the first axis and on the others.
  std::int64_t batch_scale = 1, scale = 1;
};

/// The guesses to try, in turn, until the call takes one.
std::vector<Guess> guesses_for(const Layer& layer, const Tensors& inputs);

/// The shapes that `guess` borrows sizes from.
std::vector<Shape> lenders_for(const Guess& guess, const Layer& layer, const Tensors& inputs,
                               const CallOptions& options);

}  // namespace cornu::internal
