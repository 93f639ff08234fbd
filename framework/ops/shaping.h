#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/tensors.h>

namespace cornu {

// These return views, which share the values of `x`.

/// One size may be -1. Copies if `x` is not contiguous.
Tensor reshape(const Tensor& x, const Shape& shape);
/// With no axes, reverses them all.
Tensor transpose(const Tensor& x, const Axes& axes = {});
Tensor swapaxes(const Tensor& x, int axis1, int axis2);
Tensor moveaxis(const Tensor& x, int source, int destination);
Tensor expand_dims(const Tensor& x, int axis);
/// With no axis, removes every axis of size 1.
Tensor squeeze(const Tensor& x, const Axes& axis = {});
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor flip(const Tensor& x, const Axes& axis = {});
/// Cuts into `sections` equal parts.
Tensors split(const Tensor& x, Integer sections, int axis = 0);
/// Cuts before each of `indices`, which must not decrease.
Tensors split(const Tensor& x, const std::vector<std::int64_t>& indices, int axis = 0);
// Without this overload, `{3}` would be taken for a number of sections.
Tensors split(const Tensor& x, std::initializer_list<Integer> indices, int axis = 0);
Tensors unstack(const Tensor& x, int axis = 0);

// These copy.

Tensor concatenate(const Tensors& xs, int axis = 0);
Tensor stack(const Tensors& xs, int axis = 0);
Tensor tile(const Tensor& x, const Shape& repeats);
/// With no axis, `x` is flattened first.
Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis = {});

/// The options of `pad`.
struct PadOptions {
  /// "constant", "reflect" or "symmetric", which repeats the value at the edge.
  std::string mode = "constant";
  Scalar constant_values = 0;
};

/// `pad_width` holds, for each axis, how many values go before and after.
Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
           const PadOptions& options = {});

}  // namespace cornu
