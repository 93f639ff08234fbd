#include <cornu/models/data/timeseries.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>

namespace cornu {

using internal::fail;

Tensor sliding_windows(const Tensor& data, std::int64_t sequence_length,
                       const WindowOptions& options) {
  const auto [stride, rate] = options;
  if (std::min({sequence_length, stride, rate}) < 1) {
    fail(
        "sequence_length, sequence_stride and sampling_rate must be at least 1, but are {}, {} "
        "and {}.",
        sequence_length, stride, rate);
  }
  if (data.is_symbolic() || internal::is_tracked(data)) {
    fail<UnsupportedError>(
        "sliding_windows is for data: it passes no gradient, and adds no layer.");
  }
  if (data.rank() == 0 || data.shape().front() == 0 ||
      sequence_length - 1 > (data.shape().front() - 1) / rate) {
    fail<ShapeError>("A window of {} steps, {} apart, does not fit into data of shape {}.",
                     sequence_length, rate, data.shape());
  }
  const std::int64_t steps = data.shape().front(), step = data.strides().front();
  const std::int64_t windows = (steps - 1 - (sequence_length - 1) * rate) / stride + 1;
  internal::Layout layout = internal::impl(data).layout;
  layout.shape = layout.shape.with(0, sequence_length).inserted(0, windows);
  // A stride beyond the data is never followed, and might overflow.
  layout.strides = layout.strides.with(0, step * std::min(rate, steps))
                       .inserted(0, step * std::min(stride, steps));
  return internal::untracked_view(data, layout);
}

Dataset timeseries_dataset_from_array(const Tensor& data, const Tensor& targets,
                                      std::int64_t sequence_length,
                                      const TimeseriesOptions& options) {
  const std::int64_t steps = Batch{data}.size();
  const std::int64_t start = options.start_index.value_or(0);
  const std::int64_t end = options.end_index.value_or(steps);
  if (start < 0 || start >= end || end > steps) {
    fail("start_index and end_index must mark some of the {} steps, but are {} and {}.", steps,
         start, end);
  }
  Batch all{sliding_windows(data[Slice{start, end}], sequence_length,
                            {options.sequence_stride, options.sampling_rate})};
  if (targets.defined()) {
    const Tensor chosen = targets[Slice{.start = start, .step = options.sequence_stride}];
    const Slice both{0, std::min(all.size(), chosen.shape().front())};
    all = {all.x.front()[both], chosen[both]};
  }
  Dataset windows = Dataset::from_tensor_slices(all.x, all.y);
  if (options.shuffle) windows = windows.shuffle({.seed = options.seed});
  return options.batch_size ? windows.batch(*options.batch_size) : windows;
}

}  // namespace cornu
