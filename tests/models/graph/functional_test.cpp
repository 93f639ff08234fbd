#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/layers/reshaping/spatial.h>
#include <cornu/models/plot_model.h>
#include <cornu/tests/models/graph/fixtures.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {

namespace {

using Names = std::vector<std::string>;

Dense dense(int units, const std::string& name) { return Dense(units, {.name = name}); }

Model translator() {
  const Tensor source = ids_input("source"), target = ids_input("target");
  const Embedding words(7, 3, {.mask_zero = true, .name = "words"});
  const auto [last, h, c] =
      LSTM(2, {.return_state = true, .name = "encoder"}).outputs(words(source)).unpack<3>();
  const LSTM decoder(2, {.return_sequences = true, .name = "decoder"});
  const Tensor y = decoder(words(target), {.initial_state = {h * 2, c}});
  return {{source, target}, dense(4, "head")(y), {.name = "translator"}};
}

/// A layer that is shared with a nested model and a wrapper, and a nested model that is shared.
Model tangle() {
  const Dense shared(3, {.activation = "tanh"});
  const Tensor inner_input = Input({2, 3});
  const Model inner(inner_input, Dense(3)(shared(inner_input)));
  const Sequential stack{Dense(3), Dropout(0.5)};
  const Tensor a = Input({2, 3}), b = Input({2, 3});
  const Tensor y = inner(stack(inner(shared(a))));
  const Tensor sum = Add()({TimeDistributed(shared)(b), stack(b), noise({1, 2, 3}, 5)});
  return {{a, b}, {y, sum, a}};
}

TEST(Functional, SurvivesEveryFormatAndAClone) {
  const Model model = tangle();
  const Tensors x = {noise({4, 2, 3}, 1), noise({4, 2, 3}, 2)};
  const ScratchFolder folder;
  model.save_weights(folder / "model.weights.h5");
  const Model rebuilt = tangle();
  rebuilt.load_weights(folder / "model.weights.h5");
  const Tensors want = model.outputs(x);
  const Warnings warnings;
  for (const Model& twin : {reloaded(model), reloaded(model, "a.h5"), rebuilt, model.clone()}) {
    EXPECT_EQ(twin.weights().size(), 6);
    const Tensors got = twin.outputs(x);
    ASSERT_EQ(got.size(), 3);
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(is_same(got[i], want[i]));
  }
  EXPECT_TRUE(mentions(warnings.messages.at(0), {"Dense", "Keras 3.15"}));
}

// The expected orders are those of Keras 3.15 for the same code.
TEST(Functional, OrdersItsLayersByDepthAsKerasDoes) {
  const Tensor a = Input({2}, {.name = "a"}), b = Input({2}, {.name = "b"});
  const Tensor near = dense(2, "near")(a), far = dense(2, "far2")(dense(2, "far1")(b));
  const Model model({a, b, Input({1}, {.name = "idle"})}, Add({.name = "sum"})({near, far}));
  EXPECT_EQ(layer_names(model), (Names{"b", "a", "far1", "near", "far2", "idle", "sum"}));
  EXPECT_EQ(layer_names(reloaded(model)), layer_names(model));
}

TEST(Functional, CountsTheOperationsThatComputeAMaskTowardsDepth) {
  const Tensor x = Input({4, 2}, {.name = "x"});
  const Tensor plain = GRU(2, {.name = "g1"})(dense(2, "d2")(dense(2, "d1")(x)));
  const Tensor masked = GRU(2, {.name = "g2"})(Masking({.name = "m"})(dense(2, "d3")(x)));
  const Model model(x, {masked, plain});
  EXPECT_EQ(layer_names(model), (Names{"x", "d3", "d1", "m", "d2", "g2", "g1"}));
}

TEST(Functional, TakesAndGivesTensorsByName) {
  const Tensor title = Input({2}), body = Input({3});
  const Dense first(1), second(4);
  const Model made({{"title", title}, {"body", body}},
                   {{"score", first(title)}, {"kind", second(body)}});
  const Tensor t = noise({5, 2}, 1), b = noise({5, 3}, 2);
  for (const Model& model : {made, reloaded(made), made.clone()}) {
    EXPECT_EQ(model.input_names(), (Names{"body", "title"}));
    EXPECT_EQ(model.output_names(), (Names{"kind", "score"}));
    EXPECT_TRUE(is_same(model.outputs({{"title", t}, {"body", b}})["score"], first(t)));
    EXPECT_TRUE(is_same(model.outputs({b, t})[0], second(b)));
    const Tensors all = model.predict_outputs({{"title", t}, {"body", b}}, {.batch_size = 2});
    EXPECT_TRUE(is_close(all["kind"], second(b)));
  }
  EXPECT_TRUE(throws<ValueError>(
      [&] {
        made.outputs({{"titel", t}, {"body", b}});
      },
      {"Did you mean \"title\""}));
  EXPECT_TRUE(throws<ValueError>([&] { made.outputs({NamedTensor{"body", b}}); }, {"\"title\""}));
}

TEST(Functional, NamesItsEndsAfterTheirLayers) {
  const Tensor x = Input({3, 2}, {.name = "x"});
  const Model model(x, LSTM(2, {.return_state = true, .name = "lstm"}).outputs(x));
  EXPECT_EQ(model.input_names(), Names{"x"});
  EXPECT_EQ(model.outputs(ones({1, 3, 2})).names(), (Names{"lstm", "lstm_1", "lstm_2"}));
}

TEST(Functional, IsCutAtAnyTensor) {
  const Model model = reloaded(translator());
  const Tensor ids = padded_ids();
  const Tensors states = model.outputs_of("encoder");
  const Model encoder(model.input_tensors()[0], {states[1], states[2]});
  const Model decoder({model.output_of("target"), states[1], states[2]}, model.output_tensors());
  const auto [h, c] = encoder.outputs(ids).unpack<2>();
  EXPECT_TRUE(is_same(decoder({ids, h, c}), model({ids, ids})));
  EXPECT_TRUE(is_same(reloaded(decoder)({ids, h, c}), model({ids, ids})));
  EXPECT_TRUE(decoder.get_layer("head")->is(*model.get_layer("head")));
  EXPECT_EQ(model.input_of("words", 1).dtype(), DType::int32);

  EXPECT_TRUE(throws<ValueError>([&] { model.output_of("words"); }, {"2 times"}));
  EXPECT_TRUE(throws<IndexError>([&] { model.output_of("words", 2); }, {"no call 2"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.output_of("encoder"); }, {"outputs_of"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(states[1], model.output_tensors()); }, {"target"}));
}

TEST(Functional, RefusesABadGraphAsItIsBuilt) {
  const Tensor x = Input({3});
  const Dense layer(2);
  const Tensor y = layer(x);
  EXPECT_TRUE(throws<ShapeError>([&] { layer(y); }, {"Dense"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Add()({x, y}); }, {"Add"}));
  EXPECT_TRUE(throws<ShapeError>([&] { Model(x, y)(y); }, {"(None, 3)", "(None, 2)"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(x, dense(1, "a")(dense(1, "a")(x))); }, {"\"a\""}));
  EXPECT_TRUE(throws<ValueError>([&] { Model({x, x}, y); }, {"twice"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(ones({1, 3}), y); }, {"symbolic"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(x, ones({1, 3})); }, {"data"}));
}

TEST(Functional, FindsShapesWhereOnlySomeSizesWouldFit) {
  EXPECT_EQ(Add()({Input({kAnySize, 2}), Input({7, 2})}).shape(), Shape({kAnySize, 7, 2}));
  const Tensor x = Input({kAnySize, 2});
  const Model hourglass(x, Add()({x, UpSampling1D()(MaxPooling1D()(x))}));
  EXPECT_EQ(hourglass(Input({kAnySize, 2})).shape(), Shape({kAnySize, kAnySize, 2}));
}

TEST(Functional, KeepsWhatIsFrozenThroughASave) {
  const Model model = translator();
  model.get_layer("encoder")->set_trainable(false);
  EXPECT_EQ(reloaded(model).non_trainable_weights().size(), 3);
  model.set_trainable(false);
  EXPECT_TRUE(reloaded(model, "a.h5").trainable_weights().empty());
  EXPECT_TRUE(model.clone().trainable_weights().empty());
}

TEST(Functional, LetsTheCallerOverruleANodesTrainingUnlessItsFileSaysOtherwise) {
  const Tensor input = Input({200}), x = ones({1, 200});
  const Model model(input, Dropout(0.5)(input, {.training = true}));
  EXPECT_EQ(min(reloaded(model)(x)).item(), 0);
  EXPECT_TRUE(is_same(model.predict(x), x));

  const Model stubborn = AnyLayer::from_config(edited_config(model, [](Config& entry) {
    if (entry.at("inbound_nodes").as_list().empty()) return;
    Config node = entry.at("inbound_nodes").as_list().front();
    node.set("cornu", Config::map({{"training_wins", true}}));
    entry.set("inbound_nodes", Config::list({node}));
  }));
  const Warnings warnings;
  EXPECT_EQ(min(reloaded(stubborn).predict(x)).item(), 0);
  EXPECT_TRUE(mentions(warnings.messages.at(0), {"training", "Keras 3"}));
}

TEST(FunctionalConfig, GivesABareCellItsStatesAsKerasDoes) {
  const Tensor x = Input({2}), h = Input({3});
  const Model model({x, h}, GRUCell(3, {.name = "cell"}).outputs(x, {.initial_state = h}));
  const Config call = saved_call(model, "cell");
  EXPECT_EQ(call.at("kwargs").keys(), Names{"states"});

  const Config by_position = edited_config(model, [&](Config& entry) {
    if (entry.at("name") != Config("cell")) return;
    const Config args =
        Config::list({call.at("args").as_list()[0], call.at("kwargs").at("states")});
    entry.set("inbound_nodes", Config::list({Config::map({{"args", args}})}));
  });
  const Model from_keras = AnyLayer::from_config(by_position);
  from_keras.set_weights(model.get_weights());
  const Tensors data = {noise({2, 2}, 1), noise({2, 3}, 2)};
  for (const Model& twin : {reloaded(model), from_keras}) {
    EXPECT_TRUE(is_close(twin.predict_outputs(data)[1], model.predict_outputs(data)[1]));
  }
}

TEST(FunctionalConfig, RefusesCyclesAndReferencesToNothing) {
  const Tensor x = Input({2}, {.name = "x"});
  const Model model(x, dense(2, "b")(dense(2, "a")(x)));
  const auto feed_a = [&](const Config& history, const Config& kwargs = Config::map()) {
    const Config tensor = Config::map({{"class_name", "__keras_tensor__"},
                                       {"config", Config::map({{"keras_history", history}})}});
    const Config node = Config::map({{"args", Config::list({tensor})}, {"kwargs", kwargs}});
    AnyLayer::from_config(edited_config(model, [&](Config& entry) {
      if (entry.at("name") == Config("a")) entry.set("inbound_nodes", Config::list({node}));
    }));
  };
  feed_a(Config::list({"x", 0, 0}));
  EXPECT_TRUE(throws<ValueError>([&] { feed_a(Config::list({"b", 0, 0})); }, {"cycle"}));
  EXPECT_TRUE(throws<ValueError>([&] { feed_a(Config::list({"z", 0, 0})); }, {"layer that"}));
  EXPECT_TRUE(throws<ValueError>([&] { feed_a(Config::list({"x", 1, 0})); }, {"call that"}));
  EXPECT_TRUE(throws<ValueError>([&] { feed_a(Config::list({"x", 0, -1})); }, {"result that"}));
  EXPECT_TRUE(throws<ValueError>([&] { feed_a(Config::list({"x", 0})); }, {"[layer, call"}));
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        feed_a(Config::list({"x", 0, 0}), Config::map({{"scale", 2}}));
      },
      {"\"a\"", "scale"}));

  const Config strangers = edited_config(model, [](Config& entry) {
    if (entry.at("class_name") == Config("Dense"))
      entry.set("class_name", "Odd_" + entry.at("name").as_string());
  });
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { AnyLayer::from_config(strangers); }, {"Odd_a", "Odd_b"}));
}

TEST(Summary, ShowsEachCallAndWhatFeedsIt) {
  const Tensor a = Input({3}, {.name = "a"}), b = Input({5, 3}, {.name = "b"});
  const Dense shared = dense(2, "shared");
  const Tensor state = shared(a);
  const Sequential head({dense(1, "last")}, {.name = "head"});
  const Tensors both =
      GRU(2, {.return_state = true, .name = "gru"}).outputs(shared(b), {.initial_state = state});
  const Model model({a, b}, head(both[1]), {.name = "m\x1b"});
  head.set_trainable(false);
  EXPECT_EQ(
      model.summary({.expand_nested = true, .show_trainable = true}),
      "Model: \"m?\"\n"
      "Layer (type)        Output Shape             Param #   Connected to         Trainable\n"
      "-------------------------------------------------------------------------------------\n"
      "b (InputLayer)      (None, 5, 3)                   0   -                    -\n"
      "a (InputLayer)      (None, 3)                      0   -                    -\n"
      "shared (Dense)      (None, 2)                      8   a                    Y\n"
      "  #1                (None, 5, 2)                       b\n"
      "gru (GRU)           [(None, 2), (None, 2)]        36   shared#1, shared#0   Y\n"
      "head (Sequential)   (None, 1)                      3   gru[1]               N\n"
      "| last (Dense)      (None, 1)                      3                        N\n"
      "-------------------------------------------------------------------------------------\n"
      "Total params: 47 (188.00 B)\n"
      "Trainable params: 44 (176.00 B)\n"
      "Non-trainable params: 3 (12.00 B)\n");
}

TEST(Plot, MarksPathsAndEscapesNames) {
  const Tensor x = Input({3, 2}, {.name = "x\"];\n&\\"}), state = Input({2}, {.name = "s"});
  const Sequential inner({SimpleRNN(1, {.unroll = true, .name = "r"})}, {.name = "inner"});
  const GRU gru(2, {.return_sequences = true, .unroll = true, .name = "g"});
  const Model model({x, state}, inner(gru(x, {.initial_state = state})), {.name = "m"});
  const ScratchFolder folder;
  plot_model(model, folder / "m.dot", {.show_shapes = true, .show_layer_names = true});
  EXPECT_EQ(read_file(folder / "m.dot"), R"dot(digraph "m" {
  rankdir=TB;
  node [shape=box];
  n0 [label="x\"];?&amp;\\ (InputLayer)\n(None, 3, 2)"];
  n1 [label="s (InputLayer)\n(None, 2)"];
  n2 [label="g (GRU)\n(None, 3, 2)\npath: unrolled"];
  n3 [label="inner (Sequential)\n(None, 1)\npath of r: unrolled"];
  n0 -> n2;
  n1 -> n2 [style=dashed];
  n2 -> n3;
}
)dot");
  EXPECT_TRUE(mentions(model_to_dot(model, {.expand_nested = true, .show_layer_activations = true}),
                       {"subgraph cluster_3", "n2 -> n4;", "n4 -> n5;",
                        "SimpleRNN\\nactivation: tanh\\npath: unrolled"}));
  EXPECT_TRUE(throws<ValueError>([&] { plot_model(model, folder / "m.png"); }, {"dot -Tpng"}));
  EXPECT_TRUE(throws<ValueError>([&] { model_to_dot(model, {.rankdir = "up"}); }, {"rankdir"}));
}

TEST(Explain, TakesSeveralInputsByName) {
  const Tensor right = Tensor({{1, 2, 0}, {3, 0, 0}}), left = Tensor({{0, 2, 1}, {0, 0, 3}});
  const Explanation explanation = translator().explain(
      {.device = Device("cuda"), .inputs = {{"target", left}, {"source", right}}});
  ASSERT_EQ(explanation.rows.size(), 2);
  EXPECT_EQ(explanation.rows[0].path, Path::cudnn);
  EXPECT_EQ(explanation.rows[1].path, Path::fused);
  EXPECT_EQ(translator().explain().rows.size(), 2);
}

}  // namespace

}  // namespace cornu::test
