#pragma once

#include <cstdint>

#include <cornu/backends/cpu/convolution/patches.h>

namespace cornu::internal::cpu::sliding {

/// Six cells by two vectors of sums, with their operands, fill the sixteen registers of AVX2.
constexpr std::int64_t kTileCells = 6;

/// How many channels of the target a strip of packed weights serves on this CPU: two vectors,
/// or just one channel where `width` is too small to fill a vector and `depth` can.
std::int64_t strip_width(std::int64_t width, std::int64_t depth, std::int64_t taps);

/// Each of `width` channels of the target is a weighted sum of `depth` channels of each tap. The
/// pointers are to the first of those channels.
struct Mixing {
  const float* source;
  /// Strips of (place, depth, strip_width), with zeros beyond `width`.
  const float* weights;
  const float* bias;  ///< May be null.
  float* target;
  std::int64_t depth = 1, width;
  std::int64_t strip_width = 0, strip_size = 0;
  /// Whether `depth` is all the source's channels, so that adjacent taps are read as one.
  bool joins_taps = false;
  bool rectifies;  ///< Whether relu follows.
};
void mix(const Mixing& mixing, const Patch& patch);

/// What the cells of a forward patch add to the gradients of `width` filters that read `depth`
/// channels. The pointers are to the first of those.
struct Correlation {
  const float* x;
  const float* dy;
  const float* gate;  ///< Unless it is null, `dy` counts only where this is positive.
  float* dkernel;     ///< (place, depth, filters)
  float* dbias;       ///< May be null.
  std::int64_t depth, width, filters;
};
void correlate(const Correlation& correlation, const Patch& patch);

// The same two where each channel has a filter to itself. Weights are (place, width), as they come.

void mix_depthwise(const Mixing& mixing, const Patch& patch);
void correlate_depthwise(const Correlation& correlation, const Patch& patch);

/// The forward patches of a pool and of its gradient.
struct Pooling {
  PoolKind kind;
  float* input;
  float* output;
  std::int64_t channels;
  /// For each value of a maximum, which of its patch's taps won. At most one is not null.
  std::uint8_t* narrow_winners = nullptr;
  std::int32_t* wide_winners = nullptr;
};
/// Writes the output, and the winners if there is a place for them.
void pool_patch(const Pooling& pooling, const Patch& patch);
/// Adds the output to the cells of the input that made it.
void unpool_patch(const Pooling& pooling, const Patch& patch);

}  // namespace cornu::internal::cpu::sliding
