#include <cornu/framework/internal/windows.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu::internal {

namespace {

// With these, no position in a padded input overflows.
constexpr std::int64_t kLargestExtent = std::int64_t{1} << 24;
constexpr std::int64_t kLongestAxis = std::int64_t{1} << 38;

/// Windows that have yet to be placed: both shapes are `known`, and there is no `before`.
Windows unplaced(const Shape& known, const Shape& size, const IntegerList& strides,
                 const IntegerList& dilation_rate) {
  const int rank = size.rank();
  for (int axis = 1; axis <= rank; ++axis) {
    if (known[axis] > kLongestAxis) {
      fail<ShapeError>("a spatial axis may have at most 2^38 cells, but got the shape {}.", known);
    }
  }
  return {known,
          known,
          per_axis("the window's size", size, rank),
          per_axis("strides", strides, rank),
          per_axis("dilation_rate", dilation_rate, rank),
          {}};
}

}  // namespace

Shape per_axis(std::string_view key, const IntegerList& extents, int rank, std::int64_t least) {
  if (extents.size() != 1 && std::ssize(extents) != rank) {
    fail("{} must be one number, or a list of {} with one for each spatial axis, but is {}.", key,
         rank, extents.to_config());
  }
  Shape sizes;
  for (int axis = 0; axis < rank; ++axis) {
    sizes.push_back(extents[extents.size() == 1 ? 0 : axis]);
    if (sizes.back() < least || sizes.back() > kLargestExtent) {
      fail("{} must be at least {} and at most 2^24, but is {}.", key, least, extents.to_config());
    }
  }
  return sizes;
}

bool is_channels_first(const std::string& data_format) {
  if (data_format != "channels_last" && data_format != "channels_first") {
    fail(R"(data_format must be "channels_last" or "channels_first", but is "{}".)", data_format);
  }
  return data_format == "channels_first";
}

void check_padding(const std::string& padding, bool takes_causal) {
  if (padding == "valid" || padding == "same" || (takes_causal && padding == "causal")) return;
  fail(R"(padding must be {}, but is "{}".{})",
       takes_causal ? R"("valid", "same" or "causal")" : R"("valid" or "same")", padding,
       padding == "causal" ? " That is for convolutions along one axis, such as Conv1D." : "");
}

Shape output_padding_within(const IntegerList& output_padding, const Shape& strides) {
  const Shape extra = per_axis("output_padding", output_padding, strides.rank(), 0);
  for (int axis = 0; axis < strides.rank(); ++axis) {
    if (extra[axis] >= strides[axis]) {
      fail("output_padding must be less than strides on each axis, but they are {} and {}.", extra,
           strides);
    }
  }
  return extra;
}

Tensor channels_last(std::string_view op, const Tensor& x, const std::string& data_format) {
  const bool moves = is_channels_first(data_format);
  if (x.rank() < 3 || x.rank() > 5) {
    fail<ShapeError>(
        "{} needs an input with a batch axis, channels and 1 to 3 spatial axes, but got {}.", op,
        x.shape());
  }
  return as_floating(moves ? moveaxis(x, 1, -1) : x);
}

Tensor in_format(const Tensor& y, const std::string& data_format) {
  return is_channels_first(data_format) ? moveaxis(y, -1, 1) : y;
}

Windows windows_on(std::string_view op, const Shape& input, const Shape& size,
                   const ConvOpOptions& options) {
  check_padding(options.padding, size.rank() == 1);
  Windows windows = unplaced(input, size, options.strides, options.dilation_rate);
  for (int axis = 0; axis < size.rank(); ++axis) {
    const std::int64_t cells = input[axis + 1], extent = windows.extent(axis);
    const std::int64_t stride = windows.strides[axis];
    std::int64_t count = (cells + stride - 1) / stride, before = 0;
    if (options.padding == "same") {
      before = std::max<std::int64_t>((count - 1) * stride + extent - cells, 0) / 2;
    } else if (options.padding == "causal") {
      before = extent - 1;
    } else if (cells >= extent) {
      count = (cells - extent) / stride + 1;
    } else {
      fail<ShapeError>(
          "{} has a window that spans {} cells, but spatial axis {} of its input has {}.\n"
          "Use a larger input, a smaller window, or padding = \"same\".",
          op, extent, axis, cells);
    }
    windows.output[axis + 1] = count;
    windows.before.push_back(before);
  }
  return windows;
}

Windows windows_giving(const Shape& output, const Shape& size,
                       const ConvTransposeOpOptions& options) {
  check_padding(options.padding, false);
  Windows windows = unplaced(output, size, options.strides, options.dilation_rate);
  const bool chosen = !options.output_padding.empty();
  const Shape extra =
      chosen ? output_padding_within(options.output_padding, windows.strides) : Shape();
  for (int axis = 0; axis < size.rank(); ++axis) {
    const std::int64_t extent = windows.extent(axis), stride = windows.strides[axis];
    const std::int64_t whole = (output[axis + 1] - 1) * stride + extent;
    // How many cells are cut from all that the windows cover. Less than none adds cells at the end.
    std::int64_t cut = extent - stride;
    if (options.padding == "valid") {
      cut = chosen ? -extra[axis] : std::min<std::int64_t>(cut, 0);
    } else if (chosen) {
      cut = extent / 2 * 2 - extra[axis];
    }
    if (output[axis + 1] == 0 || whole <= cut) {
      fail<ShapeError>(
          "conv_transpose would give nothing on spatial axis {}, where its input has {} cells.\n"
          "Use a larger input, or leave output_padding out.",
          axis, output[axis + 1]);
    }
    windows.input[axis + 1] = whole - cut;
    windows.before.push_back(std::max<std::int64_t>(cut, 0) / 2);
  }
  return windows;
}

void run_windows(const Op& op, Forward& call, const std::function<bool(Convolutions&)>& library,
                 const std::function<Tensor(const Tensors&)>& generic) {
  const Tensor& out = call.outputs[0];
  if (call.inputs[0].size() == 0) return call.backend.fill(0, view_of(out));
  Convolutions* fast = CompositionScope::active() ? nullptr : call.backend.convolutions();
  if (fast != nullptr && library(*fast)) return;

  log_at(LogLevel::debug, "{} of {} {} takes the generic path: no library call on {} fits it.",
         op.name(), out.dtype(), call.inputs[0].shape(), call.backend.device());
  const BackendScope here(call.backend);
  const AutocastScope plain(false);
  Tensors unseen;  // By the tapes.
  for (const Tensor& x : call.inputs) {
    unseen.push_back(x.defined() ? widened(untracked_view(x, impl(x).layout)) : x);
  }
  const Tensor result = generic(unseen);
  call.backend.copy(view_of(result), view_of(out));
}

}  // namespace cornu::internal
