// The three products of a convolution: how their weights are packed, and their work is shared.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include <cornu/backends/cpu/convolution/kernels.h>
#include <cornu/backends/cpu/convolution/sliding.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/weight_cache.h>

namespace cornu::internal::cpu::sliding {
namespace {

/// The fewest multiply-adds, and the fewest copied elements, that are worth a thread.
constexpr std::int64_t kGrain = 1 << 19, kCopyGrain = 1 << 16;
/// So many weights stay in the second cache, while all the cells pass by.
constexpr std::int64_t kCachedWeights = 1 << 16;

bool is_depthwise(const Windows& windows) {
  return windows.groups > 1 && windows.groups == windows.input.back();
}

/// How many threads the windows are worth, if each tap of each result costs `terms`.
std::int64_t threads_for(const Windows& windows, std::int64_t terms) {
  // Writing a result costs about as much as this many terms.
  constexpr std::int64_t kStore = 16;
  const std::int64_t each = std::min(most_taps(windows) * terms + kStore, kGrain);
  return part_count(windows.output.count() * each, kGrain);
}

/// A depthwise term loads a whole vector for one multiply-add.
constexpr std::int64_t kDepthwiseTerm = 4;

/// Depthwise windows with several filters to a channel, as windows with one, over an input in which
/// each channel is repeated.
class Repeated {
 public:
  explicit Repeated(const Windows& original)
      : windows(original),
        count_(original.input.count()),
        times_(original.output.back() / original.groups),
        values_(count_ * times_ * sizeof(float)) {
    windows.groups = windows.input[-1] = original.output.back();
  }

  static bool is_needed(const Windows& windows) {
    return is_depthwise(windows) && windows.output.back() != windows.groups;
  }
  float* values() const { return values_.as<float>(); }
  const float* filled_from(const float* x) const {
    for_each([&](std::int64_t i, float* copies) { std::fill_n(copies, times_, x[i]); });
    return values();
  }
  void sum_into(float* dx) const {
    for_each([&](std::int64_t i, const float* copies) {
      dx[i] = std::accumulate(copies, copies + times_, 0.0F);
    });
  }

  Windows windows;

 private:
  template <class Function>
  void for_each(const Function& function) const {
    parallel_for(count_, kCopyGrain / times_, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) function(i, values() + i * times_);
    });
  }

  std::int64_t count_, times_;
  Buffer values_;
};

/// How the target's channels are cut into strips, which are numbered through all the groups.
struct Strips {
  Strips(const Windows& windows, Direction direction)
      : depth(windows.input.back()), width(windows.output.back()) {
    if (direction == Direction::backward) std::swap(depth, width);
    if (windows.groups > 1) {
      depth /= windows.groups;
      width /= windows.groups;
    }
    const std::int64_t places = windows.size.count();
    lanes = strip_width(width, depth, places);
    in_group = (width + lanes - 1) / lanes;
    count = in_group * windows.groups;
    size = places * depth * lanes;
  }

  /// Calls `function(strip, group, channel, channels)` for the strips of each group in [begin,
  /// end): the first of them, and the channels that they serve within the group.
  template <class Function>
  void for_each_group(std::int64_t begin, std::int64_t end, const Function& function) const {
    for (std::int64_t group = begin == 0 ? 0 : begin / in_group; begin < end; ++group) {
      const std::int64_t next = std::min(end, (group + 1) * in_group);
      const std::int64_t channel = (begin - group * in_group) * lanes;
      function(begin, group, channel, std::min((next - begin) * lanes, width - channel));
      begin = next;
    }
  }

  /// `depth` and `width` count the source's and the target's channels in one group.
  std::int64_t depth, width, lanes, in_group, count, size;
};

Buffer pack(const Windows& windows, Direction direction, const Strips& strips, const View& kernel) {
  const Widened plain(kernel);
  Buffer packed(strips.count * strips.size * sizeof(float));
  const std::int64_t filters = windows.output.back(), places = windows.size.count();
  const std::int64_t lanes = strips.lanes, depth = strips.depth, width = strips.width;
  const auto pack_strip = [&](std::int64_t strip, std::int64_t group, std::int64_t channel,
                              std::int64_t channels) {
    float* const to = packed.as<float>() + strip * strips.size;
    if (channels < lanes) std::fill_n(to, strips.size, 0.0F);
    if (direction == Direction::forward) {
      const float* const from = plain->as<float>() + group * width + channel;
      for (std::int64_t row = 0; row < places * depth; ++row) {
        std::copy_n(from + row * filters, channels, to + row * lanes);
      }
      return;
    }
    for (std::int64_t place = 0; place < places; ++place) {
      transpose(plain->as<float>() + (place * width + channel) * filters + group * depth, filters,
                to + place * depth * lanes, lanes, depth, channels, sizeof(float));
    }
  };
  parallel_for(strips.count, kCopyGrain / strips.size, [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end; ++begin) strips.for_each_group(begin, begin + 1, pack_strip);
  });
  return packed;
}

/// Work that is shared by strips, and each range of strips by cells.
struct Shares {
  /// The more parts `by_strips` has, the fewer weights each thread reads.
  Shares(std::int64_t threads, const Strips& strips, bool by_strips) : strips_(strips.count) {
    if (by_strips && threads > 1) {
      strip_parts = std::min(threads, strips_);
      while (threads % strip_parts != 0) --strip_parts;
    }
    cell_parts = strip_parts == 1 ? threads : threads / strip_parts;
  }

  /// Calls `function(cell_part, first_strip, end_strip)` on each thread.
  template <class Function>
  void run(const Function& function) const {
    if (strip_parts * cell_parts == 1) return function(0, 0, strips_);
    parallel_tasks(strip_parts * cell_parts, [&](std::int64_t task) {
      const std::int64_t part = task / cell_parts;
      function(task % cell_parts, part_begin(strips_, strip_parts, part),
               part_begin(strips_, strip_parts, part + 1));
    });
  }

  std::int64_t strip_parts = 1, cell_parts = 1;

 private:
  std::int64_t strips_;
};

/// The operands of a forward or backward product.
struct Filtering {
  Direction direction;
  const float* source;
  const float* bias;
  float* target;
  bool rectifies;
};

void filter_packed(const Windows& windows, const Filtering& f, const Strips& strips,
                   const float* weights) {
  const std::int64_t weight_count = strips.count * strips.size;
  const std::int64_t threads =
      threads_for(windows, f.direction == Direction::forward ? strips.depth : strips.width);
  const Shares shares(threads, strips, threads > 1 && weight_count > windows.output.count());
  const std::int64_t at_once = weight_count <= kCachedWeights
                                   ? strips.count
                                   : std::max<std::int64_t>(kCachedWeights / strips.size, 1);
  shares.run([&](std::int64_t part, std::int64_t begin, std::int64_t end) {
    const Walk walk = cached_walk(windows, f.direction, part, shares.cell_parts);
    for (; begin < end; begin += at_once) {
      for_each_patch(windows, walk, [&](const Patch& patch) {
        const auto mix_group = [&](std::int64_t strip, std::int64_t group, std::int64_t channel,
                                   std::int64_t channels) {
          const std::int64_t at = group * strips.width + channel;
          mix({f.source + group * strips.depth, weights + strip * strips.size,
               f.bias != nullptr ? f.bias + at : nullptr, f.target + at, strips.depth, channels,
               strips.lanes, strips.size, windows.groups == 1, f.rectifies},
              patch);
        };
        strips.for_each_group(begin, std::min(begin + at_once, end), mix_group);
      });
    }
  });
}

void filter_depthwise(const Windows& windows, const Filtering& f, const float* weights) {
  const Mixing mixing{.source = f.source,
                      .weights = weights,
                      .bias = f.bias,
                      .target = f.target,
                      .width = windows.groups,
                      .rectifies = f.rectifies};
  const std::int64_t parts = threads_for(windows, kDepthwiseTerm);
  parallel_tasks(parts, [&](std::int64_t part) {
    for_each_patch(windows, cached_walk(windows, f.direction, part, parts),
                   [&](const Patch& patch) { mix_depthwise(mixing, patch); });
  });
}

void filter(const Windows& windows, const Filtering& f, const View& kernel) {
  if (is_depthwise(windows)) return filter_depthwise(windows, f, Widened(kernel)->as<float>());
  const Strips strips(windows, f.direction);
  const auto make = [&] { return pack(windows, f.direction, strips, kernel); };
  if (kernel.cache == nullptr) return filter_packed(windows, f, strips, make().as<float>());
  const auto packed =
      cached_copy(kernel, WeightForm::convolution,
                  {static_cast<std::int64_t>(f.direction), windows.groups, strips.lanes}, make);
  filter_packed(windows, f, strips, packed->as<float>());
}

/// Zeroed gradients for each of several threads, of which the first has the results themselves.
class PartialSums {
 public:
  PartialSums(float* result, std::int64_t count, std::int64_t parts)
      : result_(result),
        count_(result != nullptr ? count : 0),
        // Threads do not share a cache line.
        pitch_((count_ + 15) / 16 * 16),
        parts_(parts),
        others_((parts - 1) * pitch_ * sizeof(float)) {
    parallel_for(count_, kCopyGrain / parts, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t part = 0; part < parts; ++part)
        std::fill_n(of(part, begin), end - begin, 0.0F);
    });
  }

  /// Null if there is no result.
  float* of(std::int64_t part, std::int64_t at) const {
    if (count_ == 0) return nullptr;
    return (part == 0 ? result_ : others_.as<float>() + (part - 1) * pitch_) + at;
  }

  void add_up() const {
    if (parts_ == 1) return;
    parallel_for(count_, kCopyGrain / parts_, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t part = 1; part < parts_; ++part) {
        const float* const more = of(part, 0);
        for (std::int64_t i = begin; i < end; ++i) result_[i] += more[i];
      }
    });
  }

 private:
  float* result_;
  std::int64_t count_, pitch_, parts_;
  Buffer others_;
};

}  // namespace

void convolve(const Windows& windows, const float* x, const View& kernel, const float* bias,
              float* y, bool rectifies) {
  if (Repeated::is_needed(windows)) {
    const Repeated input(windows);
    return convolve(input.windows, input.filled_from(x), kernel, bias, y, rectifies);
  }
  filter(windows, {Direction::forward, x, bias, y, rectifies}, kernel);
}

void input_gradient(const Windows& windows, const float* dy, const View& kernel, float* dx) {
  if (Repeated::is_needed(windows)) {
    const Repeated input(windows);
    input_gradient(input.windows, dy, kernel, input.values());
    return input.sum_into(dx);
  }
  filter(windows, {Direction::backward, dy, nullptr, dx, false}, kernel);
}

void weight_gradients(const Windows& windows, const float* x, const float* dy, const float* gate,
                      float* dkernel, float* dbias) {
  if (Repeated::is_needed(windows)) {
    const Repeated input(windows);
    return weight_gradients(input.windows, input.filled_from(x), dy, gate, dkernel, dbias);
  }
  const bool depthwise = is_depthwise(windows);
  const Strips strips(windows, Direction::forward);
  const std::int64_t filters = windows.output.back(), count = windows.kernel().count();
  const Shares shares(threads_for(windows, depthwise ? kDepthwiseTerm : strips.depth), strips,
                      !depthwise && count > kCachedWeights);
  const PartialSums kernels(dkernel, count, shares.cell_parts),
      biases(dbias, filters, shares.cell_parts);
  shares.run([&](std::int64_t part, std::int64_t begin, std::int64_t end) {
    const auto filters_from = [&](std::int64_t group, std::int64_t at, std::int64_t width) {
      return Correlation{x + group * strips.depth,
                         dy + at,
                         gate != nullptr ? gate + at : nullptr,
                         kernels.of(part, at),
                         biases.of(part, at),
                         strips.depth,
                         width,
                         filters};
    };
    const std::int64_t batch = windows.input.front();
    const Walk walk{Direction::forward, 0, batch, batch, part, shares.cell_parts};
    for_each_patch(windows, walk, [&](const Patch& patch) {
      if (depthwise) return correlate_depthwise(filters_from(0, 0, filters), patch);
      strips.for_each_group(
          begin, end,
          [&](std::int64_t /*strip*/, std::int64_t group, std::int64_t channel,
              std::int64_t channels) {
            correlate(filters_from(group, group * strips.width + channel, channels), patch);
          });
    });
  });
  kernels.add_up();
  biases.add_up();
}

}  // namespace cornu::internal::cpu::sliding
