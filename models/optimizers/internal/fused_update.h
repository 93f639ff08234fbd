#pragma once

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/tensor_impl.h>

namespace cornu::internal {

/// The backend of `weight` if it will make the fused `call`, or else nullptr.
inline Backend* fusing_backend(FusedCall call, const Tensor& weight) {
  Backend& backend = backend_of(weight);
  return fuses(backend, call, weight.dtype()) ? &backend : nullptr;
}

/// `view_for_update`, for a slot that the options may leave out.
inline View optional_slot(const Tensor& slot) {
  return slot.defined() ? view_for_update(slot) : View{};
}

}  // namespace cornu::internal
