#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <cornu/framework/device.h>
#include <cornu/framework/internal/recurrent_call.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// The most irregular row of a mask decides. A row that is all padding counts as right-padded.
enum class MaskKind : std::uint8_t { none, right_padded, left_padded, holes };

/// Of a (batch, steps) mask. One that is all true is none, and a placeholder is right-padded.
MaskKind classify_mask(const Tensor& mask);

struct NamedActivation {
  std::string name = {};                    ///< Empty for a function.
  std::optional<ActivationKind> kind = {};  ///< Empty if the kernels lack it.
  friend bool operator==(const NamedActivation&, const NamedActivation&) = default;
};

/// What the rule knows of a layer. Directions with equal traits can share a call.
struct RecurrentTraits {
  /// The class of a cell that is not built in. Only `unroll` and `dtype` then mean anything.
  std::string custom_cell = {};
  /// Whether that cell is a ConvLSTM's, whose steps are images. It is never traced.
  bool convolves = false;
  CellKind cell = CellKind::lstm;
  std::int64_t units = 0;
  NamedActivation activation = {"tanh", ActivationKind::tanh};
  NamedActivation recurrent_activation = {"sigmoid", ActivationKind::sigmoid};
  double dropout = 0.0;
  double recurrent_dropout = 0.0;
  bool reset_after = true;
  bool return_sequences = false;
  bool zero_output_for_mask = false;
  bool unroll = false;
  std::optional<bool> use_cudnn = {};
  DType dtype = DType::float32;

  /// Whether the kernels lack the cell or an activation, so that the fused path traces its step.
  bool is_traced() const {
    return !custom_cell.empty() || !activation.kind || !recurrent_activation.kind;
  }
  /// Activations that the kernels lack come out as linear.
  RecurrentSpec spec() const;
  friend bool operator==(const RecurrentTraits&, const RecurrentTraits&) = default;
};

/// What the rule knows of one call.
struct BatchFacts {
  std::int64_t batch = 1, steps = 1, features = 1;
  MaskKind mask = MaskKind::none;
  bool training = false;
  int tracking_depth = 0;
  bool traceable = true;  ///< False if the step was traced, and refused.
  DeviceKind device = DeviceKind::cpu;
  /// Null for a device that is not at hand, which is taken to decline nothing.
  const Backend* backend = nullptr;
};

inline constexpr std::int64_t kMostCudnnSteps = 65535;

/// What stands in the way of a faster path. "The library" is cuDNN or oneDNN.
enum class Obstacle : std::uint8_t {
  forced,
  forced_in_vain,  ///< The other obstacles are those against the forced path.
  cudnn_required,  ///< Likewise, where use_cudnn is true.
  device,
  fused_is_faster,
  // Against the fused loop, and so against the library too.
  convolution,
  unroll,
  second_derivative,
  untraceable,
  backend_declines_fused,
  // Against the library.
  custom_cell,
  use_cudnn,
  steps,
  elements,
  activation,
  recurrent_activation,
  reset_after,
  dropout,
  recurrent_dropout,
  dtype,
  any_mask,
  left_padding,
  mask_holes,
  backend_declines_library,
};

inline constexpr std::size_t kObstacleCount =
    static_cast<std::size_t>(Obstacle::backend_declines_library) + 1;

struct PathChoice {
  Path path = Path::unrolled;
  std::bitset<kObstacleCount> obstacles = {};

  bool has(Obstacle obstacle) const { return obstacles[static_cast<std::size_t>(obstacle)]; }
  void add(Obstacle obstacle, bool applies = true) {
    if (applies) obstacles[static_cast<std::size_t>(obstacle)] = true;
  }
  void remove(Obstacle obstacle) { obstacles[static_cast<std::size_t>(obstacle)] = false; }
};

/// The path of one call, and all that stands against a faster one. A `forced` path is always the
/// answer; if the call cannot take it, that is the obstacle `forced_in_vain`.
PathChoice choose_path(const RecurrentTraits& layer, const BatchFacts& batch,
                       Path forced = Path::automatic);

/// The library that the rule weighs for such a call: the forced one, or else the device's.
Path library_path(DeviceKind device, Path forced);

}  // namespace cornu::internal
