#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <cornu/backends/cpu/onednn.h>
#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cpu::onednn {

/// A channels-last array. oneDNN lists the channels second, wherever they lie.
inline dnnl::memory::desc images(const Shape& shape) {
  using Tag = dnnl::memory::format_tag;
  constexpr std::array kTags = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
  const Shape sizes = shape.without(-1).inserted(1, shape.back());
  return {{sizes.begin(), sizes.end()}, dnnl::memory::data_type::f32, kTags.at(shape.rank() - 3)};
}

/// `Windows` in oneDNN's terms.
struct Geometry {
  explicit Geometry(const Windows& windows)
      : input(images(windows.input)), output(images(windows.output)) {
    for (int axis = 0; axis < windows.rank(); ++axis) {
      size.push_back(windows.size[axis]);
      strides.push_back(windows.strides[axis]);
      gaps.push_back(windows.dilation[axis] - 1);
      before.push_back(windows.before[axis]);
      after.push_back(windows.after(axis));
    }
  }

  dnnl::memory::desc input, output;
  dnnl::memory::dims size, strides, gaps, before, after;
};

/// A primitive, and the layouts that it chose.
struct WindowPlan {
  template <class Primitive>
  static WindowPlan of(const typename Primitive::primitive_desc& descriptor,
                       const dnnl::memory::desc& chosen) {
    return {Primitive(descriptor), descriptor.scratchpad_desc(), chosen};
  }

  dnnl::primitive primitive;
  dnnl::memory::desc scratchpad;
  /// Of a convolution's kernel, or of a maximum's workspace.
  dnnl::memory::desc chosen;
};

/// The first number of a plan's key.
enum class Pass : std::int64_t { convolve, input_gradient, kernel_gradient, pool, pool_gradient };

/// Calls `run` with this thread's plan for the problem, which `make` gives when it is new. False if
/// oneDNN has no such primitive, which `make` may also say by giving none.
bool with_plan(Pass pass, const Windows& windows, std::vector<std::int64_t> details,
               const std::function<std::optional<WindowPlan>()>& make,
               const std::function<void(const WindowPlan&)>& run);

}  // namespace cornu::internal::cpu::onednn
