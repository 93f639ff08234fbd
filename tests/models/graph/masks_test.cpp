#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/models/streaming/stream.h>
#include <cornu/tests/models/graph/fixtures.h>

namespace cornu::test {

namespace {

/// The model as Keras 3 would save the same code: with none of the keywords that cornu adds.
Model as_keras_writes_it(const Model& model) {
  const Model twin = AnyLayer::from_config(edited_config(model, [](Config& entry) {
    std::vector<Config> nodes = entry.at("inbound_nodes").as_list();
    for (Config& node : nodes) {
      Config kwargs = node.at("kwargs");
      for (const char* key : {"mask", "query_mask", "value_mask"}) kwargs.erase(key);
      node.set("kwargs", kwargs);
      node.erase("cornu");
    }
    entry.set("inbound_nodes", Config::list(nodes));
  }));
  for (const AnyLayer& layer : model.layers())
    twin.get_layer(layer->name())->set_weights(layer->get_weights());
  return twin;
}

/// Masks the steps whose first feature is negative.
struct MaskNegative : LayerOf<MaskNegative> {
  Tensor call(const Tensor& x) const override { return x.with_mask(x[{kAll, kAll, 0}] >= 0); }
};

class GraphMasks : public testing::Test {
 protected:
  const Tensor ids = padded_ids(), input = ids_input("ids");
  const Embedding words{7, 2, {.embeddings_initializer = "glorot_uniform", .mask_zero = true}};
  const GRU gru{2, {.return_sequences = true, .name = "gru"}};
  Warnings warnings;
};

TEST_F(GraphMasks, AreValuesOfTheGraph) {
  const Tensor x = Dense(2)(words(input));
  const Tensor other = Input({kAnySize, 2}), data = noise({3, 4, 2}, 1);
  const Dense passing(2);
  const Model model({input, other},
                    {x.mask(), sum(cast(x.mask(), DType::int32), 1),
                     gru(other, {.mask = ~x.mask()}), gru(passing(other.with_mask(x.mask()))),
                     gru(passing(other, {.mask = x.mask()})), gru(words(input).with_mask({}))});
  const Tensor masked = gru(passing(data), {.mask = ids != 0});
  const Tensors want = {ids != 0,
                        Tensor({2, 3, 2}),
                        gru(data, {.mask = ids == 0}),
                        masked,
                        masked,
                        gru(words(ids).with_mask({}))};
  for (const Model& each : {model, reloaded(model), model.clone()}) {
    const Tensors got = each.outputs({ids, data});
    for (std::size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i])) << i;
  }
  EXPECT_TRUE(throws<ShapeError>([&] { other.with_mask(Input({4, 3})); }, {"leading sizes"}));
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        reloaded(Model({input, other}, other.with_mask(x.mask())));
      },
      {"with_mask"}));
}

TEST_F(GraphMasks, OfALayerOfOnesOwnAreSavedForCornuAlone) {
  register_class<MaskNegative>();
  const Tensor x = Input({4, 2}), data = noise({3, 4, 2}, 1);
  const Model model(x, gru(x, {.mask = MaskNegative()(x).mask()}));
  EXPECT_TRUE(is_same(reloaded(model)(data), gru(MaskNegative()(data))));
  EXPECT_TRUE(mentions(warnings.messages.at(0), {"only cornu"}));
}

TEST_F(GraphMasks, ReachADecoderAndAreSpelledOutForKeras) {
  const Tensor state = Input({2}), h = noise({3, 2}, 1);
  const Tensor want = gru(words(ids), {.initial_state = h, .mask = ids != 0});
  for (const AnyLayer& front : {AnyLayer(words), AnyLayer(Sequential{words})}) {
    const Model model({input, state}, gru((*front)(input), {.initial_state = state}));
    EXPECT_TRUE(is_same(model({ids, h}), want));
    EXPECT_TRUE(is_same(reloaded(model)({ids, h}), want));
    EXPECT_TRUE(
        mentions(source_of(saved_call(model, "gru").at("kwargs").at("mask")), {"not_equal"}));
  }
  EXPECT_TRUE(warnings.messages.empty());
}

TEST_F(GraphMasks, MissADecoderThatKeras3WroteWithOneWarning) {
  const Tensor state = Input({2}), h = noise({3, 2}, 1);
  const Model model =
      as_keras_writes_it(Model({input, state}, gru(words(input), {.initial_state = state})));
  const Tensor want = gru(words(ids).with_mask({}), {.initial_state = h});
  EXPECT_TRUE(is_same(model({ids, h}), want));
  EXPECT_TRUE(is_same(model({ids, h}).mask(), ids != 0));
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_TRUE(mentions(warnings.messages[0], {"gru", "initial_state", "Keras 3"}));
  EXPECT_TRUE(is_same(reloaded(model)({ids, h}), want));
  EXPECT_TRUE(is_same(model.clone()({ids, h}), want));
  EXPECT_TRUE(is_close(Stream(model).chunk({ids, h}), want));
}

TEST_F(GraphMasks, OutliveAttentionUnlessKeras3WroteIt) {
  const MultiHeadAttention first(1, 2), second(1, 2, {.name = "second"});
  const Tensor x = words(input);
  const Tensor y = Add()({x, first({x, x})});
  const Model model(input, second({y, y}));

  const Tensor embedded = words(ids);
  const Tensor sum = embedded + first({embedded, embedded}), masked = sum.with_mask(ids != 0);
  EXPECT_TRUE(is_close(reloaded(model)(ids), second({masked, masked})));
  EXPECT_TRUE(mentions(source_of(saved_call(model, "second").at("kwargs").at("value_mask")),
                       {"logical_or"}));

  warnings.messages.clear();
  const Model from_keras = as_keras_writes_it(model);
  EXPECT_TRUE(is_close(from_keras(ids), second({sum, sum})));
  from_keras(ids);
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_TRUE(mentions(warnings.messages[0], {"MultiHeadAttention", "Keras 3"}));
  EXPECT_TRUE(is_close(reloaded(from_keras)(ids), second({sum, sum})));

  for (const std::string version : {"3.3.3", "3.7.0", "3.8.0"}) {
    const Model dated =
        model_from_json(from_keras.to_json().insert(1, R"("keras_version": ")" + version + "\", "));
    for (const AnyLayer& layer : model.layers())
      dated.get_layer(layer->name())->set_weights(layer->get_weights());
    const Tensor& seen = version == "3.7.0" ? masked : sum;
    EXPECT_TRUE(is_close(dated(ids), second({seen, seen}))) << version;
  }
}

TEST_F(GraphMasks, ThatKerasWouldLoseInANestedModelAreWarnedOfOnSaving) {
  const Tensor steps = Input({kAnySize, 2}), h = Input({2}), state = Input({2});
  const Model decoder({steps, h}, gru(steps, {.initial_state = h}), {.name = "decoder"});
  const Model model({input, state}, GlobalAveragePooling1D()(decoder({words(input), state})));
  const Tensor start = noise({3, 2}, 1);
  EXPECT_TRUE(is_same(reloaded(model)({ids, start}),
                      GlobalAveragePooling1D()(gru(words(ids), {.initial_state = start}))));
  EXPECT_TRUE(mentions(warnings.messages.at(0), {"decoder", "Keras 3"}));
}

}  // namespace

}  // namespace cornu::test
