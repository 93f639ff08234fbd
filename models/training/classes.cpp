#include <cornu/models/internal/classes.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/internal/guessed_crossentropy.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/metrics/accuracy.h>
#include <cornu/models/metrics/crossentropy.h>
#include <cornu/models/metrics/regression.h>

namespace cornu::internal {

void register_training_classes() {
  register_optimizers();

  register_class<losses::BinaryCrossentropy>({"BinaryCrossentropy", "bce", "BCE"});
  register_class<losses::CategoricalCrossentropy>();
  register_class<losses::MeanAbsoluteError>({"MeanAbsoluteError", "mae", "MAE"});
  register_class<losses::MeanSquaredError>({"MeanSquaredError", "mse", "MSE"});
  register_class<losses::SparseCategoricalCrossentropy>();
  register_class<GuessedCrossentropy>({"crossentropy", "ce"});

  register_class<metrics::Accuracy>({"Accuracy", "acc"});
  register_class<metrics::BinaryAccuracy>();
  register_class<metrics::BinaryCrossentropy>({"BinaryCrossentropy", "bce", "BCE"});
  register_class<metrics::CategoricalAccuracy>();
  register_class<metrics::CategoricalCrossentropy>();
  register_class<metrics::MeanAbsoluteError>({"MeanAbsoluteError", "mae", "MAE"});
  register_class<metrics::MeanSquaredError>({"MeanSquaredError", "mse", "MSE"});
  register_class<metrics::SparseCategoricalAccuracy>();
  register_class<metrics::SparseCategoricalCrossentropy>();
}

}  // namespace cornu::internal
