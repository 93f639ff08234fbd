#include <cornu/backends/cuda/index_checks.h>

#include <algorithm>
#include <optional>
#include <vector>

#include <cornu/backends/common/index_errors.h>

namespace cornu::internal::cuda {
namespace {

struct Range {
  std::int64_t lowest, end;
};

/// Searches the axes from `axis` on, in row-major order.
template <class Index>
std::optional<std::int64_t> search(const Index* values, const View& view, int axis, Range range) {
  const std::int64_t stride = view.strides[axis], size = stride == 0 ? 1 : view.shape[axis];
  const bool is_last = axis + 1 == view.shape.rank();
  for (std::int64_t i = 0; i < size; ++i) {
    const Index* at = values + i * stride;
    if (is_last) {
      if (*at < range.lowest || *at >= range.end) return *at;
    } else if (const auto found = search(at, view, axis + 1, range)) {
      return found;
    }
  }
  return {};
}

template <class Index>
std::optional<std::int64_t> first_outside(Context& context, const View& view, Range range) {
  // Without the axes that repeat, a list of tokens is searched in one loop.
  View distinct{view.data, view.dtype, {}, {}};
  std::int64_t first = 0, last = 0;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    const std::int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    if (reach == 0 && (axis + 1 < view.shape.rank() || distinct.shape.rank() > 0)) continue;
    distinct.shape.push_back(view.shape[axis]);
    distinct.strides.push_back(view.strides[axis]);
    (reach < 0 ? first : last) += reach;
  }
  if (view.host != nullptr) return search(static_cast<const Index*>(view.host), distinct, 0, range);
  std::vector<Index> values(last - first + 1);
  context.download(view.as<Index>() + first, values.data(), values.size() * sizeof(Index));
  return search(values.data() - first, distinct, 0, range);
}

std::optional<std::int64_t> first_outside(Context& context, const View& view, Range range) {
  return view.dtype == DType::int64 ? first_outside<std::int64_t>(context, view, range)
                                    : first_outside<std::int32_t>(context, view, range);
}

}  // namespace

void check_indices(Context& context, const View& indices, std::int64_t size, bool from_end) {
  const Range range{from_end ? -size : 0, size};
  if (const auto index = first_outside(context, indices, range)) {
    refuse_index(*index, range.lowest, size);
  }
}

void check_labels(Context& context, const View& labels, std::int64_t classes) {
  if (const auto label = first_outside(context, labels, {0, classes})) {
    refuse_label(*label, classes);
  }
}

}  // namespace cornu::internal::cuda
