#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <cornu/cornu.h>

#include "workloads.h"

namespace cornu::bench {

/// Times `work` until the default device has done it.
Call timed(const std::function<void()>& work);

/// The value that `share` of `values` lie below.
double quantile(std::vector<double> values, double share);

/// The milliseconds of each call in `duration`, of which there are at least `fewest`.
std::vector<double> repeat_ms(const Call& call, Seconds duration, std::size_t fewest = 1);

/// Three layers of 784, 512 and 512 inputs, with dropout between them.
Model mlp_model();

/// A recurrent layer over 32 features, under Dense(8).
Model small_model(const AnyLayer& recurrent, std::int64_t steps);

/// True before each row's end. Lengths are spread evenly from `shortest` to `steps`, which gives
/// the mean of the work that random ones would, with no lucky draw.
Tensor right_padding(std::int64_t batch, std::int64_t steps, std::int64_t shortest);

AnyLoss sparse_loss();

/// One step of Adam, on data that lies on the default device already.
Call training_step(const Model& model, const Tensor& x, const Tensor& y, const AnyLoss& loss);

/// A training step of `layers` under a head that picks one of 96 classes at each step of `x`.
Call sequence_step(const std::vector<AnyLayer>& layers, const Tensor& x);

/// A forward pass in training mode of three bidirectional layers, with dropout between them.
Call deep_stack(const RNN& layer, double rate, std::int64_t batch, std::int64_t steps);

using Activation = Tensor (*)(const Tensor&);

Call forward_pass(Activation activation, const Shape& shape, DType dtype);
/// It reads a whole array of incoming gradients.
Call backward_pass(Activation activation, const Shape& shape, DType dtype);

}  // namespace cornu::bench
