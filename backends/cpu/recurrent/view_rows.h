#pragma once

#include <cstdint>

#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// The rows of an optional view of rank 2 or 3.
template <class T>
class Rows {
 public:
  Rows() = default;
  explicit Rows(const View& view) : data_(view.as<T>()) {
    if (data_ == nullptr) return;
    outer_stride_ = view.shape[0] > 1 ? view.strides[0] : 0;
    inner_stride_ = view.shape.rank() == 3 ? view.strides[1] : 0;
  }

  bool present() const { return data_ != nullptr; }
  /// Null if the view is absent. A first axis of size 1 broadcasts.
  T* at(std::int64_t outer, std::int64_t inner = 0) const {
    return data_ + outer * outer_stride_ + inner * inner_stride_;
  }

 private:
  T* data_ = nullptr;
  std::int64_t outer_stride_ = 0;
  std::int64_t inner_stride_ = 0;
};

}  // namespace cornu::internal::cpu
