#include <cornu/backends/cpu/recurrent/onednn/weights.h>

#include <algorithm>
#include <functional>

#include <cornu/backends/cpu/weight_cache.h>

namespace cornu::internal::cpu::onednn {
namespace {

/// The layout changes with the pass and the batch size. The first few are kept.
constexpr int kCachedLayouts = 4;

/// Such a GRU has two rows of biases in Keras. oneDNN has their sums for z and r, and then both of
/// the candidate's.
bool has_two_rows(const RecurrentSpec& spec) {
  return spec.cell == CellKind::gru && spec.reset_after;
}

}  // namespace

std::shared_ptr<const ReorderedKernel> reorder_kernel(const View& kernel,
                                                      const dnnl::memory::desc& plain,
                                                      const dnnl::memory::desc& wanted) {
  const auto make = [&] {
    ReorderedKernel copy{wanted, Buffer(wanted.get_size())};
    reorder(plain, kernel.data, wanted, copy.values.data());
    return copy;
  };
  for (int place = 0; place < kCachedLayouts; ++place) {
    auto copy = cached_copy(kernel, WeightForm::onednn, {place}, make);
    if (copy->layout == wanted) return copy;
  }
  return std::make_shared<const ReorderedKernel>(make());
}

void to_onednn_bias(const RecurrentSpec& spec, const View& bias, float* out) {
  const std::int64_t units = spec.units;
  const std::int64_t row = gate_count(spec.cell) * units;
  if (!bias.present()) {
    std::fill_n(out, has_two_rows(spec) ? row + units : row, 0.0F);
    return;
  }
  const auto* const first = bias.as<const float>();
  std::copy_n(first, row, out);
  if (!has_two_rows(spec)) return;
  const float* const second = first + row;
  std::transform(out, out + 2 * units, second, out, std::plus());
  std::copy_n(second + 2 * units, units, out + row);
}

void to_keras_bias_gradient(const RecurrentSpec& spec, const float* gradient, float* out) {
  const std::int64_t units = spec.units;
  const std::int64_t row = gate_count(spec.cell) * units;
  std::copy_n(gradient, row, out);
  if (!has_two_rows(spec)) return;
  std::copy_n(gradient, 2 * units, out + row);
  std::copy_n(gradient + row, units, out + row + 2 * units);
}

}  // namespace cornu::internal::cpu::onednn
