// What the core layers write to a config, and take from one.

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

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
