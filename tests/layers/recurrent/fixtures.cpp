#include <cornu/tests/layers/recurrent/fixtures.h>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/internal/path_control.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

Tensor mask_of(const std::vector<std::string>& rows) {
  std::vector<int> values;
  for (const std::string& row : rows) {
    for (const char step : row) values.push_back(step - '0');
  }
  return cast(Tensor(values, {rows.size(), rows.front().size()}), DType::bool_);
}

Config layer_config(const std::string& class_name, const Config& options) {
  return Config::map({{"module", "keras.layers"}, {"class_name", class_name}, {"config", options}});
}

AnyLayer make_layer(const std::string& class_name, const Config& options) {
  return AnyLayer::from_config(layer_config(class_name, options));
}

void build_with_noise(const Layer& layer, const Shape& input) {
  internal::LayerAccess::build(layer, {input});
  int seed = 100;
  for (const Weight& weight : layer.weights()) {
    const double scale = weight.shape().front() > 8 ? 0.125 : 0.25;
    weight.assign(noise(weight.shape(), ++seed) * scale);
  }
}

void force(const Layer& layer, Path path) {
  internal::for_each_layer(layer, [&](const Layer& inner) {
    const auto* rnn = dynamic_cast<const RNN*>(&inner);
    if (rnn == nullptr) return;
    for (const RNN* stage : internal::stages_of(*rnn)) internal::force_path(*stage, path);
  });
}

Tensors results_and_gradients(const Layer& layer, const Tensor& x, const CallOptions& options,
                              int used) {
  Tensors sources = x;
  for (const Tensor& state : options.initial_state) sources.push_back(state);
  for (const Weight& weight : layer.weights()) sources.push_back(weight);
  Tensors results;
  const Tensors gradients = grad(
      [&] {
        results = layer.outputs(x, options);
        const int count = static_cast<int>(results.size());
        Tensor total(0.0);
        for (int i = 0; i < count; ++i) {
          if (used >= 0 && i != used % count) continue;
          total += sum(cast(results[i], DType::float64) * noise(results[i].shape(), 50 + i));
        }
        return total;
      },
      sources);
  results.insert(results.end(), gradients.begin(), gradients.end());
  return results;
}

}  // namespace cornu::test
