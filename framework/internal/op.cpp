#include <cornu/framework/internal/op.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {

namespace {

void refuse_symbolic(const Op& op, const Tensor& input) {
  if (input.is_symbolic()) {
    fail<UnsupportedError>(
        "{} was given a symbolic tensor, which only layers take. Put the op in a layer of your "
        "own.",
        op.name());
  }
}

/// The backend that holds the inputs, or nullptr if one is a placeholder.
Backend* common_backend(const Op& op, const Tensors& inputs) {
  Backend* backend = nullptr;
  bool has_values = true;
  for (const Tensor& input : inputs) {
    if (!input.defined()) continue;
    refuse_symbolic(op, input);
    const Storage* storage = impl(input).storage.get();
    has_values = has_values && storage != nullptr;
    if (storage == nullptr) continue;
    if (backend != nullptr && backend != storage->backend) {
      fail<DeviceError>(
          "{} needs its tensors on one device, but got {} and {}. Move one with to().", op.name(),
          backend->device(), storage->backend->device());
    }
    backend = storage->backend;
  }
  if (!has_values) return nullptr;
  return backend != nullptr ? backend : &current_backend();
}

}  // namespace

Tensors execute(const Op& op, const Tensors& inputs, std::span<const Spec> results,
                std::shared_ptr<SavedState>* saved) {
  Backend* backend = common_backend(op, inputs);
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
