#pragma once

#include <cstdint>
#include <optional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// bool and uint8 are summed as int32.
Tensor sum(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor prod(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// NaN wins. Ties share the gradient.
Tensor max(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Divides by the count, not by one less.
Tensor var(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// keras.ops.std, whose name C++ has taken.
Tensor stddev(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor logsumexp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor any(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor all(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

// With no axis, these work on the flattened tensor.

/// The first position of the largest value, as int32.
Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor cumsum(const Tensor& x, std::optional<int> axis = {});

/// The `k` largest values along the last axis, largest first, and their int32 positions.
Tensors top_k(const Tensor& x, std::int64_t k);

}  // namespace cornu
