#pragma once

// The elements of a string tensor are codes: int64 positions in a list of texts that its storage
// shares. Code 0 is always the empty string. Backends see the codes alone.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/tensors.h>

namespace cornu::internal {

class Op;
struct Spec;

using Texts = std::shared_ptr<const std::vector<std::string>>;

inline bool is_string(const Tensor& x) { return x.defined() && x.dtype() == DType::string; }

/// The codes of a string tensor, as a view. Any other tensor is returned as it is.
Tensor codes_of(const Tensor& x);
/// The strings that new int64 `codes` on the CPU stand for.
Tensor with_texts(const Tensor& codes, Texts texts);
/// `codes`, which were copied out of `codes_of(source)`, in the dtype of `source`.
Tensor decoded_like(const Tensor& codes, const Tensor& source);
/// The elements in row-major order. They last until `x` is assigned to or destroyed.
std::vector<std::string_view> string_views(const Tensor& x);

/// Whether strings go into an op or come out of it.
bool involves_strings(const Tensors& inputs, std::span<const Spec> results);
/// Runs such an op if it only moves elements about, and refuses it otherwise.
Tensors execute_on_strings(const Op& op, const Tensors& inputs, std::span<const Spec> results);
/// `Tensor::assign`, where either holds strings.
void assign_strings(const Tensor& target, const Tensor& value);

}  // namespace cornu::internal
