// A model that was trained in Keras gets a new head, and learns other classes.
// usage: transfer MODEL SAMPLES.npy LABELS.npy

#include <functional>
#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: transfer MODEL SAMPLES.npy LABELS.npy\n";
    return 2;
  }
  set_random_seed(1);
  const Model trained = load_model(argv[1], {.compile = false});
  const Tensor x = load_npy(argv[2]), labels = load_npy(argv[3]);

  // The old head is the last layer with weights, and whatever follows it.
  std::string old_head;
  for (const AnyLayer& layer : trained.layers()) {
    if (!layer->weights().empty()) old_head = layer->name();
  }
  if (old_head.empty()) throw ValueError("the model has no weights to build on.");

  trained.set_trainable(false);
  const Dense head(max(labels).item<std::int64_t>() + 1,
                   {.activation = "softmax", .name = old_head});
  const Model model(trained.input_tensors(), head(trained.input_of(old_head)));
  std::cout << model.summary({.show_trainable = true});

  const auto train = [&](double rate, int epochs) {
    model.compile({.optimizer = Adam({.learning_rate = rate}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
    model.fit(x, labels, {.epochs = epochs, .validation_split = 0.2});
  };
  train(1e-2, 10);
  model.save("new_head.keras");

  // Then all of it learns, gently. Batch statistics stay, as few samples would spoil them.
  model.set_trainable(true);
  const std::function<void(const Layer&)> keep_statistics = [&](const Layer& layer) {
    if (layer.class_name() == "BatchNormalization") layer.set_trainable(false);
    for (const Sublayer& inner : layer.sublayers()) keep_statistics(*inner.layer);
  };
  keep_statistics(model);
  train(1e-4, 2);
  model.save("fine_tuned.keras");
} catch (const Error& error) {
  std::cerr << "transfer: " << error.what() << '\n';
  return 1;
}
