#include <cornu/models/internal/classes.h>
#include <cornu/models/metrics/accuracy.h>
#include <cornu/models/metrics/auc.h>
#include <cornu/models/metrics/confusion.h>
#include <cornu/models/metrics/crossentropy.h>
#include <cornu/models/metrics/f_score.h>
#include <cornu/models/metrics/hinge.h>
#include <cornu/models/metrics/iou.h>
#include <cornu/models/metrics/reduction.h>
#include <cornu/models/metrics/regression.h>

namespace cornu::internal {

void register_metrics() {
  using namespace metrics;
  register_class<Accuracy>({"Accuracy", "acc"});
  register_class<AUC>();
  register_class<BinaryAccuracy>();
  register_class<BinaryCrossentropy>({"BinaryCrossentropy", "bce", "BCE"});
  register_class<BinaryIoU>();
  register_class<CategoricalAccuracy>();
  register_class<CategoricalCrossentropy>();
  register_class<CategoricalHinge>();
  register_class<ConcordanceCorrelation>();
  register_class<CosineSimilarity>({"CosineSimilarity", "cosine_proximity", "cosine"});
  register_class<F1Score>();
  register_class<FalseNegatives>();
  register_class<FalsePositives>();
  register_class<FBetaScore>({"FBetaScore", "fbeta_score"});
  register_class<Hinge>();
  register_class<IoU>();
  register_class<KLDivergence>({"KLDivergence", "kld", "KLD", "kullback_leibler_divergence"});
  register_class<LogCoshError>({"LogCoshError", "logcosh", "log_cosh"});
  register_class<Mean>();
  register_class<MeanAbsoluteError>({"MeanAbsoluteError", "mae", "MAE"});
  register_class<MeanAbsolutePercentageError>({"MeanAbsolutePercentageError", "mape", "MAPE"});
  register_class<MeanIoU>();
  register_class<MeanSquaredError>({"MeanSquaredError", "mse", "MSE"});
  register_class<MeanSquaredLogarithmicError>({"MeanSquaredLogarithmicError", "msle", "MSLE"});
  register_class<OneHotIoU>();
  register_class<OneHotMeanIoU>();
  register_class<PearsonCorrelation>();
  register_class<Poisson>();
  register_class<Precision>();
  register_class<PrecisionAtRecall>();
  register_class<R2Score>();
  register_class<Recall>();
  register_class<RecallAtPrecision>();
  register_class<RootMeanSquaredError>();
  register_class<SensitivityAtSpecificity>();
  register_class<SparseCategoricalAccuracy>();
  register_class<SparseCategoricalCrossentropy>();
  register_class<SparseTopKCategoricalAccuracy>();
  register_class<SpecificityAtSensitivity>();
  register_class<SquaredHinge>();
  register_class<Sum>();
  register_class<TopKCategoricalAccuracy>();
  register_class<TrueNegatives>();
  register_class<TruePositives>();
  // The losses that have no metric class of their own.
  register_class<MeanMetricWrapper>(
      {"MeanMetricWrapper", "binary_focal_crossentropy", "categorical_focal_crossentropy",
       "categorical_generalized_cross_entropy", "ce", "circle", "crossentropy", "ctc", "dice",
       "huber", "huber_loss", "tversky"});
}

}  // namespace cornu::internal
