#include <cornu/framework/internal/path_choice.h>

#include <algorithm>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/recurrent_op.h>
#include <cornu/framework/internal/tensor_impl.h>

namespace cornu::internal {

namespace {

MaskKind classify_row(const bool* begin, const bool* end) {
  const bool* first = std::find(begin, end, true);
  const bool* gap = std::find(first, end, false);
  if (std::find(gap, end, true) != end) return MaskKind::holes;
  if (first != begin && first != end) return MaskKind::left_padded;
  return first == begin && gap == end ? MaskKind::none : MaskKind::right_padded;
}

bool declines(Path path, const RecurrentTraits& layer, const BatchFacts& batch) {
  return batch.backend != nullptr &&
         batch.backend->declines_recurrent(path, layer.spec(), recurrent_kernel_dtype(layer.dtype),
                                           batch.tracking_depth > 0);
}

/// What rules out every path but the unrolled one.
void add_obstacles_to_kernels(const RecurrentTraits& layer, const BatchFacts& batch,
                              PathChoice& choice) {
  choice.add(Obstacle::convolution, layer.convolves);
  choice.add(Obstacle::unroll, layer.unroll);
  choice.add(Obstacle::second_derivative, batch.tracking_depth > 1);
  choice.add(Obstacle::untraceable, !batch.traceable);
}

bool library_has(Path library, CellKind cell, ActivationKind activation) {
  if (activation == ActivationKind::tanh) return true;
  if (cell != CellKind::simple_rnn) return false;
  return activation == ActivationKind::relu ||
         (activation == ActivationKind::sigmoid && library == Path::onednn);
}

void add_obstacles_to_library(Path library, const RecurrentTraits& layer, const BatchFacts& batch,
                              PathChoice& choice) {
  choice.add(Obstacle::device, library != library_path(batch.device, Path::automatic));
  if (!layer.custom_cell.empty()) return choice.add(Obstacle::custom_cell, !layer.convolves);
  const auto& activation = layer.activation.kind;
  const auto& gates = layer.recurrent_activation.kind;
  choice.add(Obstacle::activation, !activation || !library_has(library, layer.cell, *activation));
  choice.add(Obstacle::recurrent_activation, gates != ActivationKind::sigmoid);
  choice.add(Obstacle::recurrent_dropout, batch.training && layer.recurrent_dropout > 0);
  if (library == Path::cudnn) {
    choice.add(Obstacle::use_cudnn, layer.use_cudnn == false);
    choice.add(Obstacle::steps, batch.steps > kMostCudnnSteps);
    // With room for two directions.
    const double widest = 2.0 * static_cast<double>(std::max(batch.features, layer.units));
    choice.add(Obstacle::elements,
               static_cast<double>(batch.batch * batch.steps) * widest > INT32_MAX);
    choice.add(Obstacle::reset_after, layer.cell == CellKind::gru && !layer.reset_after);
    choice.add(Obstacle::left_padding, batch.mask == MaskKind::left_padded);
    choice.add(Obstacle::mask_holes, batch.mask == MaskKind::holes);
  } else {
    choice.add(Obstacle::dropout, batch.training && layer.dropout > 0);
    choice.add(Obstacle::dtype, layer.dtype == DType::float64);
    choice.add(Obstacle::any_mask, batch.mask != MaskKind::none);
  }
}

PathChoice fastest_path(const RecurrentTraits& layer, const BatchFacts& batch) {
  const Path library = library_path(batch.device, Path::automatic);
  PathChoice choice;
  add_obstacles_to_kernels(layer, batch, choice);
  const bool has_kernels = choice.obstacles.none();
  add_obstacles_to_library(library, layer, batch, choice);
  if (!has_kernels) return choice;

  // cornu-sweep finds no size at which oneDNN's primitive beats the fused loop.
  const bool prefers_fused = library == Path::onednn && !layer.is_traced();
  if (choice.obstacles.none() && !prefers_fused) {
    if (!declines(library, layer, batch)) return {library};
    choice.add(Obstacle::backend_declines_library);
  }
  if (declines(Path::fused, layer, batch)) {
    choice.add(Obstacle::backend_declines_fused);
  } else {
    choice.path = Path::fused;
    choice.add(Obstacle::fused_is_faster, prefers_fused);
  }
  return choice;
}

PathChoice forced_path(Path path, const RecurrentTraits& layer, const BatchFacts& batch) {
  PathChoice choice{path};
  if (path != Path::unrolled) {
    const bool fused = path == Path::fused;
    add_obstacles_to_kernels(layer, batch, choice);
    if (!fused) add_obstacles_to_library(path, layer, batch, choice);
    if (choice.obstacles.none() && declines(path, layer, batch)) {
      choice.add(fused ? Obstacle::backend_declines_fused : Obstacle::backend_declines_library);
    }
  }
  choice.add(choice.obstacles.none() ? Obstacle::forced : Obstacle::forced_in_vain);
  return choice;
}

}  // namespace

MaskKind classify_mask(const Tensor& mask) {
  if (!mask.defined() || mask.size() == 0) return MaskKind::none;
  if (is_placeholder(mask)) return MaskKind::right_padded;
  const Tensor on_host = contiguous(mask.to(Device()));
  const std::int64_t steps = mask.shape().back();
  const bool* const end = on_host.data<bool>() + mask.size();
  MaskKind kind = MaskKind::none;
  for (const bool* row = on_host.data<bool>(); row != end; row += steps) {
    kind = std::max(kind, classify_row(row, row + steps));
  }
  return kind;
}

RecurrentSpec RecurrentTraits::spec() const {
  return {.cell = cell,
          .units = units,
          .activation = activation.kind.value_or(ActivationKind::linear),
          .recurrent_activation = recurrent_activation.kind.value_or(ActivationKind::linear),
          .reset_after = reset_after,
          .return_sequences = return_sequences,
          .zero_output_for_mask = zero_output_for_mask};
}

PathChoice choose_path(const RecurrentTraits& layer, const BatchFacts& batch, Path forced) {
  if (forced != Path::automatic) return forced_path(forced, layer, batch);
  if (layer.use_cudnn != true) return fastest_path(layer, batch);
  PathChoice choice = forced_path(Path::cudnn, layer, batch);
  choice.add(Obstacle::cudnn_required, !choice.has(Obstacle::forced));
  choice.remove(Obstacle::forced);
  choice.remove(Obstacle::forced_in_vain);
  return choice;
}

Path library_path(DeviceKind device, Path forced) {
  if (forced == Path::cudnn || forced == Path::onednn) return forced;
  return device == DeviceKind::cuda ? Path::cudnn : Path::onednn;
}

}  // namespace cornu::internal
