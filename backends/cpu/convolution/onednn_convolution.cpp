#include <optional>
#include <string_view>
#include <utility>

#include <cornu/backends/cpu/convolution/onednn_convolution.h>
#include <cornu/backends/cpu/convolution/onednn_windows.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/recurrent/onednn/weights.h>

namespace cornu::internal::cpu::onednn {

namespace {

using Layout = dnnl::memory::desc;
constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

/// Keras's kernel, with its axes listed as (groups, outputs, inputs, size...).
struct Kernel {
  explicit Kernel(const Windows& windows) {
    const Shape shape = windows.kernel(), steps = row_major(shape);
    const std::int64_t outputs = shape.back() / windows.groups;
    if (windows.groups > 1) add(windows.groups, outputs);
    add(outputs, 1);
    add(shape[-2], steps[-2]);
    for (int axis = 0; axis < windows.rank(); ++axis) add(shape[axis], steps[axis]);
  }

  void add(std::int64_t size, std::int64_t stride) {
    sizes.push_back(size);
    strides.push_back(stride);
  }
  Layout plain() const { return {sizes, kFloat, strides}; }
  Layout any() const { return {sizes, kFloat, dnnl::memory::format_tag::any}; }

  dnnl::memory::dims sizes, strides;
};

Layout bias_layout(const Windows& windows) {
  return {{windows.output.back()}, kFloat, dnnl::memory::format_tag::a};
}

auto describe_forward(const Windows& windows, dnnl::prop_kind purpose, const Layout& bias = {}) {
  const Geometry g(windows);
  return describe<dnnl::convolution_forward>(purpose, kDirect, g.input, Kernel(windows).any(), bias,
                                             g.output, g.strides, g.gaps, g.before, g.after);
}

template <class Primitive>
auto describe_gradient(const Windows& windows) {
  const Geometry g(windows);
  return describe_backward<Primitive>(describe_forward(windows, dnnl::prop_kind::forward_training),
                                      kDirect, g.input, Kernel(windows).any(), g.output, g.strides,
                                      g.gaps, g.before, g.after);
}

/// oneDNN's last resort is a scalar loop, which the generic path beats by far.
template <class Primitive>
std::optional<WindowPlan> unless_slow(const typename Primitive::primitive_desc& descriptor,
                                      const Layout& kernel) {
  if (std::string_view(descriptor.impl_info_str()).starts_with("ref:")) return std::nullopt;
  return WindowPlan::of<Primitive>(descriptor, kernel);
}

/// A window of one tap that strides reads a grid of the input's cells. oneDNN gathers them itself,
/// but overruns its scratchpad for some numbers of channels (in 2.6.3 and 3.13), so it is given the
/// grid, and no strides.
struct Grid {
  static bool is_needed(const Windows& windows) {
    return windows.size.count() == 1 && windows.strides != windows.size;
  }

  Grid(const Windows& original, const View& input) : windows(original) {
    windows.input = original.output.with(-1, input.shape.back());
    windows.strides = windows.size;
    in_place = {input.data, input.dtype, windows.input, row_major(input.shape)};
    for (int axis = 0; axis < windows.rank(); ++axis)
      in_place.strides[axis + 1] *= original.strides[axis];
    buffer = Buffer(windows.input.count() * size_of(input.dtype));
    packed = {buffer.data(), input.dtype, windows.input, row_major(windows.input)};
  }

  Windows windows;
  Buffer buffer;
  View in_place, packed;
};

dnnl::memory borrow_images(const Widened& view) { return borrow(images(view->shape), view->data); }

}  // namespace

bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
              const View& y) {
  if (x.dtype == DType::float64) return false;
  if (Grid::is_needed(windows)) {
    const Grid grid(windows, x);
    copy(grid.in_place, grid.packed);
    return convolve(grid.windows, grid.packed, kernel, bias, y);
  }
  const auto make = [&] {
    const auto descriptor = describe_forward(windows, dnnl::prop_kind::forward_inference,
                                             bias.present() ? bias_layout(windows) : Layout());
    return unless_slow<dnnl::convolution_forward>(descriptor, descriptor.weights_desc());
  };
  return with_plan(Pass::convolve, windows, {bias.present()}, make, [&](const WindowPlan& plan) {
    const auto weights = reorder_kernel(*Widened(kernel), Kernel(windows).plain(), plan.chosen);
    const Widened from(x), offsets(bias), to = Widened::blank(y);
    Arguments arguments{{DNNL_ARG_SRC, borrow_images(from)},
                        {DNNL_ARG_WEIGHTS, borrow(plan.chosen, weights->values.data())},
                        {DNNL_ARG_DST, borrow_images(to)}};
    if (bias.present()) arguments[DNNL_ARG_BIAS] = borrow(bias_layout(windows), offsets->data);
    execute(plan.primitive, plan.scratchpad, std::move(arguments));
    to.store();
  });
}

bool input_gradient(const Windows& windows, const View& dy, const View& kernel, const View& dx) {
  if (dy.dtype == DType::float64) return false;
  if (Grid::is_needed(windows)) {
    const Grid grid(windows, dx);
    if (!input_gradient(grid.windows, dy, kernel, grid.packed)) return false;
    fill(0, dx);
    copy(grid.packed, grid.in_place);
    return true;
  }
  const auto make = [&] {
    const auto descriptor = describe_gradient<dnnl::convolution_backward_data>(windows);
    return unless_slow<dnnl::convolution_backward_data>(descriptor, descriptor.weights_desc());
  };
  return with_plan(Pass::input_gradient, windows, {}, make, [&](const WindowPlan& plan) {
    const auto weights = reorder_kernel(*Widened(kernel), Kernel(windows).plain(), plan.chosen);
    const Widened from(dy), to = Widened::blank(dx);
    execute(plan.primitive, plan.scratchpad,
            {{DNNL_ARG_DIFF_DST, borrow_images(from)},
             {DNNL_ARG_WEIGHTS, borrow(plan.chosen, weights->values.data())},
             {DNNL_ARG_DIFF_SRC, borrow_images(to)}});
    to.store();
  });
}

bool kernel_gradient(const Windows& windows, const View& x, const View& dy, const View& dkernel) {
  if (x.dtype == DType::float64) return false;
  if (Grid::is_needed(windows)) {
    const Grid grid(windows, x);
    copy(grid.in_place, grid.packed);
    return kernel_gradient(grid.windows, grid.packed, dy, dkernel);
  }
  const auto make = [&] {
    const auto descriptor = describe_gradient<dnnl::convolution_backward_weights>(windows);
    return unless_slow<dnnl::convolution_backward_weights>(descriptor,
                                                           descriptor.diff_weights_desc());
  };
  return with_plan(Pass::kernel_gradient, windows, {}, make, [&](const WindowPlan& plan) {
    const Widened inputs(x), outputs(dy), to = Widened::blank(dkernel);
    const Buffer packed(plan.chosen.get_size());
    execute(plan.primitive, plan.scratchpad,
            {{DNNL_ARG_SRC, borrow_images(inputs)},
             {DNNL_ARG_DIFF_DST, borrow_images(outputs)},
             {DNNL_ARG_DIFF_WEIGHTS, borrow(plan.chosen, packed.data())}});
    reorder(plan.chosen, packed.data(), Kernel(windows).plain(), to->data);
    to.store();
  });
}

}  // namespace cornu::internal::cpu::onednn
