// Losses, metrics and data.

#include <cstdint>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/models/data/csv.h>
#include <cornu/models/data/dataset.h>
#include <cornu/models/data/hdf5.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/data/ragged.h>
#include <cornu/models/data/timeseries.h>
#include <cornu/models/data/word_vectors.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/function_wrapper.h>
#include <cornu/models/losses/hinge.h>
#include <cornu/models/losses/loss.h>
#include <cornu/models/losses/probabilistic.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/losses/structured.h>
#include <cornu/models/metrics/accuracy.h>
#include <cornu/models/metrics/auc.h>
#include <cornu/models/metrics/confusion.h>
#include <cornu/models/metrics/crossentropy.h>
#include <cornu/models/metrics/f_score.h>
#include <cornu/models/metrics/hinge.h>
#include <cornu/models/metrics/iou.h>
#include <cornu/models/metrics/metric.h>
#include <cornu/models/metrics/reduction.h>
#include <cornu/models/metrics/regression.h>

using namespace cornu;

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("Unexpected: " + what);
}

Tensor labels() { return Tensor({0, 1, 1, 0}); }
Tensor targets() { return one_hot(labels(), 3); }
Tensor scores() { return full({4, 3}, 0.25) + targets() / 4; }
Tensor gap(const Tensor& y_true, const Tensor& y_pred) { return mean(abs(y_pred - y_true), -1); }

struct ScaledGapOptions {
  double scale = 2;
  std::string reduction = "sum";
  std::string name = {};
};

class ScaledGap : public LossOf<ScaledGap> {
 public:
  explicit ScaledGap(const ScaledGapOptions& options = {})
      : Implements(LossOptions::from(options)), scale_(options.scale) {
    check_options();
  }

 protected:
  void describe(Fields& fields) override { fields.option("scale", scale_); }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return scale_ * gap(y_true, y_pred);
  }
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override {
    return Loss::prepare_targets(y_true, y_pred);
  }
  Tensor counted_targets(const Tensor& y_true) const override {
    return Loss::counted_targets(y_true);
  }
  bool spans_steps() const override { return Loss::spans_steps(); }
  std::string default_name() const override { return "my_" + Loss::default_name(); }

 private:
  double scale_;
};

template <class Kind, class Options>
void use_loss(const Options& options, const Tensor& y_true = targets(),
              const Tensor& y_pred = scores()) {
  const Kind made(options);
  const Loss& loss = made;
  const Tensor plain = loss(y_true, y_pred), each = loss.values(y_true, y_pred);
  const Tensor weighted = loss(y_true, y_pred, ones({y_pred.shape()[0]}));
  const std::string name = Kind().name();
  const std::string& reduction = loss.reduction();
  require(plain.defined() && each.defined() && weighted.defined() && !reduction.empty(), name);
}

void use_losses() {
  const LossOptions plain{.reduction = "sum", .name = "named"};
  use_loss<losses::BinaryCrossentropy>(
      losses::CrossentropyOptions{.from_logits = false,
                                  .label_smoothing = 0.0,
                                  .axis = -1,
                                  .reduction = "sum_over_batch_size",
                                  .name = "named"});
  use_loss<losses::CategoricalCrossentropy>(
      losses::CrossentropyOptions{.from_logits = false,
                                  .label_smoothing = 0.0,
                                  .axis = -1,
                                  .reduction = "sum_over_batch_size",
                                  .name = "named"});
  use_loss<losses::SparseCategoricalCrossentropy>(
      losses::SparseCategoricalCrossentropyOptions{.from_logits = false,
                                                   .ignore_class = 2,
                                                   .reduction = "sum_over_batch_size",
                                                   .axis = -1,
                                                   .label_smoothing = 0.0,
                                                   .name = "named"},
      labels(), scores());
  use_loss<losses::Hinge>(plain);
  use_loss<losses::SquaredHinge>(plain);
  use_loss<losses::CategoricalHinge>(plain);
  use_loss<losses::KLDivergence>(plain);
  use_loss<losses::Poisson>(plain);
  use_loss<losses::BinaryFocalCrossentropy>(
      losses::BinaryFocalCrossentropyOptions{.apply_class_balancing = false,
                                             .alpha = 0.25,
                                             .gamma = 2.0,
                                             .from_logits = false,
                                             .label_smoothing = 0.0,
                                             .axis = -1,
                                             .reduction = "sum_over_batch_size",
                                             .name = "named"});
  use_loss<losses::CategoricalFocalCrossentropy>(
      losses::CategoricalFocalCrossentropyOptions{.alpha = 0.25,
                                                  .gamma = 2.0,
                                                  .from_logits = false,
                                                  .label_smoothing = 0.0,
                                                  .axis = -1,
                                                  .reduction = "sum_over_batch_size",
                                                  .name = "named"});
  use_loss<losses::CategoricalGeneralizedCrossEntropy>(
      losses::CategoricalGeneralizedCrossEntropyOptions{
          .q = 0.5, .reduction = "sum_over_batch_size", .name = "named"},
      labels(), scores());
  use_loss<losses::MeanSquaredError>(plain);
  use_loss<losses::MeanAbsoluteError>(plain);
  use_loss<losses::MeanAbsolutePercentageError>(plain);
  use_loss<losses::MeanSquaredLogarithmicError>(plain);
  use_loss<losses::LogCosh>(plain);
  use_loss<losses::Huber>(
      losses::HuberOptions{.delta = 1.0, .reduction = "sum_over_batch_size", .name = "named"});
  use_loss<losses::CosineSimilarity>(losses::CosineSimilarityOptions{
      .axis = -1, .reduction = "sum_over_batch_size", .name = "named"});
  use_loss<losses::CTC>(plain, Tensor({1, 2}, {1, 2}), zeros({1, 4, 3}));
  use_loss<losses::Dice>(
      losses::DiceOptions{.reduction = "sum_over_batch_size", .name = "named", .axis = {1}});
  use_loss<losses::Tversky>(losses::TverskyOptions{
      .alpha = 0.5, .beta = 0.5, .reduction = "sum_over_batch_size", .name = "named", .axis = {1}});
  use_loss<losses::Circle>(losses::CircleOptions{.gamma = 80.0,
                                                 .margin = 0.4,
                                                 .remove_diagonal = true,
                                                 .reduction = "sum_over_batch_size",
                                                 .name = "named"},
                           labels(), scores());
  use_loss<ScaledGap>(ScaledGapOptions{});
  require(losses::Dice({.axis = 1}).name() !=
              losses::CategoricalFocalCrossentropy({.alpha = {0.2, 0.8}}).name(),
          "names");

  const Loss::Function function = gap;
  const AnyLoss any[] = {"mse",
                         ScaledGap(),
                         function,
                         Loss::from_function(function),
                         losses::LossFunctionWrapper(gap),
                         losses::LossFunctionWrapper(gap, plain),
                         [](const Tensor& y, const Tensor& p) { return gap(y, p); }};
  for (const AnyLoss& loss : any) require((*loss)(targets(), scores()).item() > 0, loss->name());
  require(Loss::kFamily.noun == "loss", "the family of losses");
}

class Total : public MetricOf<Total> {
 public:
  explicit Total(const MetricOptions& options = {}) : Implements(options) {}

  Tensor result() const override { return total_ + sum(columns_); }
  void reset_state() const override { Metric::reset_state(); }
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& /*sample_weight*/) const override {
    accumulate(total_, sum(y_true));
    accumulate(columns_, sum(y_pred, 0));
  }
  std::string default_name() const override { return "my_" + Metric::default_name(); }

 private:
  Weight total_ = add_variable("total");
  Weight columns_ = add_variable("columns", {3});
};

class MeanGap : public MeanMetricOf<MeanGap> {
 public:
  explicit MeanGap(const MetricOptions& options = {}) : Implements(options) {}

  Tensor result() const override { return MeanMetric::result(); }
  MetricDirection direction() const override { return MetricDirection::down; }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return gap(y_true, y_pred);
  }
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override {
    count(call(y_true, y_pred), y_pred.mask(), sample_weight);
  }
};

void use_metric(const Metric& metric, const Tensor& y_true = targets(),
                const Tensor& y_pred = scores()) {
  metric.update_state(y_true, y_pred);
  metric.update_state(y_true, y_pred, ones({4}));
  const Tensor result = metric.result();
  const std::vector<Weight> variables = metric.variables();
  metric.set_variables(variables);
  metric.reset_state();
  const std::string name = metric.name();
  require(result.defined() && !name.empty(), name);
}

void use_metrics() {
  const MetricOptions plain{.name = "named"};
  const metrics::CountOptions counts{.thresholds = {0.3, 0.6}, .name = "named"};
  const metrics::RateOptions rates{
      .thresholds = {0.3, 0.6}, .top_k = 2, .class_id = 1, .name = "named"};
  const metrics::ConstrainedRateOptions bounded{
      .num_thresholds = 200, .class_id = 1, .name = "named"};
  const metrics::IoUOptions sparse{
      .name = "named", .ignore_class = 2, .sparse_y_true = true, .sparse_y_pred = true, .axis = -1};
  const metrics::OneHotIoUOptions dense{
      .name = "named", .ignore_class = 2, .sparse_y_pred = false, .axis = -1};
  const metrics::SimilarityOptions along{.name = "named", .axis = -1};
  use_metric(metrics::Accuracy(plain));
  use_metric(
      metrics::BinaryAccuracy(metrics::BinaryAccuracyOptions{.name = "named", .threshold = 0.5}));
  use_metric(metrics::CategoricalAccuracy(plain));
  use_metric(metrics::SparseCategoricalAccuracy(plain), labels());
  use_metric(metrics::TopKCategoricalAccuracy(
      metrics::TopKCategoricalAccuracyOptions{.k = 2, .name = "named"}));
  use_metric(metrics::SparseTopKCategoricalAccuracy(metrics::SparseTopKCategoricalAccuracyOptions{
                 .k = 2, .name = "named", .from_sorted_ids = false}),
             labels());
  use_metric(metrics::AUC(metrics::AUCOptions{.num_thresholds = 200,
                                              .curve = "ROC",
                                              .summation_method = "interpolation",
                                              .name = "named",
                                              .thresholds = {0.3, 0.6},
                                              .multi_label = true,
                                              .num_labels = 3,
                                              .label_weights = {1.0, 2.0, 1.0},
                                              .from_logits = false}));
  use_metric(metrics::TruePositives(counts));
  use_metric(metrics::FalsePositives(counts));
  use_metric(metrics::TrueNegatives(counts));
  use_metric(metrics::FalseNegatives(counts));
  use_metric(metrics::Precision(rates));
  use_metric(metrics::Recall(rates));
  use_metric(metrics::PrecisionAtRecall(0.5, bounded));
  use_metric(metrics::RecallAtPrecision(0.5, bounded));
  use_metric(metrics::BinaryCrossentropy(metrics::BinaryCrossentropyOptions{
      .name = "named", .from_logits = false, .label_smoothing = 0.0}));
  use_metric(metrics::CategoricalCrossentropy(metrics::CategoricalCrossentropyOptions{
      .name = "named", .from_logits = false, .label_smoothing = 0.0, .axis = -1}));
  use_metric(metrics::SparseCategoricalCrossentropy(metrics::SparseCategoricalCrossentropyOptions{
                 .name = "named", .from_logits = false, .ignore_class = 2, .axis = -1}),
             labels());
  use_metric(metrics::KLDivergence(plain));
  use_metric(metrics::Poisson(plain));
  use_metric(metrics::FBetaScore(metrics::FBetaScoreOptions{
      .average = "macro", .beta = 1.0, .threshold = 0.5, .name = "named"}));
  use_metric(metrics::F1Score(
      metrics::F1ScoreOptions{.average = "macro", .threshold = 0.5, .name = "named"}));
  use_metric(metrics::Hinge(plain));
  use_metric(metrics::SquaredHinge(plain));
  use_metric(metrics::CategoricalHinge(plain));
  use_metric(metrics::IoU(3, {0, 1}, sparse), labels(), labels());
  use_metric(metrics::MeanIoU(3, sparse), labels(), labels());
  use_metric(metrics::OneHotIoU(3, {0, 1}, dense));
  use_metric(metrics::OneHotMeanIoU(3, dense));
  use_metric(metrics::BinaryIoU(
      metrics::BinaryIoUOptions{.target_class_ids = {0, 1}, .threshold = 0.5, .name = "named"}));
  use_metric(metrics::MeanSquaredError(plain));
  use_metric(metrics::RootMeanSquaredError(plain));
  use_metric(metrics::MeanAbsoluteError(plain));
  use_metric(metrics::LogCoshError(plain));
  use_metric(metrics::CosineSimilarity(along));
  use_metric(metrics::PearsonCorrelation(along));
  use_metric(metrics::ConcordanceCorrelation(along));
  use_metric(metrics::R2Score(metrics::R2ScoreOptions{
      .class_aggregation = "uniform_average", .num_regressors = 0, .name = "named"}));
  use_metric(Total(plain));
  use_metric(MeanGap(plain));

  const Metric::Function function = gap;
  use_metric(metrics::MeanMetricWrapper(function, plain));
  use_metric(metrics::MeanMetricWrapper(losses::Huber(), plain));
  use_metric(metrics::MeanMetricWrapper("huber", plain));
  const MetricDirection direction = Metric::from_function(function)->direction();
  require(direction == MetricDirection::unknown && Metric::kFamily.noun == "metric", "a direction");

  const metrics::Mean average(plain);
  const metrics::Sum total(plain);
  average.update_state(ones({2}));
  average.update_state(ones({2}), ones({2}));
  total.update_state(ones({2}));
  total.update_state(ones({2}), ones({2}));
  require(average.result().item() == 1 && total.result().item() == 4, "a mean and a sum");

  const AnyMetric with_defaults[] = {"accuracy",
                                     function,
                                     [](const Tensor& y, const Tensor& p) { return gap(y, p); },
                                     metrics::Accuracy(),
                                     metrics::BinaryAccuracy(),
                                     metrics::CategoricalAccuracy(),
                                     metrics::SparseCategoricalAccuracy(),
                                     metrics::TopKCategoricalAccuracy(),
                                     metrics::SparseTopKCategoricalAccuracy(),
                                     metrics::AUC(),
                                     metrics::TruePositives(),
                                     metrics::FalsePositives(),
                                     metrics::TrueNegatives(),
                                     metrics::FalseNegatives(),
                                     metrics::Precision(),
                                     metrics::Recall(),
                                     metrics::BinaryCrossentropy(),
                                     metrics::CategoricalCrossentropy(),
                                     metrics::SparseCategoricalCrossentropy(),
                                     metrics::KLDivergence(),
                                     metrics::Poisson(),
                                     metrics::FBetaScore(),
                                     metrics::F1Score(),
                                     metrics::Hinge(),
                                     metrics::SquaredHinge(),
                                     metrics::CategoricalHinge(),
                                     metrics::BinaryIoU(),
                                     metrics::MeanSquaredError(),
                                     metrics::RootMeanSquaredError(),
                                     metrics::MeanAbsoluteError(),
                                     metrics::LogCoshError(),
                                     metrics::CosineSimilarity(),
                                     metrics::PearsonCorrelation(),
                                     metrics::ConcordanceCorrelation(),
                                     metrics::R2Score(),
                                     metrics::Mean(),
                                     metrics::Sum(),
                                     metrics::MeanMetricWrapper(gap),
                                     metrics::MeanMetricWrapper(losses::Huber()),
                                     metrics::MeanMetricWrapper(std::string("mse")),
                                     metrics::Precision({.thresholds = 0.5}),
                                     metrics::PrecisionAtRecall(0.5),
                                     metrics::RecallAtPrecision(0.5),
                                     metrics::SensitivityAtSpecificity(0.5),
                                     metrics::SpecificityAtSensitivity(0.5),
                                     metrics::IoU(3, 1),
                                     metrics::MeanIoU(3),
                                     metrics::OneHotIoU(3, {0, 1}),
                                     metrics::OneHotMeanIoU(3)};
  for (const AnyMetric& metric : with_defaults) require(!metric->name().empty(), "a metric's name");
}

std::int64_t samples_in(const Dataset& dataset) {
  std::int64_t samples = 0;
  for (const Batch& batch : dataset) samples += batch.size();
  return samples;
}

void use_datasets() {
  const Batch batch{.x = scores(), .y = labels(), .sample_weight = ones({4})};
  const Dataset rows = Dataset::from_tensor_slices(batch.x, batch.y, batch.sample_weight);
  const BatchOptions padded{.drop_remainder = false, .padding = "post", .padding_value = 0.0};
  const DatasetShuffleOptions order{.buffer_size = 2, .seed = 1, .reshuffle_each_iteration = true};
  const Dataset batches = rows.map([](Batch sample) { return sample; })
                              .shuffle()
                              .shuffle(order)
                              .repeat(2)
                              .skip(1)
                              .take(6)
                              .batch(2, padded)
                              .prefetch()
                              .prefetch(1);
  const std::optional<std::int64_t> size = batches.size();
  require(size == 3 && batches.is_batched() && rows.repeat().is_endless() && !Dataset().defined(),
          "a dataset");
  require(samples_in(Dataset::from_tensor_slices(scores()).batch(3)) == 4, "slices");

  BatchStream stream = batches.open(Pass{.number = 1, .seed = 2, .skip = 1});
  const std::optional<Batch> second = stream.next();
  BatchStream::Iterator third = stream.begin();
  require(second && (*third).size() == 2, "a pass");
  ++third;
  require(third == stream.end(), "the end of a pass");
  stream = batches.open();
  require(stream.begin() != stream.end() && batches.begin() != batches.end(), "another pass");

  const auto once = [&](std::int64_t index) {
    return index == 0 ? std::optional(batch) : std::nullopt;
  };
  const auto start = [&](const Pass& /*pass*/) -> Dataset::Generator {
    return [&, index = 0]() mutable { return once(index++); };
  };
  require(samples_in(Dataset::from_function(once)) == samples_in(Dataset::from_generator(start)),
          "generators");

  const std::vector<std::vector<int>> lists = {{1}, {1, 2}, {1, 2, 3}, {4}};
  const Ragged ragged = lists, of_tensors(std::vector<Tensor>{ones({1}), ones({2})});
  const std::vector<std::int64_t>& starts = ragged.starts();
  const Tensor &values = ragged.values(), sequence = ragged[1];
  require(starts.back() == values.size() && of_tensors.size() == sequence.size(), "sequences");
  const DatasetColumns inputs = {ragged, lists, scores()};
  require(samples_in(
              Dataset::from_ragged(inputs, labels(), ones({4})).bucket_by_length({2}, 2, padded)) ==
              samples_in(Dataset::from_ragged(lists).bucket_by_length({2, 3}, 2)),
          "buckets");
  const PadSequencesOptions padding{
      .maxlen = 3, .dtype = DType::int32, .padding = "post", .truncating = "post", .value = 0.0};
  require(pad_sequences(lists).size() == pad_sequences(ragged, padding).size(), "padding");

  const Tensor windows =
      sliding_windows(scores(), 2, WindowOptions{.sequence_stride = 1, .sampling_rate = 1});
  require(windows.size() == sliding_windows(scores(), 2).size(), "windows");
  const TimeseriesOptions series{.sequence_stride = 1,
                                 .sampling_rate = 1,
                                 .batch_size = 2,
                                 .shuffle = true,
                                 .seed = 1,
                                 .start_index = 0,
                                 .end_index = 4};
  require(samples_in(timeseries_dataset_from_array(scores(), labels(), 2, series)) ==
              samples_in(timeseries_dataset_from_array(scores(), {}, 2)),
          "a time series");
}

void use_data_files() {
  save_npy("objectives.npy", scores());
  const Tensor mapped = load_npy("objectives.npy", NpyOptions{.memory_map = true});
  save_npz("objectives.npz", {{"x", load_npy("objectives.npy")}});
  const Tensors arrays = load_npz("objectives.npz");
  require(arrays["x"].size() == mapped.size(), "arrays");

  save_csv("objectives.csv", scores());
  require(load_csv("objectives.csv").size() == 12, "a table");
  save_csv("objectives.csv", scores(), SaveCsvOptions{.header = {"a", "b", "c"}, .delimiter = ','});
  const CsvColumn by_name = std::string("a"), by_position = -1;
  const CsvOptions layout{.columns = {by_name, "b", by_position},
                          .exclude = {1},
                          .dtype = DType::float32,
                          .delimiter = ',',
                          .decimal = '.',
                          .header = true,
                          .skip_lines = 0,
                          .quoting = true,
                          .missing_value = 0.0};
  require(load_csv("objectives.csv", layout).size() == 8 && by_name.name == "a" &&
              by_position.position == -1,
          "columns");

  Sequential{Input({3}), Dense(2)}.save_weights("objectives.weights.h5");
  const std::string kernel = "layers/dense/vars/0";
  const Hdf5Array array("objectives.weights.h5", kernel);
  const Shape shape = array.shape();
  const DType dtype = array.dtype();
  require(array.read().shape() == shape && array.read(0, 1).dtype() == dtype, "an HDF5 array");
  require(samples_in(dataset_from_hdf5("objectives.weights.h5", {kernel})) ==
              samples_in(dataset_from_hdf5("objectives.weights.h5", {kernel}, {kernel}, {kernel})),
          "HDF5 rows");

  std::ofstream("objectives.txt") << "good 0.5 1.5\nbad -0.5 2.5\n";
  const WordVectors all = load_word_vectors("objectives.txt");
  const WordVectors some =
      load_word_vectors("objectives.txt", WordVectorsOptions{.vocabulary = {"good"}});
  const Embedding frozen =
      pretrained_embedding(WordVectors{.words = all.words, .vectors = all.vectors}, {"", "bad"});
  const Embedding thawed = pretrained_embedding(
      some, {"", "good"},
      PretrainedEmbeddingOptions{.mask_zero = true, .name = "words", .trainable = true});
  require(thawed.trainable() && !frozen.trainable(), "embeddings");
}

}  // namespace

void use_objectives() {
  use_losses();
  use_metrics();
  use_datasets();
  use_data_files();
}
