#pragma once

#include <cstddef>
#include <cstdint>

#include <cornu/backends/common/portable.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cuda {

/// The sizes of a recurrent call, in a form that a kernel can take.
struct CallSizes {
  std::int64_t rows, steps, features, units;
  int gates, directions;
  DType dtype;

  static CallSizes of(const RecurrentCall& call) {
    const Shape& x = call.input.shape;
    return {x[0],
            x[1],
            x[2],
            call.spec.units,
            gate_count(call.spec.cell),
            call.direction_count,
            call.input.dtype};
  }

  /// The elements in one state of every direction.
  CORNU_PORTABLE std::int64_t states() const { return directions * rows * units; }
  /// The steps of all rows.
  CORNU_PORTABLE std::int64_t positions() const { return rows * steps; }
  /// The width of a kernel.
  CORNU_PORTABLE std::int64_t columns() const { return gates * units; }

  std::size_t bytes(std::int64_t elements) const { return elements * size_of(dtype); }
  void* advance(void* data, std::int64_t elements) const {
    return static_cast<std::byte*>(data) + bytes(elements);
  }
};

/// Where element `index` of a packed (outer, n, inner) lies.
struct Place {
  CORNU_PORTABLE Place(std::int64_t index, std::int64_t n, std::int64_t inner_size)
      : outer(index / inner_size / n), middle(index / inner_size % n), inner(index % inner_size) {}

  std::int64_t outer, middle, inner;
};

/// A direction's `output` or the gradient of it, which may be absent.
template <class T>
struct Outputs {
  T* data;
  std::int64_t row_stride, step_stride;

  static Outputs of(const View& view) {
    if (!view.present()) return {};
    return {view.as<T>(), view.strides[0], view.shape.rank() == 3 ? view.strides[1] : 0};
  }

  CORNU_PORTABLE T& at(std::int64_t row, std::int64_t step, std::int64_t unit) const {
    return data[row * row_stride + step * step_stride + unit];
  }
  CORNU_PORTABLE T or_zero(std::int64_t row, std::int64_t step, std::int64_t unit) const {
    return data == nullptr ? 0 : at(row, step, unit);
  }
};

template <class T>
CORNU_PORTABLE T value_or(const T* optional, std::int64_t index, int otherwise) {
  return optional == nullptr ? static_cast<T>(otherwise) : optional[index];
}

template <class T>
CORNU_PORTABLE void store_if_wanted(T* optional, std::int64_t index, T value) {
  if (optional != nullptr) optional[index] = value;
}

/// Calls `function` with a float or a double.
template <class Function>
void with_real(DType dtype, const Function& function) {
  dtype == DType::float64 ? function(double{}) : function(float{});
}

}  // namespace cornu::internal::cuda
