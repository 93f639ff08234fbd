#include <cornu/backends/cuda/recurrent/cudnn/weights.h>

#include <cornu_launch.h>

#include <optional>

#include <cornu/backends/cuda/recurrent/input_copies.h>
#include <cornu/framework/internal/packed_cache.h>

namespace cornu::internal::cuda::cudnn {
namespace {

/// Weights, or their gradients, in both layouts. Keras's is seen as one matrix for each direction:
/// the kernel above the recurrent kernel, above two rows of biases.
template <class T>
struct BothLayouts {
  template <class Directions>
  BothLayouts(const RecurrentCall& call, const Directions& directions, const WeightLayout& where,
              const Buffer& space)
      : sizes(CallSizes::of(call)),
        copies(InputCopies::of(call)),
        layout(where),
        bias_rows(call.spec.cell == CellKind::gru ? 2 : 1),
        packed(space.as<T>()) {
    for (int d = 0; d < sizes.directions; ++d) {
      kernels[d] = static_cast<T*>(directions[d].kernel.data);
      recurrent_kernels[d] = static_cast<T*>(directions[d].recurrent_kernel.data);
      biases[d] = static_cast<T*>(directions[d].bias.data);
    }
  }

  CORNU_PORTABLE std::int64_t rows() const { return sizes.features + sizes.units + 2; }
  std::int64_t count() const { return sizes.directions * rows() * sizes.columns(); }

  /// Null if Keras has no such weight. cuDNN adds up the two biases of an LSTM or a plain RNN, so
  /// the second stays zero, and its gradient, which is the first's over again, is left out.
  CORNU_PORTABLE T* in_keras(std::int64_t d, std::int64_t row, std::int64_t column) const {
    T* matrix = kernels[d];
    if (row >= sizes.features + sizes.units) {
      row -= sizes.features + sizes.units;
      matrix = row < bias_rows ? biases[d] : nullptr;
    } else if (row >= sizes.features) {
      row -= sizes.features;
      matrix = recurrent_kernels[d];
    }
    return matrix == nullptr ? nullptr : matrix + row * sizes.columns() + column;
  }

  CORNU_PORTABLE T& in_cudnn(std::int64_t d, std::int64_t row, std::int64_t column) const {
    const int gate = static_cast<int>(column / sizes.units);
    const std::int64_t unit = column % sizes.units;
    const WeightLayout::Gate& at = layout.gates[d][gate];
    if (row < sizes.features) {
      const int copy = copies.read_by(static_cast<int>(d), gate);
      return packed[at.input_matrix + (unit * copies.count + copy) * sizes.features + row];
    }
    row -= sizes.features;
    if (row < sizes.units) return packed[at.recurrent_matrix + unit * sizes.units + row];
    return packed[(row == sizes.units ? at.input_bias : at.recurrent_bias) + unit];
  }

  CallSizes sizes;
  InputCopies copies;
  WeightLayout layout;
  int bias_rows;
  T* packed;
  T *kernels[2] = {}, *recurrent_kernels[2] = {}, *biases[2] = {};
};

// Each takes the elements in the order in which it writes them.

template <class T>
struct Pack {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [d, column, row] = Place(index, both.sizes.columns(), both.rows());
    if (const T* weight = both.in_keras(d, row, column)) both.in_cudnn(d, row, column) = *weight;
  }

  BothLayouts<T> both;
};

template <class T>
struct Unpack {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [d, row, column] = Place(index, both.rows(), both.sizes.columns());
    if (T* gradient = both.in_keras(d, row, column)) *gradient = both.in_cudnn(d, row, column);
  }

  BothLayouts<T> both;
};

/// The first number of a cache key.
enum Kept : std::int64_t { kStamp = 0x63756400, kWeightSpace };

struct StampCounter {
  std::int64_t last = 0;
};

/// A number that stands for these values of this storage, and never for any other. An address and
/// a version would not do: a new storage can have both of one that is gone.
std::int64_t stamp_of(Context& context, const View& weight) {
  const PackedCache::Key key = {kStamp};
  if (const auto found = weight.cache->find(weight.version, key)) {
    return *static_cast<const std::int64_t*>(found.get());
  }
  const std::int64_t stamp = ++context.state<StampCounter>().last;
  weight.cache->insert(weight.version, key, std::make_shared<const std::int64_t>(stamp));
  return stamp;
}

/// Nothing if a weight can change unnoticed.
std::optional<PackedCache::Key> key_of(Context& context, const RecurrentCall& call,
                                       const WeightLayout& layout) {
  const InputCopies copies = InputCopies::of(call);
  PackedCache::Key key = {kWeightSpace, layout.id, copies.count, copies.first[1]};
  for (int d = 0; d < call.direction_count; ++d) {
    const RecurrentDirection& direction = call.directions[d];
    for (const View* weight : {&direction.kernel, &direction.recurrent_kernel, &direction.bias}) {
      if (weight->present() && weight->cache == nullptr) return std::nullopt;
      key.push_back(reinterpret_cast<std::intptr_t>(weight->data));
      key.push_back(weight->present() ? stamp_of(context, *weight) : 0);
    }
  }
  return key;
}

}  // namespace

std::shared_ptr<const Buffer> packed_weights(Context& context, const RecurrentCall& call,
                                             const WeightLayout& layout) {
  const View& keeper = call.directions[0].kernel;
  const std::optional<PackedCache::Key> key = key_of(context, call, layout);
  if (const auto found = key ? keeper.cache->find(keeper.version, *key) : nullptr) {
    return std::static_pointer_cast<const Buffer>(found);
  }
  auto space = std::make_shared<const Buffer>(context.buffer(layout.bytes));
  context.zero(space->data(), layout.bytes);
  with_real(keeper.dtype, [&](auto real) {
    const Pack<decltype(real)> pack{{call, call.directions, layout, *space}};
    for_each(context.stream(), pack.both.count(), pack);
  });
  if (key) keeper.cache->insert(keeper.version, *key, space);
  return space;
}

void unpack_gradients(Context& context, const RecurrentCall& call, const WeightLayout& layout,
                      const Buffer& packed, const RecurrentGradients& gradients) {
  with_real(call.input.dtype, [&](auto real) {
    const Unpack<decltype(real)> unpack{{call, gradients.directions, layout, packed}};
    for_each(context.stream(), unpack.both.count(), unpack);
  });
}

}  // namespace cornu::internal::cuda::cudnn
