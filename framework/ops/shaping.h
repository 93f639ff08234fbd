#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/tensors.h>

namespace cornu {

/// A view in another shape, or a copy if `x` is not contiguous. One size may be -1.
Tensor reshape(const Tensor& x, const Shape& shape);
/// A view with the axes in that order; by default, reversed.
Tensor transpose(const Tensor& x, const Axes& axes = {});
/// A view with two axes exchanged.
Tensor swapaxes(const Tensor& x, int axis1, int axis2);
/// A view with one axis moved.
Tensor moveaxis(const Tensor& x, int source, int destination);
/// A view with a new axis of size 1.
Tensor expand_dims(const Tensor& x, int axis);
/// A view without those axes, which have size 1; by default, without all such.
Tensor squeeze(const Tensor& x, const Axes& axis = {});
/// A view that repeats the values to fill `shape`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// A view that runs backwards along `axis`; by default, along all.
Tensor flip(const Tensor& x, const Axes& axis = {});
/// Views of `sections` equal parts.
Tensors split(const Tensor& x, Integer sections, int axis = 0);
/// Views of the parts between cuts before each of `indices`, which must not decrease.
Tensors split(const Tensor& x, const std::vector<std::int64_t>& indices, int axis = 0);
/// The same, so that `{3}` is a list of one index and not a number of sections.
Tensors split(const Tensor& x, std::initializer_list<Integer> indices, int axis = 0);
/// A view of each slice along `axis`. Keras's `num` is not needed, so `axis` comes second.
Tensors unstack(const Tensor& x, int axis = 0);

/// Joins tensors along an axis that they have.
Tensor concatenate(const Tensors& xs, int axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& xs, int axis = 0);
/// Repeats the whole of `x` along each axis.
Tensor tile(const Tensor& x, const Shape& repeats);
/// Repeats each element in a run. With no axis, `x` is flattened first.
Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis = {});

/// The options of `pad`.
struct PadOptions {
  /// "constant", "reflect" or "symmetric", which repeats the value at the edge.
  std::string mode = "constant";
  Scalar constant_values = 0;
};

/// A larger copy. `pad_width` holds, for each axis, how many values go before and after.
Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
           const PadOptions& options = {});

}  // namespace cornu
