#pragma once

#include <string>
#include <vector>

#include <cornu/framework/path.h>
#include <cornu/layers/layer.h>

namespace cornu::test {

inline const std::vector<std::string> kRecurrentClasses = {"SimpleRNN", "LSTM", "GRU"};

/// A mask from rows such as "0110".
Tensor mask_of(const std::vector<std::string>& rows);

/// Keras's serialised form of a layer.
Config layer_config(const std::string& class_name, const Config& options);
AnyLayer make_layer(const std::string& class_name, const Config& options);

/// Builds `layer`, and gives it weights that depend on their shapes and order alone.
void build_with_noise(const Layer& layer, const Shape& input);

/// Forces `path` on every RNN in `layer`.
void force(const Layer& layer, Path path);

/// The results of a call, and then the gradients of a random projection of them with respect to
/// `x`, the initial states and the weights. `used`, unless negative, is the one result projected.
Tensors results_and_gradients(const Layer& layer, const Tensor& x, const CallOptions& options,
                              int used = -1);

}  // namespace cornu::test
