#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/path.h>
#include <cornu/layers/layer.h>
#include <cornu/models/buffers.h>
#include <cornu/models/explanation.h>
#include <cornu/models/file_path.h>
#include <cornu/models/saving/options.h>
#include <cornu/models/training/history.h>
#include <cornu/models/training/options.h>

namespace cornu {

namespace internal {
struct ModelState;
struct ModelAccess;
}  // namespace internal

namespace detail {
class ModelSubclass;
}

/// Options of a Model or a Sequential.
struct ModelOptions {
  std::string name = {};
  bool trainable = true;
};

/// Options of `Model::summary`.
struct SummaryOptions {
  /// Whether to list the layers of nested models too.
  bool expand_nested = false;
  /// Whether to add a column that says which layers train.
  bool show_trainable = false;
};

/// Layers that can be trained and saved together. Copying a model shares it, and a copy of a
/// subclass keeps its overrides. To write one, derive from `ModelOf<YourModel>`.
class Model : public Layer {
 public:
  /// The graph that leads from `inputs` to `outputs`. An input comes from `Input`, or from the
  /// middle of another graph. As in Keras, tensors given by name are put in the order of the names.
  Model(const Tensors& inputs, const Tensors& outputs, const ModelOptions& options = {});
  /// For loading.
  explicit Model(Blank blank);
  Model(const Model& other);
  Model& operator=(const Model& other);
  ~Model() override = default;

  /// "Sequential", "Functional", or the name of a subclass.
  std::string class_name() const override;
  /// In Keras's order. As there, a Sequential leaves out its InputLayer.
  std::vector<AnyLayer> layers() const;
  /// One of `layers`. An unknown name is an error that suggests a known one.
  AnyLayer get_layer(std::string_view name) const;
  /// A negative index counts from the end.
  template <std::integral T>
  AnyLayer get_layer(T index) const {
    return layer_at(Integer(index));
  }
  std::vector<Sublayer> sublayers() const override;
  ///@{
  /// The symbolic tensors that go in and come out. Empty while the model has no graph.
  Tensors input_tensors() const;
  Tensors output_tensors() const;
  ///@}
  ///@{
  /// The names that were given to its inputs and outputs, or else those of their layers. A model
  /// with no graph takes them from its first call.
  const std::vector<std::string>& input_names() const&;
  const std::vector<std::string>& output_names() const&;
  std::vector<std::string> input_names() const&& { return input_names(); }
  std::vector<std::string> output_names() const&& { return output_names(); }
  ///@}
  ///@{
  /// The symbolic tensors that one of its layers takes and gives, from which to make other models.
  /// For a layer that it calls several times, `call` says which, counting from 0.
  Tensor input_of(std::string_view layer, std::optional<int> call = {}) const;
  Tensor output_of(std::string_view layer, std::optional<int> call = {}) const;
  Tensors inputs_of(std::string_view layer, std::optional<int> call = {}) const;
  Tensors outputs_of(std::string_view layer, std::optional<int> call = {}) const;
  ///@}
  /// A model with the same layers and its own copy of the weights. It is not compiled.
  Model clone() const;

  /// A table of the layers, their output shapes, parameter counts and connections.
  std::string summary(const SummaryOptions& options = {}) const;
  /// Which path each recurrent layer takes, and why not a faster one.
  Explanation explain(const ExplainOptions& options = {}) const;
  /// Forces every recurrent layer onto `path`. If one cannot take it, the error gives the reasons.
  void set_path(Path path) const;
  /// Holds it to at most `count` CPU threads, whatever `cornu::num_threads` is. 0 lifts the cap.
  void set_max_threads(int count) const;
  /// That cap, or 0.
  int max_threads() const;

  /// Chooses the optimizer, the loss and the metrics. An optimizer that has state keeps it.
  void compile(const CompileOptions& options) const;
  /// Whether `compile` has been called, or the file that it came from was compiled.
  bool compiled() const;
  /// What `compile` was given, or all empty. To change one thing, edit these and compile again.
  CompileOptions compile_options() const;
  /// The optimizer that `compile` settled on, or none.
  AnyOptimizer optimizer() const;
  /// Trains on the samples along the first axis of `x` and `y`, which may have any dtype. Several
  /// inputs or targets go by position or by name. With `add_loss` alone, `y` is `{}`.
  History fit(const Tensors& x, const Tensors& y, const FitOptions& options = {}) const;
  /// Trains on a Dataset, which is batched first if it is not yet.
  History fit(const Dataset& dataset, const FitOptions& options = {}) const;
  /// Makes a running `fit` end its epoch after this batch, and return. Any thread may call it.
  void stop_training() const;
  /// The same, but the epoch is left unfinished, for BackupAndRestore to take up at that batch.
  void pause_training() const;
  ///@{
  /// The loss and the metrics over all the samples.
  Logs evaluate(const Tensors& x, const Tensors& y, const EvaluateOptions& options = {}) const;
  Logs evaluate(const Dataset& dataset, const EvaluateOptions& options = {}) const;
  ///@}
  ///@{
  /// The output for each sample, in a tensor of its own. Several threads may call it at once.
  /// The result is on the CPU, wherever the model is.
  Tensor predict(const Tensors& x, const PredictOptions& options = {}) const;
  Tensor predict(const Dataset& dataset, const PredictOptions& options = {}) const;
  ///@}
  ///@{
  /// `predict`, for a model with several outputs.
  Tensors predict_outputs(const Tensors& x, const PredictOptions& options = {}) const;
  Tensors predict_outputs(const Dataset& dataset, const PredictOptions& options = {}) const;
  ///@}
  /// Writes the outputs for one batch into `y`. On the CPU, a call with shapes that it has seen
  /// allocates nothing and takes no lock: it replays the ops of the first, so `call` is not run.
  void predict_into(const InputBuffers& x, const OutputBuffers& y) const;

  /// One step of training. The logs are those of that batch alone.
  Logs train_on_batch(const Tensors& x, const Tensors& y,
                      const TrainOnBatchOptions& options = {}) const;
  /// The loss and the metrics of one batch.
  Logs test_on_batch(const Tensors& x, const Tensors& y,
                     const TestOnBatchOptions& options = {}) const;
  /// All the outputs for one batch, on the CPU.
  Tensors predict_on_batch(const Tensors& x) const;

  /// What training does with each batch. It logs by way of `track` and `compute_metrics`.
  virtual void train_step(const Batch& batch) const;
  /// What evaluation and validation do with each batch.
  virtual void test_step(const Batch& batch) const;
  /// What prediction does with each batch.
  virtual Tensors predict_step(const Tensors& x) const;
  /// The weighted sum of the compiled losses, plus the penalties of the call that gave `y_pred`.
  /// `training` tells an override which step is asking; `test_step` gives false.
  virtual Tensor compute_loss(const Batch& batch, const Tensors& y_pred,
                              bool training = true) const;
  /// Counts the batch in the compiled metrics.
  virtual void compute_metrics(const Batch& batch, const Tensors& y_pred) const;
  /// All that `train_step` uses, for `fit` to finalize and back up. By default `optimizer`.
  virtual std::vector<AnyOptimizer> optimizers() const;
  /// Inside a step: puts the weighted mean of `value`, over the epoch, in the logs.
  void track(std::string_view name, const Tensor& value, double weight = 1.0) const;

  /// Writes layers, weights and optimizer state to a `.keras` or `.h5` file. A failure, or a kill,
  /// leaves the file that was there whole.
  void save(const FilePath& path) const;
  /// Writes weights and optimizer state to a `.weights.h5` file, just as safely.
  void save_weights(const FilePath& path) const;
  /// The bytes that `save` or `save_weights` would write: ".keras", ".h5" or ".weights.h5".
  std::vector<std::uint8_t> save_to_memory(std::string_view suffix = ".keras") const;
  /// The layers and their connections, for `model_from_json`.
  std::string to_json() const;
  /// Reads any file that holds Keras weights. If it fails, nothing has changed.
  WeightsReport load_weights(const FilePath& path, const LoadWeightsOptions& options = {}) const;
  /// The same for a file's bytes.
  WeightsReport load_weights_from_memory(const void* data, std::size_t size,
                                         const LoadWeightsOptions& options = {}) const;

 protected:
  // Those of Layer. Where there is a graph, `call` and `call_all` run it.
  void build_all(const std::vector<Shape>& inputs) const override;
  Tensor call(const Tensor& x) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  bool supports_masking() const override;
  bool uses_mask() const override;
  bool takes_keyword(std::string_view keyword) const override;
  bool works_step_by_step(int rank) const override;
  bool casts_inputs() const override;
  void moved() const override;
  std::vector<Asset> save_assets() const override;
  void load_assets(const std::vector<Asset>& assets) const override;
  AnyLayer clone_layer() const override;

 private:
  friend internal::ModelAccess;
  friend detail::ModelSubclass;
  friend class Sequential;

  /// An empty Sequential.
  explicit Model(const ModelOptions& options);

  /// For the Model inside an object of a subclass.
  struct Inside {};
  Model(Inside inside, const ModelOptions& options);
  Model(Inside inside, const Model& other);

  std::shared_ptr<const Model> whole_for_copy() const;
  AnyLayer layer_at(std::int64_t index) const;
  void describe_family(Fields& fields) override;
  std::string saved_class_name() const override;
  std::string_view saved_module() const override;
  std::shared_ptr<Object> share() const override;
  std::shared_ptr<Object> blank() const override;

  Shared<internal::ModelState> model_;
  /// Set in a plain Model that was copied from a subclass. Every virtual function defers to it.
  std::shared_ptr<const Model> whole_;
};

namespace detail {

class ModelSubclass : public Model {
 public:
  explicit ModelSubclass(const ModelOptions& options = {});
  ModelSubclass(const Tensors& inputs, const Tensors& outputs, const ModelOptions& options = {});
  explicit ModelSubclass(Blank /*unused*/) : ModelSubclass() {}
  ModelSubclass(const ModelSubclass& other) : Model(Inside{}, other) {}
  ModelSubclass& operator=(const ModelSubclass& other);
  ~ModelSubclass() override = default;
};

}  // namespace detail

/// The base of a model with code of its own. Override `call` as in a layer, or give the constructor
/// inputs and outputs and override only, say, `train_step`.
template <class Derived, class Base = detail::ModelSubclass>
class ModelOf : public Implements<Derived, Base> {
 public:
  /// The Derived behind a Model, such as a loaded one. Any other model is an error.
  static Derived from(const Model& model) { return AnyLayer(model).operator Derived(); }
  /// A model with the same options and its own copy of the weights. It is not compiled.
  Derived clone() const { return from(Model::clone()); }

 protected:
  using Implements<Derived, Base>::Implements;
};

/// Opens a `.keras` file or folder, or a whole-model `.h5` file, from cornu, Keras 3 or Keras 2.
Model load_model(const FilePath& path, const LoadOptions& options = {});
/// The same for a file's bytes, which are not needed afterwards.
Model load_model_from_memory(const void* data, std::size_t size, const LoadOptions& options = {});
/// The model that `to_json`, or Keras's, describes. Its weights are new.
Model model_from_json(std::string_view json);
/// The `summary` of a saved model. If cornu lacks some of its layers, it lists what the file says.
std::string summary_of_file(const FilePath& path);

}  // namespace cornu
