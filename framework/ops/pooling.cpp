#include <cornu/framework/ops/pooling.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/generic_windows.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// Pooling is linear once the winners of a maximum are settled. This is that map, or its transpose,
/// and each is the gradient of the other. For a maximum, inputs 1 and 2 are what was pooled and the
/// result, which settle the winners.
class LinearPoolOp : public Op {
 public:
  LinearPoolOp(PoolKind kind, const Windows& windows, bool transposed,
               std::shared_ptr<SavedState> saved = {})
      : kind_(kind), windows_(windows), transposed_(transposed), saved_(std::move(saved)) {}

  Tensor operator()(const Tensor& values, const Tensor& x = {}, const Tensor& y = {}) const {
    return apply_op(*this, {contiguous(values), x, y},
                    {transposed_ ? windows_.input : windows_.output, values.dtype()});
  }

  std::string_view name() const override {
    if (kind_ == PoolKind::max) return "max_pool_gradient";
    return transposed_ ? "average_pool_gradient" : "average_pool";
  }
  void run(Forward& call) const override {
    const View values = view_of(call.inputs[0]), out = view_of(call.outputs[0]);
    const auto by_library = [&](Convolutions& library) {
      const PoolRecord record{view_of(call.inputs[1]), view_of(call.inputs[2]), saved_.get()};
      if (transposed_) return library.pool_gradient(kind_, windows_, record, values, out);
      return kind_ == PoolKind::average && library.pool(kind_, windows_, values, out, nullptr);
    };
    run_windows(*this, call, by_library, [&](const Tensors& in) {
      if (kind_ == PoolKind::max) {
        return transposed_ ? generic::send_to_winners(windows_, in[1], in[2], in[0])
                           : generic::take_from_winners(windows_, in[1], in[2], in[0]);
      }
      return transposed_ ? generic::average_pool_gradient(windows_, in[0])
                         : generic::average_pool(windows_, in[0]);
    });
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& /*wanted*/) const override {
    return input > 0;
  }
  Tensors gradient(const Backward& call) const override {
    return LinearPoolOp(kind_, windows_, !transposed_, saved_)(call.gradient(), call.inputs[1],
                                                               call.inputs[2]);
  }

 private:
  PoolKind kind_;
  Windows windows_;
  bool transposed_;
  std::shared_ptr<SavedState> saved_;
};

class MaxPoolOp : public Op {
 public:
  explicit MaxPoolOp(const Windows& windows) : windows_(windows) {}

  std::string_view name() const override { return "max_pool"; }
  void run(Forward& call) const override {
    const auto by_library = [&](Convolutions& library) {
      return library.pool(PoolKind::max, windows_, view_of(call.inputs[0]),
                          view_of(call.outputs[0]),
                          call.will_differentiate ? &call.saved : nullptr);
    };
    run_windows(*this, call, by_library,
                [&](const Tensors& in) { return generic::max_pool(windows_, in[0]); });
  }
  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return true;
  }
  bool keeps_outputs() const override { return true; }
  Tensors gradient(const Backward& call) const override {
    return LinearPoolOp(PoolKind::max, windows_, true, call.saved)(
        call.gradient(), stop_gradient(call.inputs[0]), stop_gradient(call.outputs[0]));
  }

 private:
  Windows windows_;
};

Tensor pool(std::string_view op, PoolKind kind, const Tensor& x, const IntegerList& pool_size,
            const PoolOpOptions& options) {
  const IntegerList& strides = options.strides.empty() ? pool_size : options.strides;
  if (x.is_symbolic()) {
    return graph_node(kind == PoolKind::max ? "MaxPool" : "AveragePool", {x},
                      {{"pool_size", pool_size.to_config()},
                       {"strides", strides.to_config()},
                       {"padding", options.padding},
                       {"data_format", options.data_format}});
  }
  const Tensor images = contiguous(channels_last(op, x, options.data_format));
  const Shape size = per_axis("pool_size", pool_size, x.rank() - 2);
  check_padding(options.padding, false);
  const Windows windows =
      windows_on(op, images.shape(), size, {.strides = strides, .padding = options.padding});
  const Tensor y = kind == PoolKind::max
                       ? apply_op(MaxPoolOp(windows), images, {windows.output, images.dtype()})
                       : LinearPoolOp(kind, windows, false)(images);
  return in_format(y, options.data_format);
}

/// Pools one axis of `images` into `count` results, whose windows overlap or differ in width. They
/// are laid end to end, each filled up to the widest by repeating its last cell.
Tensor pool_unevenly(std::string_view op, PoolKind kind, const Tensor& images, int axis,
                     std::int64_t count) {
  const std::int64_t cells = images.shape()[axis];
  if (is_placeholder(images)) return placeholder(images.shape().with(axis, count), images.dtype());
  const std::int64_t widest = (cells + count - 1) / count + 1;
  std::vector<std::int64_t> positions;
  std::vector<double> weights;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * cells / count, end = ((i + 1) * cells + count - 1) / count;
    for (std::int64_t cell = first; cell < first + widest; ++cell) {
      positions.push_back(std::min(cell, end - 1));
      weights.push_back(cell < end ? static_cast<double>(widest) / (end - first) : 0.0);
    }
  }
  Shape ones;
  while (ones.rank() < images.rank()) ones.push_back(1);
  Tensor windows = take(images, Tensor(positions), axis);
  if (kind == PoolKind::average) {
    const Tensor factors(weights, ones.with(axis, count * widest));
    windows = where(factors, windows, 0) * cast(factors, images.dtype());
  }
  return pool(op, kind, windows, ones.with(axis, widest).sub(1, -1), {});
}

Tensor adaptive_pool(std::string_view op, PoolKind kind, const Tensor& x,
                     const IntegerList& output_size, const std::string& data_format) {
  if (x.is_symbolic()) {
    return graph_node(kind == PoolKind::max ? "AdaptiveMaxPool" : "AdaptiveAveragePool", {x},
                      {{"output_size", output_size.to_config()}, {"data_format", data_format}});
  }
  Tensor y = channels_last(op, x, data_format);
  const Shape counts = per_axis("output_size", output_size, x.rank() - 2);
  Shape even_size;
  for (int axis = 0; axis < counts.rank(); ++axis) {
    const std::int64_t cells = y.shape()[axis + 1];
    if (cells == 0)
      fail<ShapeError>("{} needs cells to pool, but got the shape {}.", op, x.shape());
    const bool even = cells % counts[axis] == 0;
    if (!even) y = pool_unevenly(op, kind, y, axis + 1, counts[axis]);
    even_size.push_back(even ? cells / counts[axis] : 1);
  }
  return in_format(even_size.count() > 1 ? pool(op, kind, y, even_size, {}) : alias(y),
                   data_format);
}

}  // namespace

Tensor max_pool(const Tensor& x, const IntegerList& pool_size, const PoolOpOptions& options) {
  return pool("max_pool", PoolKind::max, x, pool_size, options);
}

Tensor average_pool(const Tensor& x, const IntegerList& pool_size, const PoolOpOptions& options) {
  return pool("average_pool", PoolKind::average, x, pool_size, options);
}

Tensor adaptive_max_pool(const Tensor& x, const IntegerList& output_size,
                         const std::string& data_format) {
  return adaptive_pool("adaptive_max_pool", PoolKind::max, x, output_size, data_format);
}

Tensor adaptive_average_pool(const Tensor& x, const IntegerList& output_size,
                             const std::string& data_format) {
  return adaptive_pool("adaptive_average_pool", PoolKind::average, x, output_size, data_format);
}

}  // namespace cornu
