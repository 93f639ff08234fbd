// Trains and saves a model, and uses what must work across the library's edge: a class of its own
// on cornu's bases, a checked conversion, and a typed error.

#include <cornu/cornu.h>

#include <iostream>

using namespace cornu;

namespace {

struct Doubled : LayerOf<Doubled> {
  Tensor call(const Tensor& x) const override { return x * 2; }
};

bool refuses_a_missing_file() {
  try {
    load_model("missing.keras");
  } catch (const FileError&) {
    return true;
  }
  return false;
}

bool holds(bool condition, const char* claim) {
  if (!condition) std::cerr << "It is not so that " << claim << ".\n";
  return condition;
}

}  // namespace

int main() {
  set_random_seed(1);
  const Tensor x = random::normal({256, 5, 2});
  const Tensor y = mean(x, 1);
  save_npy("x.npy", x);
  save_npy("y.npy", y);

  const Sequential model{Input({5, 2}), LSTM(8, {.name = "encoder"}), Dense(2)};
  model.compile({.optimizer = Adam({.learning_rate = 0.02}), .loss = "mse"});
  const auto error_of = [&](const Model& m) {
    return mean(square(m.predict(x) - y)).item<double>();
  };
  const double untrained = error_of(model);
  model.fit(x, y, {.epochs = 10, .verbose = 0});
  model.save("trained.keras");

  const Model loaded = load_model("trained.keras");
  const LSTM encoder = loaded.get_layer("encoder");
  const bool passed = holds(error_of(model) < untrained / 10, "the model learned") &&
                      holds(error_of(loaded) == error_of(model), "the file holds the model") &&
                      holds(encoder.units() == 8, "the layer is found") &&
                      holds(all(Doubled()(y) == y + y).item<bool>(), "a layer of our own runs") &&
                      holds(refuses_a_missing_file(), "a missing file is refused");
  for (const DeviceInfo& device : list_devices()) std::cout << device.description << "\n";
  return passed ? 0 : 1;
}
