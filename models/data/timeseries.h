#pragma once

#include <cstdint>
#include <optional>

#include <cornu/models/data/dataset.h>

namespace cornu {

/// The options of sliding_windows().
struct WindowOptions {
  /// How many steps each window begins after the one before.
  std::int64_t sequence_stride = 1;
  /// How many steps lie between those of one window.
  std::int64_t sampling_rate = 1;
};

/// A view of the windows along the first axis: (steps, ...) gives (windows, sequence_length, ...).
Tensor sliding_windows(const Tensor& data, std::int64_t sequence_length,
                       const WindowOptions& options = {});

/// The options of timeseries_dataset_from_array().
struct TimeseriesOptions {
  std::int64_t sequence_stride = 1;
  std::int64_t sampling_rate = 1;
  /// With none, the windows come one at a time.
  std::optional<std::int64_t> batch_size = 128;
  bool shuffle = false;
  std::optional<std::int64_t> seed = {};
  /// The steps outside [start_index, end_index) are not used.
  std::optional<std::int64_t> start_index = {};
  std::optional<std::int64_t> end_index = {};
};

/// Batches of windows. `targets[i]` goes with the window that begins at `data[i]`; `targets` may be
/// undefined, or shorter than `data`. Only the batch at hand is ever copied.
Dataset timeseries_dataset_from_array(const Tensor& data, const Tensor& targets,
                                      std::int64_t sequence_length,
                                      const TimeseriesOptions& options = {});

}  // namespace cornu
