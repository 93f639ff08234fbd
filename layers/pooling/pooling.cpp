#include <cornu/layers/pooling/pooling.h>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/pooling.h>

namespace cornu::detail {

namespace {

/// A row with no step at all gives NaN, as in Keras.
Tensor masked_mean(const Tensor& x, const Tensor& mask, int steps_axis, bool keepdims) {
  if (mask.shape() != Shape{x.shape()[0], x.shape()[steps_axis]}) {
    internal::fail<ShapeError>(
        "the mask must have one value for each step of each row, but is {} for the input {}.\n"
        "Masks need data_format = \"channels_last\".",
        mask.shape(), x.shape());
  }
  const Tensor keep = expand_dims(mask, steps_axis == 1 ? 2 : 1);
  const Tensor total = sum(internal::widened(where(keep, x, 0)), steps_axis, keepdims);
  return cast(total / cast(sum(keep, steps_axis, keepdims), total.dtype()), x.dtype());
}

}  // namespace

WindowPoolingBase::WindowPoolingBase(Pool kind, int rank, const IntegerList& size,
                                     const PoolingOptions& options)
    : WindowLayer({{rank, options.data_format}, size, options.strides, options.padding},
                  LayerOptions::from(options)),
      kind_(kind) {
  window().dilation_rate = internal::per_axis("dilation_rate", 1, rank);
}

void WindowPoolingBase::describe(Fields& fields) { window().describe(fields, "pool_size", false); }

Tensor WindowPoolingBase::call(const Tensor& x) const {
  const Tensor images = cast(x, compute_dtype());
  const PoolOpOptions options{strides(), padding(), data_format()};
  return kind_ == Pool::max ? max_pool(images, pool_size(), options)
                            : average_pool(images, pool_size(), options);
}

GlobalPoolingBase::GlobalPoolingBase(Pool kind, int rank, const GlobalPoolingOptions& options)
    : Layer(LayerOptions::from(options)),
      kind_(kind),
      format_{rank, options.data_format},
      keepdims_(options.keepdims) {}

void GlobalPoolingBase::describe(Fields& fields) {
  format_.describe(fields);
  fields.option("keepdims", keepdims_);
}

void GlobalPoolingBase::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  format_.check(label(), inputs.front().shape());
}

Tensor GlobalPoolingBase::call(const Tensor& x) const {
  const Tensor images = cast(x, compute_dtype());
  const int first = format_.channels_first() ? 2 : 1;
  if (uses_mask() && x.mask().defined()) return masked_mean(images, x.mask(), first, keepdims_);
  Shape axes;
  for (int axis = 0; axis < format_.rank; ++axis) axes.push_back(first + axis);
  return kind_ == Pool::max ? max(images, axes, keepdims_) : mean(images, axes, keepdims_);
}

AdaptivePoolingBase::AdaptivePoolingBase(Pool kind, int rank, const IntegerList& output_size,
                                         const AdaptivePoolingOptions& options)
    : Layer(LayerOptions::from(options)),
      kind_(kind),
      format_{rank, options.data_format},
      output_size_(output_size) {}

void AdaptivePoolingBase::describe(Fields& fields) {
  fields.required("output_size", output_size_);
  output_size_ = internal::per_axis("output_size", output_size_, format_.rank);
  format_.describe(fields);
}

void AdaptivePoolingBase::check_inputs(const Tensors& inputs,
                                       const CallOptions& /*options*/) const {
  format_.check(label(), inputs.front().shape());
}

Tensor AdaptivePoolingBase::call(const Tensor& x) const {
  const Tensor images = cast(x, compute_dtype());
  return kind_ == Pool::max ? adaptive_max_pool(images, output_size_, format_.data_format)
                            : adaptive_average_pool(images, output_size_, format_.data_format);
}

}  // namespace cornu::detail
