#pragma once

#include <cstdint>
#include <span>

#include <cornu/framework/internal/convolutions.h>

/// cornu's own convolution and pooling. The result is cut into boxes of cells whose windows have
/// the same taps inside the input, so padding is neither copied, nor tested for, nor multiplied.
namespace cornu::internal::cpu::sliding {

/// Forward, the source is the input and the target is the output. Backward, each cell of the input
/// is a target, and its taps are the windows that read it.
enum class Direction : std::uint8_t { forward, backward };

/// Where a cell of the target lies, and where its first tap does, in elements.
struct Cell {
  std::int64_t source, target;
};

struct Tap {
  std::int64_t source;  ///< From the cell's first tap, in elements.
  std::int64_t place;   ///< In the whole window, counted in row-major order.
};

/// Some cells of one box.
struct Patch {
  /// What a tile of the kernel's gradient reads of this many stays in the first cache.
  static constexpr std::int64_t kMostCells = 120;

  std::span<const Cell> cells;
  std::span<const Tap> taps;  ///< There may be none.
  /// The taps come in runs of this many, which are neighbours in the source and in the window.
  std::int64_t adjacent;
};

/// What one thread walks: of each box in a range of images, one of `parts` even parts.
struct Walk {
  Direction direction;
  std::int64_t first_image, end_image;
  /// How many images are finished before the next ones are begun.
  std::int64_t images_at_once;
  std::int64_t part = 0, parts = 1;
};

/// One part of the whole batch, in an order that finds the edges of an image still in the cache.
Walk cached_walk(const Windows& windows, Direction direction, std::int64_t part,
                 std::int64_t parts);

/// The most taps of one window that can be inside the input.
std::int64_t most_taps(const Windows& windows);

/// The untyped form of `for_each_patch`.
void walk_patches(const Windows& windows, const Walk& walk,
                  void (*visit)(const void*, const Patch&), const void* context);

template <class Function>
void for_each_patch(const Windows& windows, const Walk& walk, const Function& function) {
  const auto visit = [](const void* context, const Patch& patch) {
    (*static_cast<const Function*>(context))(patch);
  };
  walk_patches(windows, walk, visit, &function);
}

}  // namespace cornu::internal::cpu::sliding
