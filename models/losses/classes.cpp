#include <cornu/models/internal/classes.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/function_wrapper.h>
#include <cornu/models/losses/hinge.h>
#include <cornu/models/losses/internal/guessed_crossentropy.h>
#include <cornu/models/losses/probabilistic.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/losses/structured.h>

namespace cornu::internal {

void register_losses() {
  using namespace losses;
  register_class<BinaryCrossentropy>({"BinaryCrossentropy", "bce", "BCE"});
  register_class<BinaryFocalCrossentropy>();
  register_class<CategoricalCrossentropy>();
  register_class<CategoricalFocalCrossentropy>();
  register_class<CategoricalGeneralizedCrossEntropy>();
  register_class<CategoricalHinge>();
  register_class<Circle>();
  register_class<CosineSimilarity>({"CosineSimilarity", "cosine_proximity", "cosine"});
  register_class<CTC>();
  register_class<Dice>();
  register_class<Hinge>();
  register_class<Huber>({"Huber", "huber_loss"});
  register_class<KLDivergence>({"KLDivergence", "kld", "KLD", "kullback_leibler_divergence"});
  register_class<LogCosh>();
  register_class<LossFunctionWrapper>();
  register_class<MeanAbsoluteError>({"MeanAbsoluteError", "mae", "MAE"});
  register_class<MeanAbsolutePercentageError>({"MeanAbsolutePercentageError", "mape", "MAPE"});
  register_class<MeanSquaredError>({"MeanSquaredError", "mse", "MSE"});
  register_class<MeanSquaredLogarithmicError>({"MeanSquaredLogarithmicError", "msle", "MSLE"});
  register_class<Poisson>();
  register_class<SparseCategoricalCrossentropy>();
  register_class<SquaredHinge>();
  register_class<Tversky>();
  register_class<GuessedCrossentropy>({"crossentropy", "ce"});
}

}  // namespace cornu::internal
