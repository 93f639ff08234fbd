#pragma once

#include <cstdint>
#include <optional>

#include <cornu/framework/tensors.h>

namespace cornu {

/// The sum over `axis`, by default over all. bool and uint8 are summed as int32.
Tensor sum(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The product. bool and uint8 are multiplied as int32.
Tensor prod(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The mean. That of integers is float32.
Tensor mean(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
///@{
/// The largest or smallest value over `axis`; for two operands see `maximum` and `minimum`. NaN
/// wins. Ties share the gradient.
Tensor max(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
///@}
/// The variance, which divides by the count and not by one less.
Tensor var(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The root of `var`: keras.ops.std, whose name C++ has taken.
Tensor stddev(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Whether some element is not zero.
Tensor any(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Whether no element is zero.
Tensor all(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

///@{
/// The first position of the largest or smallest value, as int32. With no axis, `x` is flattened
/// first.
Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
///@}
/// The running sums. With no axis, `x` is flattened first.
Tensor cumsum(const Tensor& x, std::optional<int> axis = {});

/// The `k` largest values along the last axis, largest first, and their int32 positions.
Tensors top_k(const Tensor& x, std::int64_t k);

}  // namespace cornu
