#include <cornu/backends/cpu/convolution/patches.h>

#include <algorithm>
#include <numeric>

#include <cornu/backends/cpu/convolution/kernels.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/pool.h>

namespace cornu::internal::cpu::sliding {
namespace {

/// The batch, and three spatial axes, of which the first ones may have a single cell.
constexpr int kAxes = 4;
constexpr std::int64_t kTapsOnStack = 128;
/// No kernel is this large. A pool's window may be, but nothing reads its places.
constexpr std::int64_t kMostPlaces = std::int64_t{1} << 38;

/// Windows along one axis: tap k of window i reads i * stride + k * dilation - before.
struct Line {
  std::int64_t sources, windows, taps, stride, dilation, before;
  /// Window i gives the target at target + i * target_step, and tap k has its place likewise.
  std::int64_t target = 0, target_step = 1, place = 0, place_step = 1;
};

/// One axis of a box, in the units of Cell and Tap.
struct Side {
  std::int64_t cells = 1;
  Cell first_cell{}, cell_step{};
  std::int64_t taps = 1;
  std::int64_t first_place = 0;
  Tap tap_step{};
};

std::int64_t divide_up(std::int64_t total, std::int64_t unit) {
  return unit == 1 ? total : (total + unit - 1) / unit;
}

/// The cells of the input at `phase`, `phase + stride` and so on are each read by the same taps of
/// a few windows, so they are a convolution of the output with those taps, in reverse.
Line backward_line(const Windows& w, int axis, std::int64_t phase) {
  const std::int64_t stride = w.strides[axis], dilation = w.dilation[axis];
  const std::int64_t common = std::gcd(stride, dilation), period = stride / common;
  Line line{.sources = w.output[axis + 1],
            .windows = divide_up(w.input[axis + 1] - phase, stride),
            .taps = 0,
            .stride = 1,
            .dilation = dilation / common,
            .before = 0,
            .target = phase,
            .target_step = stride,
            .place_step = -period};
  for (std::int64_t tap = w.size[axis] - 1; tap >= 0 && tap >= w.size[axis] - period; --tap) {
    const std::int64_t shift = tap * dilation - w.before[axis] - phase;
    if (shift % stride != 0) continue;
    line.taps = tap / period + 1;
    line.before = shift / stride;
    line.place = tap;
    break;
  }
  return line;
}

class Walker {
 public:
  Walker(const Windows& windows, const Walk& walk, void (*visit)(const void*, const Patch&),
         const void* context)
      : windows_(windows), walk_(walk), visit_(visit), context_(context) {
    const bool forward = walk.direction == Direction::forward;
    const Shape& source = forward ? windows.input : windows.output;
    const Shape& target = forward ? windows.output : windows.input;
    Cell unit{source.back(), target.back()};
    std::int64_t place = 1;
    for (int axis = windows.rank() - 1; axis >= 0; --axis) {
      units_[axis] = unit;
      place_units_[axis] = place;
      unit = {unit.source * source[axis + 1], unit.target * target[axis + 1]};
      place = std::min(place * windows.size[axis], kMostPlaces);
    }
    sides_[0].cell_step = unit;
    if (const std::int64_t count = most_taps(windows); count > kTapsOnStack) {
      many_taps_ = Buffer(count * sizeof(Tap));
    }
  }

  void run() {
    Side& batch = sides_[0];
    for (std::int64_t image = walk_.first_image; image < walk_.end_image; image += batch.cells) {
      batch.cells = std::min(walk_.images_at_once, walk_.end_image - image);
      batch.first_cell = {image * batch.cell_step.source, image * batch.cell_step.target};
      split(0);
    }
  }

 private:
  /// Visits the boxes that have the present sides on the axes before `axis`.
  void split(int axis) {
    const Windows& w = windows_;
    if (axis == w.rank()) return visit_box();
    if (walk_.direction == Direction::forward) {
      return split(axis, {w.input[axis + 1], w.output[axis + 1], w.size[axis], w.strides[axis],
                          w.dilation[axis], w.before[axis]});
    }
    for (std::int64_t phase = 0; phase < std::min(w.strides[axis], w.input[axis + 1]); ++phase) {
      split(axis, backward_line(w, axis, phase));
    }
  }

  void split(int axis, const Line& line) {
    Side& side = sides_[kAxes - windows_.rank() + axis];
    const Cell unit = units_[axis];
    side.cell_step = {line.stride * unit.source, line.target_step * unit.target};
    side.tap_step = {line.dilation * unit.source, line.place_step * place_units_[axis]};
    for (std::int64_t window = 0; window < line.windows; window += side.cells) {
      const std::int64_t start = window * line.stride - line.before, room = line.sources - start;
      const std::int64_t first =
          start >= 0 ? 0 : std::min(line.taps, divide_up(-start, line.dilation));
      const std::int64_t end = room > (line.taps - 1) * line.dilation
                                   ? line.taps
                                   : divide_up(std::max<std::int64_t>(room, 0), line.dilation);
      side.cells = line.windows - window;
      const auto stop_within = [&](std::int64_t distance) {
        if (distance <= (side.cells - 1) * line.stride) {
          side.cells = divide_up(distance, line.stride);
        }
      };
      // The side ends where one more tap enters the source, or where one leaves it.
      if (first > 0) stop_within(-start - (first - 1) * line.dilation);
      if (end > 0) stop_within(room - (end - 1) * line.dilation);
      side.taps = std::max<std::int64_t>(end - first, 0);
      side.first_cell = {side.taps > 0 ? (start + first * line.dilation) * unit.source : 0,
                         (line.target + window * line.target_step) * unit.target};
      side.first_place = (line.place + first * line.place_step) * place_units_[axis];
      split(axis + 1);
    }
  }

  std::span<const Tap> list_taps() {
    Tap* const taps = many_taps_.data() != nullptr ? many_taps_.as<Tap>() : few_taps_;
    const Side &a = sides_[1], &b = sides_[2], &c = sides_[3];
    Tap* end = taps;
    for (std::int64_t i = 0; i < a.taps; ++i) {
      for (std::int64_t j = 0; j < b.taps; ++j) {
        Tap tap{i * a.tap_step.source + j * b.tap_step.source,
                a.first_place + b.first_place + c.first_place + i * a.tap_step.place +
                    j * b.tap_step.place};
        for (std::int64_t k = 0; k < c.taps; ++k) {
          *end++ = tap;
          tap = {tap.source + c.tap_step.source, tap.place + c.tap_step.place};
        }
      }
    }
    return {taps, end};
  }

  void visit_box() {
    std::int64_t left = 1, index[kAxes] = {};
    for (const Side& side : sides_) left *= side.cells;
    if (walk_.parts > 1) {
      // Threads take turns at the boxes that have not a cell for each.
      const std::int64_t part =
          left < walk_.parts ? (walk_.part + small_boxes_++) % walk_.parts : walk_.part;
      std::int64_t begin = part_begin(left, walk_.parts, part);
      left = part_begin(left, walk_.parts, part + 1) - begin;
      if (left == 0) return;
      for (int axis = kAxes - 1; axis >= 0; begin /= sides_[axis--].cells) {
        index[axis] = begin % sides_[axis].cells;
      }
    }
    const Side& last = sides_[kAxes - 1];
    const bool touch =
        last.tap_step.source == units_[windows_.rank() - 1].source && last.tap_step.place == 1;
    Patch patch{{}, list_taps(), touch ? last.taps : 1};
    while (left > 0) {
      patch.cells = list_cells(index, std::min(left, Patch::kMostCells));
      left -= std::ssize(patch.cells);
      visit_(context_, patch);
    }
  }

  /// The next `count` cells of the box from `index`, which it moves on.
  std::span<const Cell> list_cells(std::int64_t (&index)[kAxes], std::int64_t count) {
    const Side& last = sides_[kAxes - 1];
    const Cell step = last.cell_step;
    for (std::int64_t listed = 0; listed < count;) {
      Cell cell{};
      for (int axis = 0; axis < kAxes; ++axis) {
        const Side& side = sides_[axis];
        cell.source += side.first_cell.source + index[axis] * side.cell_step.source;
        cell.target += side.first_cell.target + index[axis] * side.cell_step.target;
      }
      const std::int64_t row = std::min(count - listed, last.cells - index[kAxes - 1]);
      for (const std::int64_t end = listed + row; listed < end; ++listed) {
        cells_[listed] = cell;
        cell = {cell.source + step.source, cell.target + step.target};
      }
      index[kAxes - 1] += row;
      for (int axis = kAxes - 1; axis > 0 && index[axis] == sides_[axis].cells; --axis) {
        index[axis] = 0;
        ++index[axis - 1];
      }
    }
    return {cells_, cells_ + count};
  }

  const Windows& windows_;
  const Walk& walk_;
  void (*visit_)(const void*, const Patch&);
  const void* context_;
  /// From one cell to the next on each spatial axis, and from one place in the window.
  Cell units_[kAxes - 1];
  std::int64_t place_units_[kAxes - 1];
  Side sides_[kAxes];
  std::int64_t small_boxes_ = 0;
  Buffer many_taps_;
  Tap few_taps_[kTapsOnStack];
  Cell cells_[Patch::kMostCells];
};

}  // namespace

Walk cached_walk(const Windows& windows, Direction direction, std::int64_t part,
                 std::int64_t parts) {
  constexpr std::int64_t kCachedElements = 1 << 16;
  // With this many images, even the corners fill a tile.
  const std::int64_t batch = windows.input.front();
  std::int64_t images = kTileCells * parts;
  if (batch > images) {
    const std::int64_t elements = (windows.input.count() + windows.output.count()) / batch;
    images *= std::max<std::int64_t>(kCachedElements / (kTileCells * elements), 1);
  }
  return {direction, 0, batch, images, part, parts};
}

std::int64_t most_taps(const Windows& windows) {
  std::int64_t count = 1;
  for (int axis = 0; axis < windows.rank(); ++axis) {
    count *=
        std::min(windows.size[axis], std::max(windows.input[axis + 1], windows.output[axis + 1]));
  }
  return count;
}

void walk_patches(const Windows& windows, const Walk& walk,
                  void (*visit)(const void*, const Patch&), const void* context) {
  Walker(windows, walk, visit, context).run();
}

}  // namespace cornu::internal::cpu::sliding
