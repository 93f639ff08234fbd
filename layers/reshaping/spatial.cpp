#include <cornu/layers/reshaping/spatial.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/image/internal/resizing.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu::detail {

using namespace internal;

namespace {

/// `value` as a list of `count` entries. A bare number stands for each of them.
std::vector<Config> entries_of(const Fields& fields, std::string_view key, const Config& value,
                               int count) {
  if (!value.is_list()) return std::vector<Config>(count, value);
  fields.check(std::ssize(value.as_list()) == count, key,
               text("one number or a list of {} entries", count), value);
  return value.as_list();
}

}  // namespace

void SpatialLayer::describe_format(Fields& fields, bool keras_has_it) {
  // Only recent releases of Keras know the key in 1D.
  const bool is_default = data_format_ == "channels_last";
  if (rank_ > 1 || !is_default || fields.loading()) describe_channel_order(fields, data_format_);
  fields.check(keras_has_it || first_axis() == 1, "data_format", R"("channels_last" in 1D)",
               data_format_);
}

void SpatialLayer::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == rank_ + 2) return;
  constexpr const char* kAxes[] = {"steps", "height, width", "depth, height, width"};
  require_rank(*this, inputs.front().shape(), rank_ + 2,
               first_axis() == 1 ? text("(batch, {}, channels)", kAxes[rank_ - 1])
                                 : text("(batch, channels, {})", kAxes[rank_ - 1]));
}

MarginLayer::MarginLayer(bool crops, int rank, const Margins& margins, const MarginOptions& options)
    : SpatialLayer(rank, options.data_format, LayerOptions::from(options)),
      crops_(crops),
      given_(margins.to_config()) {}

void MarginLayer::describe(Fields& fields) {
  const char* key = crops_ ? "cropping" : "padding";
  fields.option(key, given_);
  margins_.clear();
  for (const Config& axis :
       rank() == 1 ? std::vector{given_} : entries_of(fields, key, given_, rank())) {
    const std::vector<Config> sides = entries_of(fields, key, axis, 2);
    for (const Config& side : sides) {
      fields.check(side.is_number(), key, "made of whole numbers", given_);
      check_size(fields, key, side.as_integer(), 0);
    }
    margins_.emplace_back(sides[0].as_integer(), sides[1].as_integer());
  }
  describe_format(fields, rank() > 1 || !crops_);
}

void MarginLayer::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  SpatialLayer::check_inputs(inputs, options);
  const Shape& shape = inputs.front().shape();
  for (int axis = 0; crops_ && axis < rank(); ++axis) {
    const std::int64_t size = shape[first_axis() + axis];
    if (size != kAnySize && margins_[axis].first + margins_[axis].second >= size) {
      fail<ShapeError>("{} has the cropping {}, which leaves nothing of axis {} of the input {}.",
                       label(), given_, first_axis() + axis, shape);
    }
  }
}

Tensor MarginLayer::call(const Tensor& x) const {
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.rank());
  std::copy(margins_.begin(), margins_.end(), widths.begin() + first_axis());
  if (!crops_) return pad(x, widths);
  Shape start, shape = x.shape();
  for (const auto& [before, after] : widths) {
    shape[start.rank()] -= before + after;
    start.push_back(before);
  }
  if (is_placeholder(x) && shape.count() <= 0) {
    // A size that stands in for an open one may be less than the margins.
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] <= 0) shape[axis] = x.shape()[axis];
    }
    return placeholder(shape, x.dtype());
  }
  return slice(x, start, shape);
}

UpSamplingLayer::UpSamplingLayer(int rank, IntegerList size, const UpSamplingOptions& options)
    : SpatialLayer(rank, options.data_format, LayerOptions::from(options)),
      size_(std::move(size)),
      interpolation_(options.interpolation) {}

void UpSamplingLayer::describe(Fields& fields) {
  if (rank() == 1 && size_.size() == 1) size_ = IntegerList(size_.front());  // Keras takes no list.
  fields.option("size", size_);
  fields.check(size_.is_single() || std::ssize(size_) == rank(), "size",
               "one number, or one for each axis", size_.to_config());
  for (const std::int64_t factor : size_) check_size(fields, "size", factor);
  describe_format(fields, rank() > 1);
  if (rank() == 2) {
    describe_interpolation(fields, interpolation_);
  } else {
    fields.check(interpolation_ == "nearest", "interpolation", R"("nearest" in 1D and 3D)",
                 interpolation_);
  }
}

Tensor UpSamplingLayer::call(const Tensor& x) const {
  Tensor result = x;
  for (int i = 0; i < rank(); ++i) {
    const int axis = first_axis() + i;
    const std::int64_t factor = size_[size_.is_single() ? 0 : i];
    result = interpolation_ == "nearest"
                 ? repeat(result, factor, axis)
                 : resize_axis(result, axis, x.shape()[axis] * factor, interpolation_);
  }
  return interpolation_ == "nearest" ? result : cast(result, compute_dtype());
}

}  // namespace cornu::detail
