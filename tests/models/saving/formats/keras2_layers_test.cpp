#include <functional>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/saving/formats/old_files.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using internal::text;
using Keras2Layers = Formats;

Tensor old_hard_sigmoid(const Tensor& x) { return minimum(maximum(0.2 * x + 0.5, 0.0), 1.0); }

/// In the old file, and in both of today's.
void expect_prediction(const OldFile& file, const Tensor& x, const Tensor& wanted) {
  const Model model = file.load();
  for (const Model& one : {model, converted(model), converted(model, ".h5")})
    EXPECT_TRUE(is_close(one.predict(x), wanted, 1e-5));
}

std::string linear(std::string_view name, std::string_view nodes = "", int units = 3) {
  return entry("Dense", name, text("'units': {}, 'use_bias': false", units), nodes);
}

TEST_F(Keras2Layers, GiveTheFirstGruItsOldGates) {
  const Tensor w = noise({3, 6}, 1), u = noise({2, 6}, 2), b = noise({6}, 3);
  const Tensor x = noise({2, 4, 3}, 4);
  Tensor h = zeros({2, 2});
  const Tensors us = split(u, 3, 1);
  for (int step = 0; step < 4; ++step) {
    const Tensors p = split(matmul(x[{kAll, step}], w) + b, 3, 1);
    const Tensor z = old_hard_sigmoid(p[0] + matmul(h, us[0]));
    const Tensor r = old_hard_sigmoid(p[1] + matmul(h, us[1]));
    h = z * h + (1 - z) * tanh(p[2] + matmul(r * h, us[2]));
  }
  const std::string gru =
      entry("GRU", "gru_1",
            "'batch_input_shape': [null, 4, 3], 'units': 2, 'implementation': 0, "
            "'recurrent_activation': 'hard_sigmoid', 'kernel_initializer': {'class_name': "
            "'VarianceScaling', 'config': {'distribution': 'normal', 'dtype': 'float32'}}");
  expect_prediction({.model = text("{{'class_name': 'Sequential', 'config': [{}]}}", gru),
                     .layers = {{"gru_1", arrays({w, u, b})}},
                     .version = "2.0.8"},
                    x, h);
}

TEST_F(Keras2Layers, KeepTheirActivationsAndNeedNoInitializer) {
  const Tensor w = noise({3, 3}, 1), x = noise({4, 3}, 2), sums = matmul(x, w);
  const std::pair<std::string, Tensor> activations[] = {
      {"'hard_sigmoid'", old_hard_sigmoid(sums)},
      {"'softmax_v2'", softmax(sums)},
      {entry("LeakyReLU", "leak", "'alpha': 0.25"), maximum(sums, 0.25 * sums)},
      {entry("Activation", "gate", "'activation': 'hard_sigmoid'"), old_hard_sigmoid(sums)}};
  for (const auto& [activation, wanted] : activations) {
    const std::string options =
        "'units': 3, 'use_bias': false, 'kernel_initializer': 'mine', 'trainable': true, "
        "'bias_initializer': {'class_name': 'Zeros', 'config': {'verify_shape': false}}, "
        "'activation': " +
        activation;
    expect_prediction({.model = sequential({input_entry("x", "3"), entry("Dense", "d", options)}),
                       .layers = {{"d", arrays({w})}}},
                      x, wanted);
  }
}

/// Each gate's block holds its values column by column.
Tensor as_cudnn(const Tensor& kernel, int gates) {
  Tensors blocks = split(kernel, gates, 1);
  for (Tensor& block : blocks) block = reshape(transpose(block), block.shape());
  return concatenate(blocks, 1);
}

TEST_F(Keras2Layers, TakeCudnnsWeightsInTheirOwnLayout) {
  for (const int gates : {3, 4}) {
    const Tensor w = noise({3, 2 * gates}, 1), u = noise({2, 2 * gates}, 2);
    const Tensor b = noise({2, 2 * gates}, 3);
    const Tensors stored = {as_cudnn(w, gates), as_cudnn(u, gates), reshape(b, {4 * gates})};
    const std::string cell = entry(gates == 3 ? "CuDNNGRU" : "CuDNNLSTM", "fast", "'units': 2");
    const OldFile file{.model = sequential({input_entry("x", "4, 3"),
                                            entry("Bidirectional", "both", "'layer': " + cell)}),
                       .layers = {{"both", arrays({stored[0], stored[1], stored[2], stored[0],
                                                   stored[1], stored[2]})}},
                       .version = "2.2.4"};
    const Tensor bias = gates == 3 ? b : sum(b, 0);
    EXPECT_TRUE(has_weights(file.load(), {w, u, bias, w, u, bias}));
    if (gates == 4) continue;

    const OldFile weights{.layers = {{"fast", arrays(stored)}}};
    const Sequential after{Input({4, 3}), GRU(2)};
    weights.load_into(after);
    EXPECT_TRUE(has_weights(after, {w, u, b}));
    const Sequential before{Input({4, 3}), GRU(2, {.reset_after = false})};
    EXPECT_TRUE(throws<FileError>([&] { weights.load_into(before); }, {"bias", "(12"}));
  }
}

TEST_F(Keras2Layers, ConvolveAsTheanoDid) {
  OldFile file{.model = sequential(
                   {input_entry("x", "3, 1"),
                    entry("Conv1D", "c", "'filters': 1, 'kernel_size': [2], 'use_bias': false")}),
               .layers = {{"c", arrays({reshape(Tensor({1.0, 10.0}), {2, 1, 1})})}},
               .version = "2.1.2"};
  const Tensor x = reshape(Tensor({1.0, 2.0, 3.0}), {1, 3, 1});
  expect_prediction(file, x, reshape(Tensor({21.0, 32.0}), {1, 2, 1}));
  file.backend = "theano";
  expect_prediction(file, x, reshape(Tensor({12.0, 23.0}), {1, 2, 1}));
}

TEST_F(Keras2Layers, RunAlongTheFirstAxisIfTimeMajor) {
  const std::string running_sum =
      entry("SimpleRNN", "r",
            "'units': 1, 'activation': 'linear', 'use_bias': false, 'return_sequences': true, "
            "'time_major': true");
  OldFile file{.model = sequential({input_entry("x", "2, 1"), running_sum}),
               .layers = {{"r", arrays({ones({1, 1}), ones({1, 1})})}}};
  expect_prediction(file, reshape(Tensor({1.0, 2.0, 10.0, 20.0}), {2, 2, 1}),
                    reshape(Tensor({1.0, 2.0, 11.0, 22.0}), {2, 2, 1}));
  file.model = sequential({input_entry("x", "2, 1"), entry("Masking", "m"), running_sum});
  EXPECT_TRUE(throws<UnsupportedError>([&] { file.load(); }, {"\"r\"", "time_major"}));
}

std::string kernel(std::string_view op, std::string_view name, std::string_view rest,
                   std::string_view constants, std::string_view nodes) {
  return entry("TensorFlowOpLayer", name,
               text("'node_def': {{'op': '{}', {}}}, 'constants': {{{}}}", op, rest, constants),
               nodes);
}

std::string arithmetic() {
  return functional(
      {input_entry("x", "3"),
       entry("TFOpLambda", "minus", "'function': 'math.subtract'",
             "['_CONSTANT_VALUE', -1, 1.0, {'y': ['x', 0, 0], 'name': null}]"),
       entry("SlicingOpLambda", "tail", "'function': '__operators__.getitem'",
             "['minus', 0, 0, {'slice_spec': {'class_name': '__tuple__', 'items': [{'class_name': "
             "'__ellipsis__'}, {'start': 1, 'stop': null, 'step': null}]}}]"),
       kernel("Mul", "tf_op_layer_a/mul", "'input': ['a', 'b']", "'0': [2.0, 3.0]", from("tail")),
       kernel("StridedSlice", "back",
              "'input': ['a', 'b', 'c', 'd'], 'attr': {'begin_mask': {'i': '3'}, "
              "'end_mask': {'i': '3'}}",
              "'1': [0, 0], '2': [0, 0], '3': [1, -1]", from("tf_op_layer_a/mul")),
       kernel("ConcatV2", "both", "'input': ['a', 'b', 'c']", "'2': 1",
              "[['back', 0, 0, {}], ['x', 0, 0, {}]]"),
       linear("d", from("both"), 1)},
      "d");
}

TEST_F(Keras2Layers, ComputeTensorFlowsFunctionsAndKernels) {
  const Tensor w = noise({5, 1}, 1);
  expect_prediction({.model = arithmetic(), .layers = {{"d", arrays({w})}}},
                    Tensor({{1.0, 2.0, 4.0}}), matmul(Tensor({{-9.0, -2.0, 1.0, 2.0, 4.0}}), w));
}

/// For each item of `tree`, hands `visit` a copy with something else in that place.
void vary(const Config& tree, const std::function<void(const Config&)>& visit) {
  const bool is_whole = tree.kind() == Config::Kind::integer;
  visit(is_whole ? Config(INT64_MAX) : tree.is_list() ? Config::list() : Config());
  if (tree.is_map()) {
    for (const std::string& key : tree.keys()) {
      Config changed = tree;
      vary(tree.at(key), [&](const Config& item) {
        changed.set(key, item);
        visit(changed);
      });
    }
  }
  for (std::size_t i = 0; tree.is_list() && i < tree.as_list().size(); ++i) {
    std::vector<Config> changed = tree.as_list();
    vary(tree.as_list()[i], [&](const Config& item) {
      changed[i] = item;
      visit(Config::list(changed));
    });
  }
}

TEST_F(Keras2Layers, WithAnyItemOfTheConfigReplacedLoadOrAreRefused) {
  OldFile file{.layers = {{"d", arrays({ones({5, 1})})}}};
  int refused = 0;
  vary(internal::parse_json(json(arithmetic()), "it"), [&](const Config& config) {
    file.model = internal::to_json(config);
    try {
      EXPECT_EQ(file.load().count_params(), 5);
    } catch (const Error& error) {
      EXPECT_FALSE(mentions(error.what(), {"a count or an index"})) << file.model;
      ++refused;
    }
  });
  EXPECT_GT(refused, 60);

  std::string model = functional({input_entry("x", "3")}, "?");
  model.replace(model.find("['?', 0, 0]"), 11,
                "['_CONSTANT_VALUE', 0, {'config': {'keras_history': []}}]");
  EXPECT_TRUE(throws<FileError>([&] { model_from_json(json(model)); }, {"constant"}));
}

TEST_F(Keras2Layers, MayHaveSlashesInTheirNames) {
  const Tensor w = noise({3, 3}, 1), x = noise({2, 3}, 2);
  const OldFile file{
      .model = functional({input_entry("x", "3"), linear("block/d", from("x"))}, "block/d"),
      .layers = {{"x", {}}, {"block/d", {{"block/d/kernel:0", w}}}}};
  expect_prediction(file, x, matmul(x, w));
  const Sequential model{Input({3}), Dense(3, {.use_bias = false, .name = "block_d"})};
  EXPECT_EQ(file.load_into(model, {.by_name = true}).loaded, std::vector<std::string>{"block_d"});
}

struct CustomAttention : LayerOf<CustomAttention> {
  Tensor call(const Tensor& x) const override { return x + 1; }
};

struct Swell : LayerOf<Swell> {
  Tensor call(const Tensor& x) const override { return 3 * x; }
};

TEST_F(Keras2Layers, ThatAreCodeAreAllListedAndThenStoodInFor) {
  const std::string code =
      "'function': ['4wEAAAA=', null, null], 'function_type': 'lambda', 'module': '__main__', "
      "'output_shape': null, 'output_shape_type': 'raw', 'arguments': {}";
  const std::string inner = sequential(
      {input_entry("in", "3"), entry("Lambda", "halve", code), entry("Mine>Swell", "swell")},
      "inner", from("d"));
  const Tensor w = noise({3, 3}, 1), x = noise({2, 3}, 2);
  const OldFile file{.model = functional({input_entry("x", "3"), linear("d", from("x")), inner,
                                          entry("Attention", "heed", "", "[['inner', 1, 0, {}]]"),
                                          entry("Lambda", "negate", code, from("heed"))},
                                         "negate"),
                     .layers = {{"d", arrays({w})}}};
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] { file.load(); }, {"register_lambda(\"halve\"", "register_lambda(\"negate\"",
                             "register_class<Swell>", "register_class<CustomAttention>"}));
  const ScratchFolder folder;
  const std::string summary = summary_of_file(write_file(folder / "a.h5", file.bytes()));
  EXPECT_TRUE(mentions(summary, {"Dense", "  9\n", "Lambda", "register_lambda"}));

  register_lambda("halve", [](const Tensor& t) { return t / 2; });
  register_lambda("negate", [](const Tensor& t) { return -t; });
  register_class<Swell>();
  register_class<CustomAttention>();
  expect_prediction(file, x, -(matmul(x, w) * 1.5 + 1));
}

TEST_F(Keras2Layers, ThatServeOnlyAnAddedLossAreLeftOutWithAWarning) {
  const Tensor w = noise({3, 3}, 1), x = noise({2, 3}, 2);
  const OldFile file{
      .model = functional({input_entry("x", "3"), linear("side", from("x")), linear("d", from("x")),
                           entry("AddLoss", "add_loss", "", from("side"))},
                          "d"),
      .layers = {{"side", arrays({ones({3, 3})})}, {"d", arrays({w})}},
      .training = "{'loss': 'mse', 'optimizer_config': 'adam'}"};
  const Model model = file.load();
  EXPECT_FALSE(model.compiled());
  EXPECT_TRUE(mentions(warnings, {"add_loss"}));
  EXPECT_TRUE(is_close(model.predict(x), matmul(x, w), 1e-5));
  const Sequential own{Input({3}), Dense(3, {.use_bias = false})};
  file.load_into(own);
  EXPECT_TRUE(has_weights(own, {w}));
}

TEST_F(Keras2Layers, KeepTheTrainingOfANodeAndSayThatKeras3WillNot) {
  const OldFile file{
      .model = functional({input_entry("x", "200"),
                           entry("Dropout", "drop", "'rate': 0.5", from("x", "'training': true"))},
                          "drop")};
  const Tensor kept = converted(file.load()).predict(ones({1, 200}));
  EXPECT_EQ(min(kept).item(), 0);
  EXPECT_EQ(max(kept).item(), 2);
  EXPECT_TRUE(mentions(warnings, {"\"drop\"", "training", "Keras 3"}));
}

TEST_F(Keras2Layers, KeepAStepOnlyIfEveryMergedMaskDoes) {
  const OldFile file{
      .model = functional(
          {input_entry("x", "3, 1"), entry("Masking", "a", "'mask_value': 1.0", from("x")),
           entry("Masking", "b", "'mask_value': 2.0", from("x")),
           entry("Multiply", "product", "", "[['a', 0, 0, {}], ['b', 0, 0, {}]]"),
           entry("GlobalAveragePooling1D", "mean", "", from("product"))},
          "mean")};
  expect_prediction(file, reshape(Tensor({1.0, 2.0, 3.0}), {1, 3, 1}), Tensor({{9.0}}));
  EXPECT_TRUE(mentions(warnings, {"\"product\"", "Keras 3"}));
}

TEST_F(Keras2Layers, SayThatKeras3LosesAMaskMadeInsideTimeDistributed) {
  const std::string each = entry("TimeDistributed", "each", "'layer': " + entry("Masking", "m"));
  OldFile{.model = sequential({input_entry("x", "2, 3, 1"), each})}.load().save_to_memory();
  EXPECT_TRUE(mentions(warnings, {"\"each\"", "mask", "Keras 3"}));
}

}  // namespace
}  // namespace cornu::test
