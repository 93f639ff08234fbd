// The checks that all core layers must pass.

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

struct Entry {
  const char* name;
  AnyLayer (*make)(DTypePolicy dtype);
  Shape output;  // For inputs of shape (batch, 4, 3), less the batch axis.
  bool passes_mask;
  bool takes_ids = false;
};

const Entry kEntries[] = {
    {"Dense",
     [](DTypePolicy dtype) -> AnyLayer {
       return Dense(5, {.activation = "tanh", .bias_initializer = "ones", .dtype = dtype});
     },
     {4, 5},
     true},
    {"DenseWithoutBias",
     [](DTypePolicy dtype) -> AnyLayer { return Dense(2, {.use_bias = false, .dtype = dtype}); },
     {4, 2},
     true},
    {"Activation",
     [](DTypePolicy dtype) -> AnyLayer { return Activation("softmax", {.dtype = dtype}); },
     {4, 3},
     true},
    {"SiLU", [](DTypePolicy dtype) -> AnyLayer { return SiLU({.dtype = dtype}); }, {4, 3}, true},
    {"Dropout",
     [](DTypePolicy dtype) -> AnyLayer {
       return Dropout(0.25, {.noise_shape = Shape{kAnySize, 1, 3}, .seed = 7, .dtype = dtype});
     },
     {4, 3},
     true},
    {"Embedding",
     [](DTypePolicy dtype) -> AnyLayer { return Embedding(6, 2, {.dtype = dtype}); },
     {4, 3, 2},
     false,
     true},
    {"Masking",
     [](DTypePolicy dtype) -> AnyLayer { return Masking({.mask_value = -1, .dtype = dtype}); },
     {4, 3},
     false},
    {"Flatten",
     [](DTypePolicy dtype) -> AnyLayer {
       return Flatten({.data_format = "channels_first", .dtype = dtype});
     },
     {12},
     false},
};

class EveryLayer : public ::testing::TestWithParam<Entry> {
 protected:
  static AnyLayer make(DType dtype = DType::float32) { return GetParam().make(dtype); }
  static Tensor input(int batch, DType dtype = DType::float32) {
    if (GetParam().takes_ids) return random::randint({batch, 4, 3}, 0, 6, {.seed = 1});
    return noise({batch, 4, 3}, 1, dtype);
  }
};

TEST_P(EveryLayer, GivesTheSameShapeForSymbolsValuesAndAnEmptyBatch) {
  const AnyLayer layer = make();
  EXPECT_EQ((*layer)(Input({4, 3})).shape(), GetParam().output.inserted(0, kAnySize));
  EXPECT_EQ((*layer)(input(2)).shape(), GetParam().output.inserted(0, 2));
  EXPECT_EQ((*layer)(input(0), {.training = true}).shape(), GetParam().output.inserted(0, 0));
}

TEST_P(EveryLayer, ComputesInItsOwnDType) {
  for (const DType dtype : {DType::float64, DType::float16, DType::bfloat16}) {
    const AnyLayer layer = make(dtype);
    const AnyLayer exact = make(DType::float64);
    const Tensor y = (*layer)(input(2));
    (*exact)(input(2));
    exact->set_weights(layer->get_weights());
    EXPECT_EQ(y.dtype(), dtype);
    EXPECT_TRUE(is_close(y, (*exact)(input(2)), 2e-2, 1e-2)) << dtype;
  }
}

TEST_P(EveryLayer, TakesStridedInputs) {
  const AnyLayer layer = make();
  const Tensor x = input(2);
  EXPECT_TRUE(is_close((*layer)(transpose(transpose(x).clone())), (*layer)(x)));
}

TEST_P(EveryLayer, HasRightGradients) {
  const AnyLayer layer = make(DType::float64);
  const Tensor x = input(2, DType::float64);
  (*layer)(x);
  Tensors sources = layer->weights();
  if (!GetParam().takes_ids) sources.push_back(x);
  EXPECT_TRUE(has_right_gradients([&] { return (*layer)(x); }, sources));
}

TEST_P(EveryLayer, PassesOnAMaskOnlyIfKerasDoes) {
  const Tensor mask({{true, true, false, false}, {false, true, false, true}});
  for (const bool training : {false, true}) {
    const Tensor got = (*make())(input(2).with_mask(mask), {.training = training}).mask();
    EXPECT_EQ(got.defined() && is_same(got, mask), GetParam().passes_mask);
  }
}

TEST_P(EveryLayer, ComesBackTheSameFromItsConfig) {
  const AnyLayer layer = make(DType::float64);
  const AnyLayer loaded = AnyLayer::from_config(layer.to_config());
  EXPECT_EQ(to_string(loaded.to_config()), to_string(layer.to_config()));
  (*layer)(input(2));
  (*loaded)(input(2));
  loaded->set_weights(layer->get_weights());
  EXPECT_TRUE(
      is_same((*loaded)(input(2), {.training = true}), (*layer)(input(2), {.training = true})));
}

INSTANTIATE_TEST_SUITE_P(Core, EveryLayer, ::testing::ValuesIn(kEntries),
                         [](const auto& entry) { return std::string(entry.param.name); });

AnyLayer load(const char* class_name, const Config& options) {
  return AnyLayer::from_config(
      Config::map({{"module", "keras.layers"}, {"class_name", class_name}, {"config", options}}));
}

TEST(CoreConfigs, HoldOnlyKeysThatEveryKeras3Reads) {
  const auto own_keys = [](const Layer& layer) {
    Config config = layer.get_config();
    for (const char* key : {"name", "trainable", "dtype"}) config.erase(key);
    return config.keys();
  };
  using Keys = std::vector<std::string>;
  EXPECT_EQ(own_keys(Dense(1)), (Keys{"units", "activation", "use_bias", "kernel_initializer",
                                      "bias_initializer", "kernel_regularizer", "bias_regularizer",
                                      "kernel_constraint", "bias_constraint"}));
  EXPECT_EQ(own_keys(Embedding(2, 1)),
            (Keys{"input_dim", "output_dim", "embeddings_initializer", "embeddings_regularizer",
                  "embeddings_constraint", "mask_zero"}));
  EXPECT_EQ(own_keys(Dropout(0.5)), (Keys{"rate", "seed", "noise_shape"}));
  EXPECT_EQ(own_keys(SiLU()), Keys{"activation"});
  EXPECT_EQ(own_keys(Masking()), Keys{"mask_value"});
  EXPECT_EQ(own_keys(Flatten()), Keys{"data_format"});
}

TEST(CoreConfigs, TakeOptionsThatCornuLacksOnlyWhileTheyAreUnset) {
  const auto check = [](const char* class_name, const Config& least, const char* key) {
    Config config = least;
    config.set(key, {});
    EXPECT_EQ(load(class_name, config)->class_name(), class_name);
    config.set(key, 4);
    EXPECT_TRUE(throws<UnsupportedError>([&] { load(class_name, config); }, {class_name, key}));
  };
  for (const char* key : {"lora_rank", "quantization_config"}) {
    check("Dense", Config::map({{"units", 2}}), key);
  }
  for (const char* key : {"lora_rank", "quantization_config"}) {
    check("Embedding", Config::map({{"input_dim", 2}, {"output_dim", 2}}), key);
  }
}

TEST(CoreConfigs, AreHeldToTheRulesOfTheConstructors) {
  EXPECT_TRUE(throws<ValueError>([] { load("Dense", Config::map()); }, {"Dense", "units"}));
  EXPECT_TRUE(throws<ValueError>([] { load("Dense", Config::map({{"units", -3}})); }, {"-3"}));
  EXPECT_TRUE(throws<ValueError>([] { load("Dropout", Config::map({{"rate", 2}})); }, {"rate"}));
}

TEST(CoreConfigs, TakeAMaskValueThatWasSavedAsATensor) {
  Config array = Config::map({{"value", -2.5}, {"dtype", "float32"}});
  const auto load_masking = [&]() -> Masking {
    const Config value = Config::map({{"class_name", "__tensor__"}, {"config", array}});
    return load("Masking", Config::map({{"mask_value", value}}));
  };
  EXPECT_EQ(load_masking().mask_value(), -2.5);
  array.set("value", Config::list({1, 2}));
  EXPECT_TRUE(throws<ValueError>(load_masking, {"mask_value", "one number"}));
}

}  // namespace
}  // namespace cornu::test
