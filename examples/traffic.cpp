// Forecasts the next count of vehicles from the last 12. FOLDER holds train.csv and test.csv, each
// with the time in its first column and the count in its second.

#include <cmath>
#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

constexpr int kWindow = 12, kEpochs = 10;

Dataset windows_of(const Tensor& counts, bool shuffle) {
  return timeseries_dataset_from_array(counts, counts[Slice{kWindow}], kWindow,
                                       {.batch_size = 64, .shuffle = shuffle});
}

int main(int count, char** arguments) try {
  if (count != 2) {
    std::cerr << "usage: traffic FOLDER\n";
    return 2;
  }
  const std::string folder = arguments[1];
  const Tensor train = load_csv(folder + "/train.csv", {.columns = {1}});
  const Tensor test = load_csv(folder + "/test.csv", {.columns = {1}});

  // The model takes and gives vehicles, and works in standard deviations between.
  set_random_seed(1);
  const Normalization scale, unscale({.invert = true});
  scale.adapt(train);
  unscale.adapt(train);
  const Sequential model{
      Input({kWindow, 1}), scale, LSTM(64, {.return_sequences = true}), LSTM(64), Dense(1), unscale,
  };

  const Dataset batches = windows_of(train, true);
  const auto steps = static_cast<double>(kEpochs * batches.size().value_or(1));
  model.compile({.optimizer = Adam({.learning_rate = schedules::CosineDecay(1e-2, steps)}),
                 .loss = "mean_squared_error",
                 .metrics = {"mae"}});
  model.fit(batches, {.epochs = kEpochs});

  const Logs logs = model.evaluate(windows_of(test, false));
  std::cout << "Test MAE: " << logs["mae"] << "\nTest RMSE: " << std::sqrt(logs["loss"]) << '\n';
} catch (const Error& error) {
  std::cerr << "traffic: " << error.what() << '\n';
  return 1;
}
