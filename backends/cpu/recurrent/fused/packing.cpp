#include <cornu/backends/cpu/recurrent/fused/packing.h>

#include <algorithm>
#include <cmath>

#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/weight_cache.h>

namespace cornu::internal::cpu::fused {
namespace {

constexpr std::int64_t kElementsPerThread = 1 << 16;

/// The columns of a kernel, gate by gate.
struct Gates {
  Gates(const View& weights, int gates, std::int64_t lanes)
      : count(gates), units(weights.shape[1] / gates), strips((units + lanes - 1) / lanes) {}

  int count;
  std::int64_t units;
  std::int64_t strips;  ///< Of one gate.
};

template <class T>
OwnedMatrix<T> cut_into_strips(const View& weights, const Gates& gates, const Kernels<T>& kernels) {
  const std::int64_t rows = weights.shape[0];
  const Matrix<const T> source{weights.as<const T>(), weights.shape[1]};
  OwnedMatrix<T> strips(gates.count * gates.strips, rows * kernels.lanes);
  parallel_for(rows, kElementsPerThread / source.pitch, [&](std::int64_t first, std::int64_t last) {
    for (int gate = 0; gate < gates.count; ++gate) {
      kernels.pack(source.from(first, gate * gates.units), last - first, gates.units,
                   strips.from(gate * gates.strips, first * kernels.lanes));
    }
  });
  return strips;
}

template <class T>
OwnedMatrix<T> transpose_into_strips(const View& weights, const Gates& gates, std::int64_t lanes) {
  const std::int64_t rows = weights.shape[0];
  const Matrix<const T> source{weights.as<const T>(), weights.shape[1]};
  const std::int64_t strip_count = (rows + lanes - 1) / lanes;
  const std::int64_t strip_size = gates.count * gates.strips * lanes * lanes;
  OwnedMatrix<T> strips(strip_count, strip_size);
  const auto fill = [&](std::int64_t strip) {
    const std::int64_t used_lanes = std::min(lanes, rows - strip * lanes);
    const bool has_padding = used_lanes < lanes || gates.units < gates.strips * lanes;
    if (has_padding) std::fill_n(strips.row(strip), strip_size, T{0});
    for (int gate = 0; gate < gates.count; ++gate) {
      transpose(source.row(strip * lanes) + gate * gates.units, source.pitch,
                strips.row(strip) + gate * gates.strips * lanes * lanes, lanes, gates.units,
                used_lanes, sizeof(T));
    }
  };
  parallel_for(strip_count, kElementsPerThread / strip_size,
               [&](std::int64_t first, std::int64_t last) {
                 for (std::int64_t strip = first; strip < last; ++strip) fill(strip);
               });
  return strips;
}

template <class T>
OwnedMatrix<T> sum_biases(const View& bias, const Layout& layout, const Kernels<T>& kernels) {
  OwnedMatrix<T> packed(1, layout.column(layout.gradient_blocks));
  packed.clear();
  if (!bias.present()) return packed;
  const auto add = [&](int source_block, int block) {
    kernels.add(bias.as<const T>() + source_block * layout.units, nullptr, layout.units,
                packed.data + layout.column(block));
  };
  for (int gate = 0; gate < layout.gates; ++gate) add(gate, gate);
  if (!layout.has_recurrent_bias) return packed;
  for (int gate = 0; gate < layout.gates; ++gate) {
    add(layout.gates + gate, layout.recurrent_block(gate));
  }
  return packed;
}

template <class T, std::size_t kDetails, class Make>
PackedWeights<T> kept(const View& view, WeightForm form, const std::int64_t (&details)[kDetails],
                      const Make& make) {
  if (view.cache == nullptr) return {.scratch = make()};
  return {.cached = cached_copy(view, form, details, make)};
}

}  // namespace

template <class T>
PackedWeights<T> pack_weights(const View& weights, int gates, const Kernels<T>& kernels) {
  return kept<T>(weights, WeightForm::strips, {sizeof(T), kernels.lanes, gates}, [&] {
    return cut_into_strips(weights, {weights, gates, kernels.lanes}, kernels);
  });
}

template <class T>
PackedWeights<T> pack_transposed_weights(const View& weights, int gates,
                                         const Kernels<T>& kernels) {
  return kept<T>(weights, WeightForm::transposed_strips, {sizeof(T), kernels.lanes, gates}, [&] {
    return transpose_into_strips<T>(weights, {weights, gates, kernels.lanes}, kernels.lanes);
  });
}

template <class T>
PackedWeights<T> pack_bias(const View& bias, const Layout& layout, const Kernels<T>& kernels) {
  return kept<T>(bias, WeightForm::strips,
                 {sizeof(T), kernels.lanes, layout.gates, layout.gradient_blocks},
                 [&] { return sum_biases(bias, layout, kernels); });
}

template <class T>
bool first_products_are_zero(const RecurrentCall& call, const RecurrentDirection& direction) {
  const View& weights = direction.recurrent_kernel;
  if (call.will_differentiate || weights.cache == nullptr || direction.initial_h.present()) {
    return false;
  }
  // Its candidate reads r * h, and r may be NaN.
  if (resets_before(call.spec)) return false;
  return *cached_copy(weights, WeightForm::strips, {sizeof(T)}, [&] {
    const T* const values = weights.as<const T>();
    return std::all_of(values, values + weights.shape.count(),
                       [](T value) { return std::isfinite(value); });
  });
}

template bool first_products_are_zero<float>(const RecurrentCall&, const RecurrentDirection&);
template bool first_products_are_zero<double>(const RecurrentCall&, const RecurrentDirection&);
template PackedWeights<float> pack_weights(const View&, int, const Kernels<float>&);
template PackedWeights<double> pack_weights(const View&, int, const Kernels<double>&);
template PackedWeights<float> pack_transposed_weights(const View&, int, const Kernels<float>&);
template PackedWeights<double> pack_transposed_weights(const View&, int, const Kernels<double>&);
template PackedWeights<float> pack_bias(const View&, const Layout&, const Kernels<float>&);
template PackedWeights<double> pack_bias(const View&, const Layout&, const Kernels<double>&);

}  // namespace cornu::internal::cpu::fused
