#include <algorithm>
#include <set>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/input.h>
#include <cornu/layers/operations/internal/operation_table.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/data/internal/npy_header.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/models/sequential.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/tests/fuzz/targets.h>
#include <cornu/tests/models/every_layer/entries.h>

namespace cornu::fuzz {
namespace {

using internal::text;

std::string json(std::string single_quoted) {
  std::replace(single_quoted.begin(), single_quoted.end(), '\'', '"');
  return single_quoted;
}

std::string model_around(const test::Entry& entry) {
  const DType dtype = entry.values == test::Values::reals ? DType::float32
                      : entry.values == test::Values::ids ? DType::int32
                                                          : DType::string;
  Tensors inputs;
  for (const Shape& shape : entry.inputs) inputs.push_back(Input(shape, dtype));
  const Config options = internal::parse_json("{" + entry.options + "}", "the entry");
  const AnyLayer layer =
      AnyLayer::from_config(Config::map({{"class_name", entry.class_name}, {"config", options}}));
  return Model(inputs, layer->outputs(inputs)).to_json();
}

/// A graph of one operation, with plausible attributes. Not all of these are valid.
std::string model_around(const internal::OperationRule& rule) {
  const std::string x =
      "{'class_name': '__keras_tensor__', 'config': {'keras_history': ['x', 0, 0]}}";
  std::vector<std::string> attributes;
  for (const std::string& name : internal::words_of(rule.attributes)) {
    const bool is_unset = name == "dtype" || name == "mode" || name == "padding" ||
                          name == "data_format" || name == "interpolation";
    const bool is_list = name.ends_with("shape") || name.ends_with("size");
    attributes.push_back(text("'{}': {}", name, is_unset ? "null" : is_list ? "[2, 2]" : "1"));
  }
  const Inputs operands(internal::words_of(rule.operands).size(), x);
  return json(text(
      "{{'class_name': 'Functional', 'config': {{'layers': [{{'class_name': 'InputLayer', "
      "'config': {{'name': 'x', 'batch_shape': [null, 4, 2, 2]}}}}, {{'module': '{}', "
      "'class_name': '{}', 'name': 'y', 'config': {{{}}}, 'inbound_nodes': [{{'args': [{}]}}]}}], "
      "'input_layers': ['x', 0, 0], 'output_layers': ['y', 0, 0]}}}}",
      rule.module, rule.name, internal::join(attributes), internal::join(operands)));
}

std::string keras2_model() {
  return json(R"({'class_name': 'Model', 'keras_version': '2.4.0', 'config': {'layers': [
    {'class_name': 'InputLayer', 'name': 'x', 'inbound_nodes': [],
     'config': {'name': 'x', 'batch_input_shape': [null, 4, 3], 'dtype': 'float32'}},
    {'class_name': 'GRU', 'name': 'gru', 'inbound_nodes': [[['x', 0, 0, {}]]],
     'config': {'name': 'gru', 'units': 2, 'time_major': true, 'return_sequences': true}},
    {'class_name': 'TFOpLambda', 'name': 'minus', 'config': {'name': 'minus', 'function': 'math.subtract'},
     'inbound_nodes': [['_CONSTANT_VALUE', -1, 1.0, {'y': ['gru', 0, 0]}]]},
    {'class_name': 'SlicingOpLambda', 'name': 'tail',
     'config': {'name': 'tail', 'function': '__operators__.getitem'},
     'inbound_nodes': [['minus', 0, 0, {'slice_spec': {'class_name': '__tuple__', 'items': [
       {'class_name': '__ellipsis__'}, {'start': 1, 'stop': null, 'step': null}]}}]]},
    {'class_name': 'Sequential', 'name': 'inner', 'inbound_nodes': [[['tail', 0, 0, {}]]],
     'config': {'name': 'inner', 'layers': [{'class_name': 'Dense', 'config': {'name': 'd', 'units': 1}}]}}],
    'input_layers': [['x', 0, 0]], 'output_layers': [['inner', 0, 0]]}})");
}

/// A shared layer, a nested model, a mask and a state, two outputs, and metrics with sizes.
Model small_graph() {
  const Tensor ids = Input({kAnySize}, DType::int32);
  const GRU reader(2);
  const Tensor steps = Embedding(4, 2, {.mask_zero = true})(ids), summary = reader(steps);
  const Sequential head{Dense(1)};
  Model model(ids, {head(summary), head(reader(steps, {.initial_state = summary}))});
  model.compile({.optimizer = "adam", .loss = "mse", .metrics = {{"auc", "mae"}, {"precision"}}});
  model.train_on_batch(Tensor({{1, 0}}), {ones({1, 1}), ones({1, 1})});
  return model;
}

Model small_stack() {
  Sequential model{Input({2}), Dense(1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  return model;
}

std::string bytes_of(const Model& model, std::string_view suffix) {
  const std::vector<std::uint8_t> bytes = model.save_to_memory(suffix);
  return {bytes.begin(), bytes.end()};
}

void add_words(const Config& config, std::set<std::string>& words) {
  if (config.is_string()) words.insert(config.as_string());
  if (config.is_list()) {
    for (const Config& item : config.as_list()) add_words(item, words);
  }
  if (!config.is_map()) return;
  for (const std::string& key : config.keys())
    add_words(config.at(*words.insert(key).first), words);
}

}  // namespace

Inputs npy_seeds() {
  Inputs seeds;
  for (const DType dtype : {DType::float32, DType::float16, DType::int64, DType::bool_}) {
    seeds.push_back(internal::format_npy_header(dtype, {2, 3}) +
                    std::string(6 * size_of(dtype), '\1'));
  }
  seeds.push_back(internal::format_npy_header(DType::string, {}, 1) + std::string("a\0\0\0", 4));
  return seeds;
}

Inputs csv_seeds() {
  return {"@a,b\n1,2.5\n-3,4e2\n", "A\"x \"\"y\"\"\",z\r\n\"1\n2\",3\r\n",
          "B1\t2\n3\t4\n",         "Ha,b\n1,\nNA,2\n",
          "Pa,b,c\nx,1,2\n",       "`a;b\n1,5;2.000,25\n",
          "\xC0 1  2\n 3  4\n"};
}

Inputs vectors_seeds() {
  return {"the 0.5 -1\ncat 2e-1 3\n", "2 3\r\na 1 2 3 \r\n\xC3\xA9 4 5 6 \r\n", "a 1\n. . . 2\n"};
}

Inputs config_seeds() {
  register_lambda("cube", [](const Tensor& x) { return x; });
  Inputs seeds{keras2_model()};
  const Model graph = small_graph();
  Config compiled = internal::parse_json(graph.to_json(), "the model");
  compiled.set("compile_config", internal::compile_config(graph));
  seeds.push_back(internal::to_json(compiled));
  for (const test::Entry& entry : test::entries()) seeds.push_back(model_around(entry));
  for (const auto& rules :
       {internal::array_operations(), internal::network_operations(), internal::window_operations(),
        internal::image_operations(), internal::elementwise_operations()}) {
    for (const internal::OperationRule& rule : rules) seeds.push_back(model_around(rule));
  }
  return seeds;
}

Inputs config_words() {
  std::set<std::string> words = {
      "shared_object_id", "__tuple__", "__numpy__",    "__slice__", "mask",    "mixed_float16",
      "float64",          "bool",      "same",         "causal",    "reflect", "channels_first",
      "nearest",          "tf_idf",    "build_config", "value"};
  for (const std::string& seed : config_seeds())
    add_words(internal::parse_json(seed, "a seed"), words);
  words.erase("");
  return {words.begin(), words.end()};
}

Inputs archive_seeds() {
  const Sequential texts{Input({1}, DType::string), TextVectorization({.vocabulary = {"a", "b"}})};
  const Sequential weighted{
      Input({1}, DType::string),
      TextVectorization({.output_mode = "tf_idf", .vocabulary = {"a"}, .idf_weights = {2}})};
  return {bytes_of(small_stack(), ".keras"), bytes_of(texts, ".keras"),
          bytes_of(weighted, ".keras"), bytes_of(small_graph(), ".keras")};
}

Inputs hdf5_seeds() { return {bytes_of(small_stack(), ".h5"), bytes_of(small_graph(), ".h5")}; }

}  // namespace cornu::fuzz
