// The operations of keras.ops that reduce, reshape, index, join and multiply arrays.

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/fields.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/einsum.h>
#include <cornu/layers/internal/tensor_config.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

namespace {

using Call = const OperationCall&;
using T = const Tensor&;

Tensor flattened(T x) { return reshape(x, {x.size()}); }
Tensor in_given_dtype(Call c) { return cast(c.x(), c.dtype().value_or(c.x().dtype())); }

template <Tensor (*function)(T, const Axes&, bool)>
OperationRule reduction(std::string_view name, std::string_view module = kNumpy) {
  return {
      name, module, "x", "axis keepdims initial dtype", Steps::along_axis, [](Call c) -> Tensors {
        c.refuse("initial");
        return function(in_given_dtype(c), c.axes(), c.flag("keepdims"));
      }};
}

template <Tensor (*function)(T, std::optional<int>, bool)>
OperationRule position_of(std::string_view name) {
  return {name, kNumpy, "x", "axis keepdims", Steps::along_axis, [](Call c) -> Tensors {
            return function(c.x(), c.optional_axis(), c.flag("keepdims"));
          }};
}

Tensor ptp(T x, const Axes& axis, bool keep) { return max(x, axis, keep) - min(x, axis, keep); }
Tensor count_nonzero(T x, const Axes& axis, bool keep) { return sum(x != 0, axis, keep); }
Tensor nansum(T x, const Axes& axis, bool keep) { return sum(where(isnan(x), 0, x), axis, keep); }

Tensor nanmean(T x, const Axes& axis, bool keep) {
  return nansum(x, axis, keep) / sum(~isnan(x), axis, keep);
}

Tensors average(Call c) {
  Tensor weights = c.optional_tensor(1);
  const Tensor x = c.x();
  if (!weights.defined()) return mean(x, c.axes());
  if (weights.rank() == 1 && x.rank() > 1) {
    for (int axis = x.shape().position(c.axis(0)) + 1; axis < x.rank(); ++axis)
      weights = expand_dims(weights, -1);
  }
  return sum(x * weights, c.axes()) / sum(broadcast_to(weights, x.shape()), c.axes());
}

Tensor argsort(T x, int axis) {
  const Tensor rows = moveaxis(is_floating(x.dtype()) ? x : cast(x, DType::int64), axis, -1);
  // Reversed twice, so that equal values stay in order and NaN comes last.
  const std::int64_t count = rows.shape().back();
  return moveaxis(count - 1 - flip(top_k(flip(rows, -1), count)[1], -1), -1, axis);
}

Tensor sort(T x, int axis) { return take_along_axis(x, argsort(x, axis), axis); }

Tensor median(T x, const Axes& axis, bool keep) {
  const Shape axes = axis.resolve(x.shape());
  Shape order, rows, kept = x.shape();
  for (int i = 0; i < x.rank(); ++i) {
    if (std::find(axes.begin(), axes.end(), i) != axes.end()) {
      kept[i] = 1;
    } else {
      order.push_back(i);
      rows.push_back(x.shape()[i]);
    }
  }
  for (const std::int64_t i : axes) order.push_back(i);
  const Tensor sorted = sort(reshape(transpose(x, order), rows.inserted(-1, kAnySize)), -1);
  const std::int64_t count = sorted.shape().back();
  Tensor middle = mean(sorted[{kEllipsis, Slice{(count - 1) / 2, count / 2 + 1}}], -1);
  middle = where(any(isnan(sorted), -1), std::nan(""), middle);
  return keep ? reshape(middle, kept) : middle;
}

Tensors cumulative_product(Call c) {
  const Tensor x = c.has("axis") ? in_given_dtype(c) : flattened(in_given_dtype(c));
  Tensors products = unstack(x, c.axis(0));
  for (std::size_t i = 1; i < products.size(); ++i) products[i] = products[i] * products[i - 1];
  return products.empty() ? x : stack(products, c.axis(0));
}

/// `x[:, ..., part]`, with `part` on `axis`.
Tensor along(T x, int axis, const Slice& part) {
  std::vector<Index> key(x.shape().position(axis), kAll);
  key.emplace_back(part);
  return get_item(x, key);
}

Tensors differences(Call c) {
  Tensor x = c.x();
  const int axis = c.axis(-1);
  for (std::int64_t n = c.integer("n", 1); n > 0 && x.shape()[axis] > 0; --n)
    x = along(x, axis, {.start = 1}) - along(x, axis, {.stop = -1});
  return x;
}

Tensors rolled(Call c) {
  Tensor x = c.has("axis") ? c.x() : flattened(c.x());
  const Shape shifts = c.sizes("shift"), axes = c.has("axis") ? c.sizes("axis") : Shape{0};
  for (int i = 0; i < std::max(shifts.rank(), axes.rank()) && x.size() > 0; ++i) {
    const int axis = ConfigCodec<int>::read(axes[axes.rank() == 1 ? 0 : i]);
    const std::int64_t cut = -(shifts[shifts.rank() == 1 ? 0 : i] % x.shape()[axis]);
    x = concatenate({along(x, axis, {.start = cut}), along(x, axis, {.stop = cut})}, axis);
  }
  return reshape(x, c.x().shape());
}

Tensors padded(Call c) {
  const Tensor x = c.x();
  const Tensor given = cast(tensor_from_config(c.value("pad_width")), DType::int64).to(Device());
  const auto sizes = broadcast_to(given, {x.rank(), 2}).to_vector<std::int64_t>();
  std::vector<std::pair<std::int64_t, std::int64_t>> widths;
  for (std::size_t i = 0; i < sizes.size(); i += 2) widths.emplace_back(sizes[i], sizes[i + 1]);
  return pad(x, widths,
             {.mode = c.word("mode", "constant"),
              .constant_values = c.has("constant_values") ? c.number("constant_values") : 0});
}

Tensors expanded(Call c) {
  const Shape given = c.sizes("axis");
  Shape ones = c.x().shape();
  for (int i = 0; i < given.rank(); ++i) ones.push_back(1);
  const Shape resolved = Axes(given).resolve(ones);
  std::vector<int> axes(resolved.begin(), resolved.end());
  std::sort(axes.begin(), axes.end());
  Tensor x = c.x();
  for (const int axis : axes) x = expand_dims(x, axis);
  return x;
}

Tensors moved_axes(Call c) {
  const Tensor x = c.x();
  const Shape from = c.axes("source").resolve(x.shape()),
              to = c.axes("destination").resolve(x.shape());
  if (from.rank() != to.rank()) fail("source and destination must have as many axes.");
  Shape order;
  for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
    const auto* placed = std::find(to.begin(), to.end(), axis);
    while (std::find(from.begin(), from.end(), next) != from.end()) ++next;
    order.push_back(placed != to.end() ? from.begin()[placed - to.begin()] : next++);
  }
  return transpose(x, order);
}

/// A size of None is the one that `x` has there.
Tensors broadcast(Call c) {
  Shape shape = c.sizes("shape");
  for (int axis = -1; axis >= -std::min(shape.rank(), c.x().rank()); --axis) {
    if (shape[axis] == kAnySize) shape[axis] = c.x().shape()[axis];
  }
  return broadcast_to(c.x(), shape);
}

Tensors parts(Call c) {
  const Config& cuts = c.value("indices_or_sections");
  if (!cuts.is_list()) return split(c.x(), cuts.as_integer(), c.axis(0));
  return split(c.x(), ConfigCodec<std::vector<std::int64_t>>::read(cuts), c.axis(0));
}

Tensors item(Call c) {
  const Tensor& key = c.tensor_if_any(1);
  return key.defined() ? take(c.x(), key, 0) : get_item(c.x(), subscript_of(c.value("key")));
}

Tensors joined_at_rank(Tensors xs, int least_rank, int axis) {
  for (Tensor& x : xs) {
    while (x.rank() < least_rank) x = expand_dims(x, x.rank() < 2 ? 0 : -1);
  }
  return concatenate(xs, xs.empty() ? 0 : std::min(axis, xs[0].rank() - 1));
}

/// 0, 1, 2... along `axis`. The sizes of a placeholder may be too large to count through.
Tensor positions(T x, int axis) {
  const std::int64_t size = x.shape()[axis];
  return is_placeholder(x) ? placeholder({size}, DType::int32) : arange(size);
}

Tensor diagonal(Call c) {
  const Tensor x = c.x();
  const Shape axes = Axes({c.axis(0, "axis1"), c.axis(1, "axis2")}).resolve(x.shape());
  const auto first = static_cast<int>(axes[0]), second = static_cast<int>(axes[1]);
  const Tensor matrices = moveaxis(moveaxis(x, first, -1), second - (second > first ? 1 : 0), -1);
  const std::int64_t offset = c.axis(0, "offset");
  const Tensor corner = along(matrices, offset < 0 ? -2 : -1, {.start = std::abs(offset)});
  const Slice part{.stop = std::min(corner.shape()[-2], corner.shape()[-1])};
  return einsum("...ii->...i", {along(along(corner, -2, part), -1, part)});
}

/// Windows of the last axis, as (..., windows, sequence_length).
Tensors sequences(Call c) {
  const Tensor x = c.x();
  const std::int64_t length = c.integer("sequence_length"), stride = c.integer("sequence_stride");
  if (length < 1 || stride < 1) fail("sequence_length and sequence_stride must be at least 1.");
  if (length > x.shape().back())
    fail<ShapeError>("sequence_length is {}, which is too long for {}.", length, x.shape());
  const std::int64_t count = (x.shape().back() - length) / stride + 1;
  if (is_placeholder(x))
    return placeholder(x.shape().with(-1, count).inserted(-1, length), x.dtype());
  return take(x, expand_dims(arange(count) * stride, 1) + arange(length), -1);
}

Tensor triangle(Call c, bool lower) {
  const Tensor x = c.x();
  const Tensor above = positions(x, -1) - expand_dims(positions(x, -2), 1);
  return where(lower ? above <= c.integer("k", 0) : above >= c.integer("k", 0), x, false);
}

Tensor contract(T a, T b, const Shape& a_axes, const Shape& b_axes) {
  Shape result;
  const auto as_matrix = [&](T x, const Shape& given) {
    const Shape axes = Axes(given).resolve(x.shape());
    Shape order, free, summed;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::find(axes.begin(), axes.end(), axis) != axes.end()) continue;
      order.push_back(axis);
      free.push_back(x.shape()[axis]);
      result.push_back(x.shape()[axis]);
    }
    for (const std::int64_t axis : axes) {
      order.push_back(axis);
      summed.push_back(x.shape()[static_cast<int>(axis)]);
    }
    return reshape(transpose(x, order), {free.count(), summed.count()});
  };
  const Tensor left = as_matrix(a, a_axes), right = as_matrix(b, b_axes);
  return reshape(matmul(left, transpose(right)), result);
}

Tensors tensordot(Call c) {
  Shape a_axes, b_axes;
  if (c.value("axes").is_list()) {
    const std::vector<Config>& both = c.value("axes").as_list();
    if (both.size() != 2) fail("axes must be a count or a pair, but is {}.", c.value("axes"));
    const auto listed = [](const Config& axes) -> Shape {
      return ConfigCodec<std::vector<int>>::read(axes.is_list() ? axes : Config::list({axes}));
    };
    a_axes = listed(both[0]);
    b_axes = listed(both[1]);
  } else {
    for (std::int64_t count = c.integer("axes", 2), i = 0; i < count; ++i) {
      a_axes.push_back(i - count);
      b_axes.push_back(i);
    }
  }
  return contract(c.tensor(0), c.tensor(1), a_axes, b_axes);
}

Tensors dot(Call c) {
  const Tensor a = c.tensor(0), b = c.tensor(1);
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return contract(a, b, {-1}, {b.rank() == 1 ? -1 : -2});
}

}  // namespace

std::vector<OperationRule> array_operations() {
  return {
      reduction<all>("All"),
      reduction<any>("Any"),
      reduction<count_nonzero>("CountNonzero"),
      reduction<logsumexp>("Logsumexp", kMath),
      reduction<max>("Amax"),
      reduction<max>("Max"),
      reduction<mean>("Mean"),
      reduction<median>("Median"),
      reduction<min>("Amin"),
      reduction<min>("Min"),
      reduction<nanmean>("Nanmean"),
      reduction<nansum>("Nansum"),
      reduction<prod>("Prod"),
      reduction<ptp>("Ptp"),
      reduction<stddev>("Std"),
      reduction<sum>("Sum"),
      reduction<var>("Var"),
      position_of<argmax>("Argmax"),
      position_of<argmin>("Argmin"),
      {"Average", kNumpy, "x weights", "axis", Steps::along_axis, average},
      {"Cumprod", kNumpy, "x", "axis dtype", Steps::along_axis, cumulative_product},
      {"Cumsum", kNumpy, "x", "axis dtype", Steps::along_axis,
       [](Call c) -> Tensors { return cumsum(in_given_dtype(c), c.optional_axis()); }},
      {"Diff", kNumpy, "a", "n axis", Steps::along_last, differences},
      {"Argsort", kNumpy, "x", "axis", Steps::along_axis,
       [](Call c) -> Tensors {
         return argsort(c.has("axis") ? c.x() : flattened(c.x()), c.axis(0));
       }},
      {"Sort", kNumpy, "x", "axis", Steps::along_axis,
       [](Call c) -> Tensors { return sort(c.has("axis") ? c.x() : flattened(c.x()), c.axis(0)); }},
      {"TopK", kMath, "x", "k sorted", Steps::along_last,
       [](Call c) { return top_k(c.x(), c.integer("k")); }},

      {"BroadcastTo", kNumpy, "x", "shape", Steps::mixed, broadcast},
      {"ExpandDims", kNumpy, "x", "axis", Steps::new_axis, expanded},
      {"Flip", kNumpy, "x", "axis", Steps::along_axis,
       [](Call c) -> Tensors { return flip(c.x(), c.axes()); }},
      {"Fliplr", kNumpy, "x", "", Steps::mixed, [](Call c) -> Tensors { return flip(c.x(), 1); }},
      {"Flipud", kNumpy, "x", "", Steps::mixed, [](Call c) -> Tensors { return flip(c.x(), 0); }},
      {"Moveaxis", kNumpy, "x", "source destination", Steps::mixed, moved_axes},
      {"Pad", kNumpy, "x constant_values", "pad_width mode", Steps::mixed, padded},
      {"Ravel", kNumpy, "x", "", Steps::mixed, [](Call c) -> Tensors { return flattened(c.x()); }},
      {"Repeat", kNumpy, "x", "repeats axis", Steps::along_axis,
       [](Call c) -> Tensors { return repeat(c.x(), c.integer("repeats"), c.optional_axis()); }},
      {"Reshape", kNumpy, "x", "newshape", Steps::mixed,
       [](Call c) -> Tensors { return reshape(c.x(), c.sizes("newshape")); }},
      {"Roll", kNumpy, "x", "shift axis", Steps::along_axis, rolled},
      {"Squeeze", kNumpy, "x", "axis", Steps::along_axis,
       [](Call c) -> Tensors { return squeeze(c.x(), c.axes()); }},
      {"Swapaxes", kNumpy, "x", "axis1 axis2", Steps::mixed,
       [](Call c) -> Tensors { return swapaxes(c.x(), c.axis(0, "axis1"), c.axis(0, "axis2")); }},
      {"Tile", kNumpy, "x", "repeats", Steps::mixed,
       [](Call c) -> Tensors { return tile(c.x(), c.sizes("repeats")); }},
      {"Transpose", kNumpy, "x", "axes", Steps::mixed,
       [](Call c) -> Tensors { return transpose(c.x(), c.axes("axes")); }},
      {"Tril", kNumpy, "x", "k", Steps::mixed, [](Call c) -> Tensors { return triangle(c, true); }},
      {"Triu", kNumpy, "x", "k", Steps::mixed,
       [](Call c) -> Tensors { return triangle(c, false); }},

      {"Diagonal", kNumpy, "x", "offset axis1 axis2", Steps::mixed,
       [](Call c) -> Tensors { return diagonal(c); }},
      {"Trace", kNumpy, "x", "offset axis1 axis2", Steps::mixed,
       [](Call c) -> Tensors { return sum(diagonal(c), -1); }},
      {"ExtractSequences", kMath, "x", "sequence_length sequence_stride", Steps::mixed, sequences},
      {"GetItem", kNumpy, "x key", "", Steps::subscript, item},
      {"Slice", kCore, "inputs start_indices", "shape", Steps::mixed,
       [](Call c) -> Tensors { return slice(c.x(), c.sizes("start_indices"), c.sizes("shape")); }},
      {"SliceUpdate", kCore, "inputs start_indices updates", "", Steps::mixed,
       [](Call c) -> Tensors {
         return slice_update(c.x(), c.sizes("start_indices"), c.tensor(2));
       }},
      {"Take", kNumpy, "x indices", "axis", Steps::mixed,
       [](Call c) -> Tensors { return take(c.x(), c.tensor(1), c.optional_axis()); }},
      {"TakeAlongAxis", kNumpy, "x indices", "axis", Steps::along_axis,
       [](Call c) -> Tensors { return take_along_axis(c.x(), c.tensor(1), c.optional_axis()); }},

      {"Append", kNumpy, "x1 x2", "axis", Steps::along_axis,
       [](Call c) -> Tensors {
         if (c.has("axis")) return concatenate({c.tensor(0), c.tensor(1)}, c.axis(0));
         return concatenate({flattened(c.tensor(0)), flattened(c.tensor(1))});
       }},
      {"Concatenate", kNumpy, "xs", "axis", Steps::along_axis,
       [](Call c) -> Tensors { return concatenate(c.tensors(0), c.axis(0)); }},
      {"Dstack", kNumpy, "xs", "", Steps::mixed,
       [](Call c) { return joined_at_rank(c.tensors(0), 3, 2); }},
      {"Hstack", kNumpy, "xs", "", Steps::mixed,
       [](Call c) { return joined_at_rank(c.tensors(0), 1, 1); }},
      {"Vstack", kNumpy, "xs", "", Steps::mixed,
       [](Call c) { return joined_at_rank(c.tensors(0), 2, 0); }},
      {"Stack", kNumpy, "x", "axis", Steps::new_axis,
       [](Call c) -> Tensors { return stack(c.tensors(0), c.axis(0)); }},
      {"Split", kNumpy, "x", "indices_or_sections axis", Steps::along_axis, parts},
      {"Unstack", kCore, "x", "num axis", Steps::along_axis,
       [](Call c) { return unstack(c.x(), c.axis(0)); }},

      {"Dot", kNumpy, "x1 x2", "", Steps::product, dot},
      {"Einsum", kNumpy, "*", "subscripts", Steps::mixed,
       [](Call c) -> Tensors { return einsum(c.word("subscripts", ""), c.all_tensors()); }},
      {"Inner", kNumpy, "x1 x2", "", Steps::product,
       [](Call c) -> Tensors { return contract(c.tensor(0), c.tensor(1), {-1}, {-1}); }},
      {"Matmul", kNumpy, "x1 x2", "", Steps::product,
       [](Call c) -> Tensors { return matmul(c.tensor(0), c.tensor(1)); }},
      {"Outer", kNumpy, "x1 x2", "", Steps::mixed,
       [](Call c) -> Tensors { return expand_dims(flattened(c.x()), 1) * flattened(c.tensor(1)); }},
      {"Tensordot", kNumpy, "x1 x2", "axes", Steps::mixed, tensordot},
  };
}

}  // namespace cornu::internal
