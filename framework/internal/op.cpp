#include <cornu/framework/internal/op.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/string_codes.h>

namespace cornu::internal {

namespace {

void refuse_symbolic(const Op& op, const Tensor& input) {
  if (input.is_symbolic()) {
    fail<UnsupportedError>(
        "{} was given a symbolic tensor, but cannot be a node of a graph. Put it in a layer.",
        op.name());
  }
}

/// Null for a placeholder, and for an input that was left out.
Backend* holder_of(const Tensor& input) {
  return input.defined() && !is_placeholder(input) ? &backend_of(input) : nullptr;
}

/// The backend that holds the inputs, or nullptr if one is a placeholder.
Backend* common_backend(const Op& op, const Tensors& inputs) {
  Backend* backend = nullptr;
  bool has_values = true;
  for (const Tensor& input : inputs) {
    if (!input.defined()) continue;
    refuse_symbolic(op, input);
    backend = holder_of(input);
    has_values = has_values && backend != nullptr;
  }
  if (!has_values) return nullptr;
  return backend != nullptr ? backend : &current_backend();
}

}  // namespace

bool are_scattered(const Tensors& inputs) {
  const Backend* seen = nullptr;
  bool scattered = false;
  for (const Tensor& input : inputs) {
    if (!input.defined()) continue;
    const Backend* holder = holder_of(input);
    if (holder == nullptr) return false;  // Nothing will run.
    scattered = scattered || (seen != nullptr && seen != holder);
    seen = holder;
  }
  return scattered;
}

Tensors gathered(const Op& op, const Tensors& inputs) {
  Device target;
  for (const Tensor& input : inputs) {
    if (!input.defined() || input.device() == Device()) continue;
    if (target != Device() && target != input.device()) {
      fail<DeviceError>("{} needs its tensors on one GPU, but got {} and {}. Move one with to().",
                        op.name(), target, input.device());
    }
    target = input.device();
  }
  if (involves_strings(inputs, {})) target = Device();
  Tensors moved;
  for (const Tensor& input : inputs) moved.push_back(input.defined() ? input.to(target) : input);
  return moved;
}

Tensors execute(const Op& op, const Tensors& inputs, std::span<const Spec> results,
                std::shared_ptr<SavedState>* saved) {
  Backend* backend = common_backend(op, inputs);
  ProfileSpan span;
  if (profiling() && backend != nullptr) span.open_op(op.name(), *backend);
  if (involves_strings(inputs, results)) return execute_on_strings(op, inputs, results);
  Tensors outputs;
  outputs.reserve(results.size());
  for (const auto& [shape, dtype] : results) {
    outputs.push_back(backend != nullptr ? uninitialized(shape, dtype, *backend)
                                         : placeholder(shape, dtype));
  }
  const auto has_elements = [](const Spec& result) { return result.shape.count() > 0; };
  if (backend != nullptr && std::any_of(results.begin(), results.end(), has_elements)) {
    Forward call{*backend, inputs, outputs, saved != nullptr};
    op.run(call);
    if (saved != nullptr) *saved = std::move(call.saved);
  }
  return outputs;
}

Tensors make_views(const Op& op, const Tensor& base, std::span<const Layout> layouts) {
  refuse_symbolic(op, base);
  Tensors views;
  views.reserve(layouts.size());
  for (const Layout& layout : layouts) views.push_back(untracked_view(base, layout));
  return views;
}

}  // namespace cornu::internal
