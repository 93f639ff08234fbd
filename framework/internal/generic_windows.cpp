#include <cornu/framework/internal/generic_windows.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include <cornu/framework/ops.h>

namespace cornu::internal::generic {

namespace {

/// One place in the window, and the windows in which it is not padding.
struct Tap {
  std::vector<Index> place, cells{kAll}, windows{kAll};

  Tensor of_kernel(const Tensor& kernel) const { return get_item(kernel, place); }
  Tensor of_input(const Tensor& x) const { return get_item(x, cells); }
  Tensor of_output(const Tensor& y) const { return get_item(y, windows); }
};

using TapVisitor = std::function<void(const Tap&)>;

/// In row-major order. `outer` has the axes that are settled.
void for_each_tap(const Windows& w, const TapVisitor& visit, const Tap& outer = {}) {
  const int axis = static_cast<int>(outer.place.size());
  if (axis == w.rank()) return visit(outer);
  const std::int64_t stride = w.strides[axis], last_cell = w.input[axis + 1] - 1;
  for (std::int64_t k = 0; k < w.size[axis]; ++k) {
    const std::int64_t shift = k * w.dilation[axis] - w.before[axis];
    if (shift > last_cell) break;
    const std::int64_t first = shift >= 0 ? 0 : (stride - 1 - shift) / stride;
    const std::int64_t last = std::min((last_cell - shift) / stride, w.output[axis + 1] - 1);
    if (first > last) continue;
    Tap tap = outer;
    tap.place.emplace_back(k);
    tap.cells.emplace_back(Slice{first * stride + shift, last * stride + shift + 1, stride});
    tap.windows.emplace_back(Slice{first, last + 1});
    for_each_tap(w, visit, tap);
  }
}

/// (..., groups * n) as a matrix for each group: (groups, rows, n).
Tensor by_group(const Windows& w, const Tensor& x) {
  return swapaxes(reshape(x, {kAnySize, w.groups, x.shape().back() / w.groups}), 0, 1);
}

void add_to(const Tensor& total, const Tensor& more) { total.assign(total + more); }

void add_groups_to(const Tensor& total, const Tensor& matrices) {
  add_to(total, reshape(swapaxes(matrices, 0, 1), total.shape()));
}

Tensor window_sums(const Windows& w, const Tensor& x, const Shape& shape) {
  Tensor y = zeros(shape, x.dtype());
  for_each_tap(w, [&](const Tap& tap) { add_to(tap.of_output(y), tap.of_input(x)); });
  return y;
}

/// How many cells of each window are not padding.
Tensor window_counts(const Windows& w, DType dtype) {
  return window_sums(w, ones(w.input.with(0, 1).with(-1, 1), dtype),
                     w.output.with(0, 1).with(-1, 1));
}

/// Visits each tap with a mask of the windows in which it is the first to hold the maximum.
void for_each_winner(const Windows& w, const Tensor& x, const Tensor& y,
                     const std::function<void(const Tap&, const Tensor&)>& visit) {
  const Tensor undecided = ones(w.output, DType::bool_);
  for_each_tap(w, [&](const Tap& tap) {
    const Tensor values = tap.of_input(x), open = tap.of_output(undecided);
    const Tensor wins = open & ((values == tap.of_output(y)) | isnan(values));
    open.assign(open ^ wins);
    visit(tap, wins);
  });
}

}  // namespace

Tensor convolve(const Windows& windows, const Tensor& x, const Tensor& kernel, const Tensor& bias) {
  const Tensor y = zeros(windows.output, x.dtype());
  for_each_tap(windows, [&](const Tap& tap) {
    add_groups_to(tap.of_output(y), matmul(by_group(windows, tap.of_input(x)),
                                           by_group(windows, tap.of_kernel(kernel))));
  });
  return bias.defined() ? y + bias : y;
}

Tensor input_gradient(const Windows& windows, const Tensor& dy, const Tensor& kernel) {
  Tensor dx = zeros(windows.input, dy.dtype());
  for_each_tap(windows, [&](const Tap& tap) {
    const Tensor back = swapaxes(by_group(windows, tap.of_kernel(kernel)), 1, 2);
    add_groups_to(tap.of_input(dx), matmul(by_group(windows, tap.of_output(dy)), back));
  });
  return dx;
}

Tensor kernel_gradient(const Windows& windows, const Tensor& x, const Tensor& dy) {
  Tensor dkernel = zeros(windows.kernel(), x.dtype());
  for_each_tap(windows, [&](const Tap& tap) {
    const Tensor columns = swapaxes(by_group(windows, tap.of_input(x)), 1, 2);
    add_groups_to(tap.of_kernel(dkernel), matmul(columns, by_group(windows, tap.of_output(dy))));
  });
  return dkernel;
}

Tensor average_pool(const Windows& windows, const Tensor& x) {
  return window_sums(windows, x, windows.output) / window_counts(windows, x.dtype());
}

Tensor average_pool_gradient(const Windows& windows, const Tensor& dy) {
  const Tensor shares = dy / window_counts(windows, dy.dtype());
  Tensor dx = zeros(windows.input, dy.dtype());
  for_each_tap(windows, [&](const Tap& tap) { add_to(tap.of_input(dx), tap.of_output(shares)); });
  return dx;
}

Tensor max_pool(const Windows& windows, const Tensor& x) {
  Tensor y = full(windows.output, -std::numeric_limits<double>::infinity(), x.dtype());
  for_each_tap(windows, [&](const Tap& tap) {
    const Tensor best = tap.of_output(y);
    best.assign(maximum(best, tap.of_input(x)));
  });
  return y;
}

Tensor send_to_winners(const Windows& windows, const Tensor& x, const Tensor& y, const Tensor& dy) {
  Tensor dx = zeros(windows.input, dy.dtype());
  for_each_winner(windows, x, y, [&](const Tap& tap, const Tensor& wins) {
    add_to(tap.of_input(dx), where(wins, tap.of_output(dy), 0));
  });
  return dx;
}

Tensor take_from_winners(const Windows& windows, const Tensor& x, const Tensor& y,
                         const Tensor& values) {
  Tensor taken = zeros(windows.output, values.dtype());
  for_each_winner(windows, x, y, [&](const Tap& tap, const Tensor& wins) {
    add_to(tap.of_output(taken), where(wins, tap.of_input(values), 0));
  });
  return taken;
}

}  // namespace cornu::internal::generic
