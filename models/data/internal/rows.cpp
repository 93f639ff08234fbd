#include <cornu/models/data/internal/rows.h>

#include <algorithm>
#include <numeric>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/string_codes.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/indexing.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu {

using namespace internal;

namespace {

constexpr Tensors Batch::*kParts[] = {&Batch::x, &Batch::y, &Batch::sample_weight};

bool has_sample_mask(const Tensor& array) {
  return array.mask().defined() && array.mask().rank() > 0;
}

std::size_t row_bytes(const Tensor& array) {
  return array.shape().without(0).count() * size_of(array.dtype());
}

/// Padding for tensors like `like`, on the CPU. Strings are padded with empty ones.
Tensor filler(const Shape& shape, const Tensor& like, double value) {
  const DType dtype = like.dtype();
  const bool fits = is_floating(dtype) || value == 0;
  const BackendScope on_host(host_backend());
  if (!fits && (dtype == DType::string || full({}, value, dtype).item() != value)) {
    fail("Sequences of {} cannot be padded with {}, which is no such value.", dtype, value);
  }
  return decoded_like(full(shape, value, codes_of(like).dtype()), like);
}

Tensor pick_values(const Tensor& array, Positions positions) {
  const auto count = std::ssize(positions);
  const auto is_gap = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
  if (std::adjacent_find(positions.begin(), positions.end(), is_gap) == positions.end()) {
    return array[Slice{positions.front(), positions.front() + count}];
  }
  if (array.device() == Device() && array.size() > 0 && array[0].is_contiguous()) {
    const View from = view_of(codes_of(array));
    const Tensor rows = uninitialized(array.shape().with(0, count), from.dtype, host_backend());
    const std::size_t bytes = row_bytes(array);
    const auto stride = from.strides.front() * static_cast<std::int64_t>(size_of(from.dtype));
    char* to = view_of(rows).as<char>();
    for (const std::int64_t position : positions) {
      to = std::copy_n(from.as<char>() + position * stride, bytes, to);
    }
    return decoded_like(rows, array);
  }
  if (array.is_contiguous()) return take(array, Tensor::from_pointer(positions.data(), {count}), 0);
  Tensors rows;  // `take` would copy the whole array first.
  for (const std::int64_t position : positions) rows.push_back(array[position]);
  return stack(rows);
}

std::int64_t length_of(const Ragged& sequences, std::int64_t position) {
  return sequences.starts()[position + 1] - sequences.starts()[position];
}

std::int64_t longest_of(const Ragged& sequences, Positions positions) {
  std::int64_t longest = 0;
  for (const std::int64_t at : positions) longest = std::max(longest, length_of(sequences, at));
  return longest;
}

Tensor padded_rows(const Ragged& sequences, Positions positions, std::int64_t steps,
                   const Padding& padding, bool cut_start) {
  const Tensor& values = sequences.values();
  const Shape shape = values.shape().with(0, steps).inserted(0, std::ssize(positions));
  const Tensor rows = filler(shape, values, padding.value);
  const Tensor mask = zeros({positions.size(), steps}, DType::bool_);
  const auto bytes = static_cast<std::int64_t>(row_bytes(values));
  const char* from = view_of(codes_of(values)).as<char>();
  char *to = view_of(codes_of(rows)).as<char>(), *kept = view_of(mask).as<char>();
  for (std::int64_t row = 0; row < std::ssize(positions); ++row) {
    const std::int64_t whole = length_of(sequences, positions[row]);
    const std::int64_t length = std::min(whole, steps);
    const std::int64_t first =
        sequences.starts()[positions[row]] + (cut_start ? whole - length : 0);
    const std::int64_t at = row * steps + (padding.before ? steps - length : 0);
    std::copy_n(from + first * bytes, length * bytes, to + at * bytes);
    std::fill_n(kept + at, length, 1);
  }
  return rows.with_mask(mask);
}

Tensor padded_to(const Tensor& array, std::int64_t steps, const Padding& padding) {
  if (array.rank() < 2 || array.shape()[1] == steps) return array;
  const Tensor extra =
      filler(array.shape().with(1, steps - array.shape()[1]), array, padding.value);
  return padding.before ? concatenate({extra, array}, 1) : concatenate({array, extra}, 1);
}

Tensor join_arrays(const Tensors& arrays, const Padding& padding) {
  const Tensor& first = arrays.front();
  const auto step_of = [](const Tensor& x) {
    return x.shape().sub(std::min(2, x.rank()), x.rank());
  };
  std::int64_t steps = 0;
  int mask_rank = 0;
  for (const Tensor& array : arrays) {
    if (array.rank() != first.rank() || step_of(array) != step_of(first) ||
        array.dtype() != first.dtype()) {
      fail<ShapeError>(
          "The samples of a batch may differ in length alone, but there are both {} of shape {} "
          "and {} of shape {}.",
          first.dtype(), first.shape(), array.dtype(), array.shape());
    }
    if (has_sample_mask(array)) mask_rank = std::max(mask_rank, array.mask().rank());
    if (array.rank() < 2) continue;
    steps = std::max(steps, array.shape()[1]);
    if (array.shape()[1] != first.shape()[1]) mask_rank = std::max(mask_rank, 2);
  }
  if (mask_rank > 1) steps = std::max(steps, padding.least_steps);
  Tensors values, masks;
  for (const Tensor& array : arrays) {
    values.push_back(padded_to(array, steps, padding));
    if (mask_rank == 0) continue;
    Tensor mask = has_sample_mask(array) ? array.mask() : ones({1}, DType::bool_);
    while (mask.rank() < mask_rank) mask = expand_dims(mask, -1);
    masks.push_back(padded_to(broadcast_to(mask, array.shape().sub(0, mask_rank)), steps,
                              padding.with_zeros()));
  }
  const Tensor joined = concatenate(values);
  return masks.empty() ? joined : joined.with_mask(concatenate(masks));
}

}  // namespace

bool internal::means_pre(const std::string& side, std::string_view option) {
  if (side != "pre" && side != "post") {
    fail(R"({} must be "pre" or "post", but is "{}".)", option, side);
  }
  return side == "pre";
}

Batch internal::slice_batch(const Batch& batch, std::int64_t first, std::int64_t last) {
  std::vector<std::int64_t> positions(last - first);
  std::iota(positions.begin(), positions.end(), first);
  Batch slice = batch;
  for (const auto part : kParts) {
    for (Tensor& array : slice.*part) array = pick_rows(array, positions);
  }
  return slice;
}

Tensor internal::pick_rows(const Tensor& array, Positions positions) {
  if (!array.defined()) return array;
  const Tensor rows = pick_values(array, positions);
  return has_sample_mask(array) ? rows.with_mask(pick_values(array.mask(), positions)) : rows;
}

Tensor internal::pick_rows(const Ragged& sequences, Positions positions, const Padding& padding) {
  const BackendScope on_host(host_backend());
  const std::int64_t steps = std::max(longest_of(sequences, positions), padding.least_steps);
  return padded_rows(sequences, positions, steps, padding, false);
}

Batch internal::join_batches(const std::vector<Batch>& parts, const Padding& padding) {
  Batch joined = parts.front();
  if (parts.size() == 1 && joined.x.front().size() > 0) return joined;
  const BackendScope on_host(host_backend());
  for (const auto part : kParts) {
    Tensors& columns = joined.*part;
    for (const Batch& batch : parts) {
      if ((batch.*part).size() == columns.size() && (batch.*part).names() == columns.names())
        continue;
      fail("The elements of a dataset must all hold the same tensors, in the same order.");
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      Tensors arrays;
      for (const Batch& batch : parts) arrays.push_back((batch.*part)[column]);
      if (std::none_of(arrays.begin(), arrays.end(), [](const Tensor& x) { return x.defined(); }))
        continue;
      columns[column] = join_arrays(arrays, part == &Batch::x ? padding : padding.with_zeros());
    }
  }
  return joined;
}

std::int64_t Batch::size() const {
  if (x.empty() || !x.front().defined()) fail("A batch needs an input, but its x has none.");
  for (const auto part : kParts) {
    for (const Tensor& array : this->*part) {
      if (!array.defined()) continue;
      if (is_placeholder(array)) fail("A batch must hold values, but has a symbolic tensor.");
      if (array.rank() == 0) {
        fail<ShapeError>(
            "The tensors of a batch need the samples along their first axis, but one is a scalar. "
            "A single sample has an axis of size 1 there.");
      }
      if (array.shape().front() == x.front().shape().front()) continue;
      fail<ShapeError>("All tensors must have as many samples each, but x has {} and {} has {}.",
                       x.front().shape().front(),
                       part == &Batch::x   ? "another x"
                       : part == &Batch::y ? "y"
                                           : "sample_weight",
                       array.shape().front());
    }
  }
  return x.front().shape().front();
}

Ragged::Ragged(const std::vector<Tensor>& sequences) {
  Tensors filled;
  for (const Tensor& sequence : sequences) {
    if (sequence.rank() == 0) {
      fail<ShapeError>("Sequence {} is a scalar, but needs an axis of steps.", size());
    }
    starts_.push_back(starts_.back() + sequence.shape().front());
    // An empty container cannot say what shape its steps would have.
    if (sequence.shape().front() == 0) continue;
    if (!filled.empty() && sequence.shape().without(0) != filled.front().shape().without(0)) {
      fail<ShapeError>("Sequences may differ in length alone, but have the shapes {} and {}.",
                       filled.front().shape(), sequence.shape());
    }
    filled.push_back(sequence.to(Device()));
  }
  const BackendScope on_host(host_backend());
  if (filled.empty()) filled.push_back(sequences.empty() ? zeros({0}, DType::int32) : sequences[0]);
  values_ = concatenate(filled).to(Device());
}

Tensor Ragged::operator[](std::int64_t index) const {
  if (index < 0 || index >= size()) {
    fail<IndexError>("There is no sequence {} among {}.", index, size());
  }
  return values_[Slice{starts_[index], starts_[index + 1]}];
}

Tensor pad_sequences(const Ragged& sequences, const PadSequencesOptions& options) {
  const Padding padding{means_pre(options.padding, "padding"), options.value};
  const bool cut_start = means_pre(options.truncating, "truncating");
  std::vector<std::int64_t> all(sequences.size());
  std::iota(all.begin(), all.end(), 0);
  const std::int64_t steps = options.maxlen.value_or(longest_of(sequences, all));
  if (steps < 0) fail("maxlen must be at least 0, but is {}.", steps);

  const BackendScope on_host(host_backend());
  const DType dtype = options.dtype.value_or(sequences.values().dtype());
  if (dtype == sequences.values().dtype()) {
    return padded_rows(sequences, all, steps, padding, cut_start).with_mask({});
  }
  const Tensor rows = padded_rows(sequences, all, steps, padding.with_zeros(), cut_start);
  const Tensor values = cast(rows, dtype);
  Tensor kept = rows.mask();
  while (kept.rank() < rows.rank()) kept = expand_dims(kept, -1);
  return where(kept, values, filler({}, values, options.value));
}

}  // namespace cornu
