#include <cornu/backends/cpu/copy.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <cornu/backends/cpu/cursor.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/map.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

constexpr std::int64_t kTile = 32;

/// The axis along which `view` is contiguous, if it is long enough to make tiles from; or -1.
int tile_axis(const View& view) {
  for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
    if (view.strides[axis] == 1 && view.shape[axis] >= 4) return axis;
  }
  return -1;
}

/// For `x` contiguous along `row_axis` and `out` along `column_axis`. Going tile by tile uses all
/// of each cache line on both sides.
void copy_transposed(const View& x, int row_axis, const View& out, int column_axis) {
  const std::int64_t rows = x.shape[row_axis], columns = x.shape[column_axis];
  const auto corners = [&](View view) {
    for (const int axis : {row_axis, column_axis}) {
      view.shape[axis] = (view.shape[axis] + kTile - 1) / kTile;
      view.strides[axis] *= kTile;
    }
    return view;
  };
  const View from = corners(x), to = corners(out);
  const Shape tile_steps = row_major(from.shape);
  const std::int64_t tile_size = std::min(rows, kTile) * std::min(columns, kTile);
  parallel_for(
      from.shape.count(), kLightGrain / tile_size, [&](std::int64_t begin, std::int64_t end) {
        Cursor source(from, begin), target(to, begin);
        for (std::int64_t tile = begin; tile < end; ++tile, source.advance(1), target.advance(1)) {
          const auto extent = [&](int axis) {
            return std::min(kTile,
                            x.shape[axis] - tile / tile_steps[axis] % from.shape[axis] * kTile);
          };
          transpose(source.data(), x.strides[column_axis], target.data(), out.strides[row_axis],
                    extent(row_axis), extent(column_axis), size_of(x.dtype));
        }
      });
}

void copy_in_order(const View& x, const View& out) {
  if (x.dtype == out.dtype && x.shape.rank() > 1) {
    const int row_axis = tile_axis(x), column_axis = tile_axis(out);
    if (row_axis >= 0 && column_axis >= 0 && row_axis != column_axis &&
        x.strides[column_axis] != 0) {
      return copy_transposed(x, row_axis, out, column_axis);
    }
  }
  map(cast_kernel(x.dtype, out.dtype), {{x, x.dtype}}, {out, out.dtype});
}

}  // namespace

void sort_axes(View& x, View& out) {
  for (int next = 1; next < out.shape.rank(); ++next) {
    for (int axis = next; axis > 0 && std::abs(out.strides[axis - 1]) < std::abs(out.strides[axis]);
         --axis) {
      for (Shape* list : {&x.shape, &x.strides, &out.shape, &out.strides})
        std::swap((*list)[axis - 1], (*list)[axis]);
    }
  }
}

void copy(const View& x, const View& out) {
  if (contiguous_count(out) > 0) return copy_in_order(x, out);
  View from = x, to = out;
  sort_axes(from, to);
  copy_in_order(from, to);
}

void fill(Scalar value, const View& out) {
  const bool is_real = is_floating(value.default_dtype()) || is_floating(out.dtype);
  const double real = value.as_double();
  const std::int64_t integer = value.as_integer();
  std::uint64_t element = 0;
  cast_kernel(is_real ? DType::float64 : DType::int64,
              out.dtype)({.inputs = {is_real ? static_cast<const void*>(&real) : &integer},
                          .out = &element,
                          .count = 1});
  if (const std::int64_t count = contiguous_count(out); element == 0 && count > 0) {
    const auto size = static_cast<std::int64_t>(size_of(out.dtype));
    return parallel_for(count * size, 8 * kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      std::memset(out.as<std::byte>() + begin, 0, end - begin);
    });
  }
  View repeated{&element, out.dtype, out.shape, out.shape};
  for (int axis = 0; axis < out.shape.rank(); ++axis) repeated.strides[axis] = 0;
  copy(repeated, out);
}

void Widened::make_copy(bool load) {
  buffer_ = Buffer(original_.shape.count() * sizeof(float));
  copy_ = {buffer_.data(), DType::float32, original_.shape, row_major(original_.shape)};
  if (load) copy(original_, *copy_);
}

}  // namespace cornu::internal::cpu
