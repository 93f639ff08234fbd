// Models, training and streams, as version 0.1 has them.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/models/buffers.h>
#include <cornu/models/distribution.h>
#include <cornu/models/explanation.h>
#include <cornu/models/file_path.h>
#include <cornu/models/model.h>
#include <cornu/models/plot_model.h>
#include <cornu/models/sequential.h>
#include <cornu/models/streaming/stream.h>
#include <cornu/models/training/history.h>
#include <cornu/models/training/options.h>
#include <cornu/models/training/per_output.h>

using namespace cornu;

namespace {

using Names = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

/// Binds a result, or a braced list, to the type that is named.
template <class T>
void use(const std::type_identity_t<T>& /*value*/) {}

struct Regressor : ModelOf<Regressor> {
  using ModelOf::ModelOf;

  std::string class_name() const override { return Model::class_name(); }
  std::vector<Sublayer> sublayers() const override { return Model::sublayers(); }
  void train_step(const Batch& batch) const override {
    Model::train_step(batch);
    track("one", Tensor(1.0));
    track("two", Tensor(2.0), 0.5);
  }
  void test_step(const Batch& batch) const override { Model::test_step(batch); }
  Tensors predict_step(const Tensors& x) const override { return Model::predict_step(x); }
  Tensor compute_loss(const Batch& batch, const Tensors& y_pred, bool training) const override {
    return training ? Model::compute_loss(batch, y_pred)
                    : Model::compute_loss(batch, y_pred, false);
  }
  void compute_metrics(const Batch& batch, const Tensors& y_pred) const override {
    Model::compute_metrics(batch, y_pred);
  }
  std::vector<AnyOptimizer> optimizers() const override { return Model::optimizers(); }

  Dense head{1};

 protected:
  void build(const Shape& /*input*/) const override {}
  void build_all(const std::vector<Shape>& inputs) const override { Model::build_all(inputs); }
  Tensor call(const Tensor& x) const override { return head(x); }
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override {
    return Model::call_all(inputs, options);
  }
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override {
    Model::check_inputs(inputs, options);
  }
  bool supports_masking() const override { return Model::supports_masking(); }
  bool uses_mask() const override { return Model::uses_mask(); }
  bool takes_keyword(std::string_view keyword) const override {
    return Model::takes_keyword(keyword);
  }
  bool works_step_by_step(int rank) const override { return Model::works_step_by_step(rank); }
  bool casts_inputs() const override { return Model::casts_inputs(); }
  void moved() const override { Model::moved(); }
  std::vector<Asset> save_assets() const override { return Model::save_assets(); }
  void load_assets(const std::vector<Asset>& assets) const override { Model::load_assets(assets); }
  AnyLayer clone_layer() const override { return Model::clone_layer(); }
};

struct DoubledGraph : ModelOf<DoubledGraph> {
  DoubledGraph(const Tensors& inputs, const Tensors& outputs)
      : ModelOf(inputs, outputs, {.name = "doubled"}) {}
  explicit DoubledGraph(Blank blank) : ModelOf(blank) {}

  Tensor call(const Tensor& x) const override { return 2 * Model::call(x); }
};

/// From (batch, 2) to (batch, 1).
Sequential compiled_line() {
  Sequential model{Input({2}), Dense(1, {.name = "line"})};
  model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}});
  return model;
}

/// From (batch, steps, 2) to (batch, steps, 3).
Model recurrent_model() {
  const Tensor frames = Input({kAnySize, 2}, {.name = "frames"});
  Model model(frames, GRU(3, {.return_sequences = true, .name = "gru"})(frames));
  model.to("cpu");
  return model;
}

void use_graphs() {
  const Tensor input = Input({2});
  const Dense dense(1, {.name = "head"});
  Model model(input, dense(input), ModelOptions{.name = "graph", .trainable = true});
  use<std::string>(model.class_name());
  use<std::vector<AnyLayer>>(model.layers());
  use<std::vector<Sublayer>>(model.sublayers());
  use<Dense>(model.get_layer("head"));
  use<AnyLayer>(model.get_layer(0));
  use<AnyLayer>(model.get_layer(std::int64_t{-1}));
  use<Tensors>(model.input_tensors());
  use<Tensors>(model.output_tensors());
  use<Names>(model.input_names());
  use<Names>(model.output_names());
  use<Names>(Model(model).input_names());
  use<Names>(Model(model).output_names());
  use<Tensor>(model.input_of("head"));
  use<Tensor>(model.output_of("head", 0));
  use<Tensors>(model.inputs_of("head", 0));
  use<Tensors>(model.outputs_of("head"));
  use<std::string>(model.summary());
  use<std::string>(model.summary(SummaryOptions{.expand_nested = true, .show_trainable = true}));
  model = model.clone();
  use<Model>(Model(Blank{}));

  const Sequential stack(ModelOptions{.name = "stack"});
  stack.add(Input({2}));
  stack.add(Dense(1));
  use<Sequential>(stack.clone());
  use<Sequential>(Sequential::from(Model(stack)));
  use<Sequential>(Sequential{stack});
  use<Sequential>(Sequential());
  use<Sequential>(Sequential(Blank{}));
  use<Sequential>(Sequential(dense));
  use<Sequential>(Sequential(Input({2}), dense));
  use<Sequential>(Sequential{stack, Dense(1)});
  use<Sequential>(Sequential({Input({2}), dense, AnyLayer(Dense(1))}, {.name = "listed"}));
  use<Sequential>(Sequential(std::vector<AnyLayer>{dense}, {.name = "gathered"}));
}

void use_subclasses() {
  register_class<Regressor>();
  const Tensor x = ones({2, 2}), y = ones({2, 1});
  const Regressor regressor(ModelOptions{.name = "regressor"});
  const Model model = regressor;  // NOLINT(performance-*): the copy is what is used.
  model.compile({.optimizer = "sgd", .loss = "mse"});
  use<Logs>(model.train_on_batch(x, y));
  use<Logs>(model.test_on_batch(x, y));
  use<Tensor>(model.predict(x));
  use<Regressor>(Regressor::from(model));
  use<Regressor>(regressor.clone());

  const Tensor input = Input({2});
  use<Tensor>(DoubledGraph(input, Dense(1)(input))(x));
  use<DoubledGraph>(DoubledGraph(Blank{}));
}

void use_compile_options() {
  const CompileOptions options{.optimizer = Adam(),
                               .loss = {"mse", "mae"},
                               .loss_weights = {1.0, 0.5},
                               .metrics = {{"mae", "mse"}, {"accuracy"}},
                               .weighted_metrics = {{"label", {"accuracy"}}},
                               .auto_scale_loss = false};
  use<AnyLoss>(options.loss.at(0));
  PerOutput<AnyLoss> by_name = {{"price", "mse"}, {"age", "mae"}};
  by_name.add("size", "mse");
  use<Names>(by_name.names());
  use<PerOutput<AnyLoss>>({});
  use<PerOutput<AnyLoss>>("mse");
  use<PerOutput<double>>(std::vector<double>{1.0, 2.0});
  use<Metrics>({});
  use<Metrics>("mae");
  use<std::vector<AnyMetric>>(Metrics{"mae", "mse"});
}

void use_fit_options() {
  const Tensor x = ones({4, 2}), y = ones({4, 1});
  const FitOptions options{.batch_size = 2,
                           .epochs = 3,
                           .verbose = 2,
                           .callbacks = {TerminateOnNaN()},
                           .validation_split = 0.5,
                           .validation_data = {x, y},
                           .shuffle = false,
                           .class_weight = {{0, 1.0}, {1, 2.0}},
                           .sample_weight = ones({4}),
                           .initial_epoch = 1,
                           .steps_per_epoch = 2,
                           .validation_steps = 1,
                           .validation_batch_size = 2,
                           .validation_freq = 2};
  use<Batch>(options.validation_data.samples());
  use<Dataset>(options.validation_data.dataset());
  use<std::optional<std::int64_t>>(options.validation_freq.every());
  use<Integers>(options.validation_freq.epochs());
  use<ValidationData>({});
  use<ValidationData>({x, y, ones({4})});
  use<ValidationData>(Dataset::from_tensor_slices(x, y));
  use<ValidationFreq>({});
  use<ValidationFreq>({1, 2, 10});
  use<ValidationFreq>(Integers{1, 2});
  use<TrainOnBatchOptions>({.sample_weight = ones({4}), .class_weight = {{1, 2.0}}});
}

void use_history(const History& fitted) {
  History history = fitted;
  Logs logs;
  logs.set("loss", 0.5);
  history.append(9, logs);
  use<double>(logs["loss"]);
  use<bool>(logs.contains("loss"));
  use<Names>(logs.names());
  use<std::size_t>(logs.size());
  use<bool>(logs.begin() == logs.end());
  for (const Logs::Entry& entry : logs) use<double>(entry.second);
  use<std::string>(to_string(logs));
  std::ostringstream out;
  out << logs;

  use<std::vector<double>>(history["loss"]);
  use<bool>(history.contains("loss"));
  use<Names>(history.names());
  use<Integers>(history.epochs());
  use<std::vector<Logs>>(history.logs());
  for (const double loss : History(history)["loss"]) use<double>(loss);
  use<Names>(History().names());
  use<Integers>(History().epochs());
  use<std::vector<Logs>>(History().logs());
  use<std::string>(history.to_svg(HistoryPlotOptions{.names = {"loss"}, .title = "Loss"}));
  history.plot("history.svg");
}

void use_training() {
  const Sequential model = compiled_line();
  const Tensor x = ones({4, 2}), y = ones({4, 1}), weights = ones({4});
  const Dataset dataset = Dataset::from_tensor_slices(x, y);
  use<bool>(model.compiled());
  use<CompileOptions>(model.compile_options());
  use<AnyOptimizer>(model.optimizer());
  use<std::vector<AnyOptimizer>>(model.optimizers());
  model.set_max_threads(1);
  use<int>(model.max_threads());

  use_history(model.fit(x, y, {.verbose = 0}));
  use<History>(model.fit(dataset, {.verbose = 0}));
  model.pause_training();
  model.stop_training();
  use<Logs>(model.evaluate(dataset, {.verbose = 0}));
  use<Logs>(model.evaluate(
      x, y,
      EvaluateOptions{
          .batch_size = 2, .verbose = 0, .sample_weight = weights, .steps = 2, .callbacks = {}}));
  use<Tensor>(model.predict(x, PredictOptions{.batch_size = 2, .steps = 2, .callbacks = {}}));
  use<Tensor>(model.predict(dataset));
  use<Tensors>(model.predict_outputs(x));
  use<Tensors>(model.predict_outputs(dataset));
  use<Logs>(model.train_on_batch(x, y, {.sample_weight = weights}));
  use<Logs>(model.test_on_batch(x, y, TestOnBatchOptions{.sample_weight = weights}));
  use<Tensors>(model.predict_on_batch(x));

  const Batch batch{.x = x, .y = y};
  model.train_step(batch);
  model.test_step(batch);
  const Tensors y_pred = model.predict_step(x);
  model.track("loss", model.compute_loss(batch, y_pred));
  model.compute_metrics(batch, y_pred);
}

void use_files() {
  use<FilePath>(std::string("a"));
  use<FilePath>(std::string_view("a"));
  use<FilePath>(std::filesystem::path("a"));
  use<std::string>(FilePath("a").string());

  const Sequential model = compiled_line();
  model.save("line.keras");
  model.save_weights("line.weights.h5");
  use<Model>(load_model("line.keras"));
  use<WeightsReport>(model.load_weights("line.weights.h5", {.skip_mismatch = true}));
  use<std::string>(summary_of_file("line.keras"));
  const std::vector<std::uint8_t> whole = model.save_to_memory();
  const std::vector<std::uint8_t> weights = model.save_to_memory(".weights.h5");
  use<Model>(load_model_from_memory(whole.data(), whole.size(), {.compile = false}));
  use<WeightsReport>(model.load_weights_from_memory(weights.data(), weights.size()));
  use<Model>(model_from_json(model.to_json()));
}

void use_reports() {
  const Model model = recurrent_model();
  model.set_path(Path::fused);
  use<Explanation>(model.explain());
  const Explanation explanation = model.explain(ExplainOptions{.device = Device("cpu"),
                                                               .inputs = ones({1, 2, 2}),
                                                               .training = false,
                                                               .batch_size = 1,
                                                               .path = Path::fused});
  use<std::string>(to_string(explanation));
  std::ostringstream out;
  out << explanation;
  const Explanation::BatchCount count{.path = Path::fused, .count = 1};
  const Explanation::Row row{.layer = "gru",
                             .device = Device("cpu"),
                             .path = Path::fused,
                             .reasons = {"A reason"},
                             .batches = {count}};
  use<bool>(count == row.batches.front());
  use<Explanation>({.rows = {row}, .assumptions = {"An assumption."}});

  const PlotOptions options{.show_shapes = true,
                            .show_dtype = true,
                            .show_layer_names = true,
                            .rankdir = "LR",
                            .expand_nested = true,
                            .show_layer_activations = true,
                            .show_trainable = true,
                            .device = Device("cpu")};
  use<std::string>(model_to_dot(model));
  use<std::string>(model_to_dot(model, options));
  plot_model(model);
  plot_model(model, "model.gv", options);
}

void use_buffers() {
  const Sequential model = compiled_line();
  const std::vector<float> x(2, 1.0F);
  std::vector<float> y(1);
  const InputBuffer input(x.data(), {1, 2});
  const OutputBuffer output(static_cast<void*>(y.data()), DType::float32, {1, 1});
  use<Shape>(input.shape());
  use<DType>(input.dtype());
  use<Tensor>(input.tensor());
  use<const void*>(input.pointer());
  use<void*>(output.pointer());
  use<BasicBuffer<void>>(zeros({1, 1}));

  const std::vector<InputBuffers::Buffer> inputs = {input};
  const std::vector<OutputBuffer> outputs = {output};
  model.predict_into(ones({1, 2}), zeros({1, 1}));
  model.predict_into({x.data(), {1, 2}}, {y.data(), {1, 1}});
  model.predict_into(input, output);
  model.predict_into({input}, {output});
  model.predict_into(inputs, std::span<const OutputBuffer>(outputs));
  use<std::span<const OutputBuffer>>(OutputBuffers(outputs).all());
  use<BufferList<const void>>(inputs);
}

void use_streams() {
  const Model model = recurrent_model();
  use<Stream>(Stream(model));
  const Stream stream(model,
                      StreamOptions{.sequence_inputs = {"frames"}, .step_by_step_layers = {"gru"}});
  const Tensor frame = ones({2, 2}).to("cpu"), frames = ones({2, 2, 2}).to("cpu");
  use<Tensor>(stream.step(frame));
  use<Tensor>(stream.chunk(frames));
  use<Tensors>(stream.step_outputs(frame));
  use<Tensors>(stream.chunk_outputs(frames));
  use<std::int64_t>(stream.batch_size());
  stream.set_states(stream.states());
  stream.set_states(stream.states({1}), {0});
  stream.reset_states({0, 1});
  stream.reset_states(Integers{0});
  use<Stream>(stream.clone());
  stream.reset_states();

  stream.prepare(2, 2);
  std::vector<float> y(12);
  stream.step_into(frame, {y.data(), {2, 3}});
  stream.chunk_into(frames, {y.data(), {2, 2, 3}});
}

}  // namespace

void use_models_callbacks();

/// Compiled and linked, but not called, as it needs MPI.
void link_models() {
  const DataParallel processes;
  use<int>(processes.num_processes());
  use<int>(processes.process_id());
  set_distribution(DataParallel());
  set_distribution({});
}

void use_models() {
  use_graphs();
  use_subclasses();
  use_compile_options();
  use_fit_options();
  use_training();
  use_models_callbacks();
  use_files();
  use_reports();
  use_buffers();
  use_streams();
  use<std::optional<DataParallel>>(distribution());
}
