// Vocabularies, indices and boundaries here are those that Keras 3.15 gives on TensorFlow.

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include <cornu/framework/ops.h>
#include <cornu/framework/strings.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/input.h>
#include <cornu/layers/preprocessing/categories.h>
#include <cornu/layers/preprocessing/normalization.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using Texts = std::vector<std::string>;

Tensor corpus() { return string_tensor({"The cat sat, the end.", "Émile's CAT\tsat", "a  dog!"}); }
Tensor queries() { return string_tensor({{"the Cat and ÉMILE émiles Émiles"}, {"dog dog?"}}); }

TextVectorization adapted(const TextVectorizationOptions& options = {}) {
  TextVectorization layer(options);
  layer.adapt(corpus());
  return layer;
}

struct TextCase {
  TextVectorizationOptions options;
  Tensor result;
};

std::vector<TextCase> text_cases() {
  return {
      {{}, Tensor({{2, 4, 1, 1, 1, 5}, {7, 7, 0, 0, 0, 0}})},
      {{.max_tokens = 4, .output_sequence_length = 3}, Tensor({{2, 1, 1}, {1, 1, 0}})},
      {{.standardize = std::nullopt}, Tensor({{3, 1, 1, 1, 1, 1}, {1, 1, 0, 0, 0, 0}})},
      {{.standardize = "lower"}, Tensor({{2, 3, 1, 1, 1, 1}, {1, 1, 0, 0, 0, 0}})},
      {{.standardize = "strip_punctuation"}, Tensor({{4, 1, 1, 1, 1, 3}, {6, 6, 0, 0, 0, 0}})},
      {{.max_tokens = 7, .split = "character", .output_sequence_length = 9},
       Tensor({{3, 1, 5, 2, 1, 4, 3, 2, 4}, {1, 1, 1, 2, 1, 1, 1, 0, 0}})},
      {{.split = std::nullopt}, Tensor({1, 1}, {2, 1})},
      {{.ngrams = 2},
       Tensor({{2, 5, 1, 1, 1, 7, 9, 1, 1, 1, 1}, {12, 12, 1, 0, 0, 0, 0, 0, 0, 0, 0}})},
      {{.max_tokens = 6, .ngrams = {2, 1}},
       Tensor({{1, 1, 1, 1, 1, 2, 5, 1, 1, 1, 1}, {1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}})},
      {{.output_mode = "multi_hot"}, Tensor({{1, 1, 0, 1, 1, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 1, 0}})},
      {{.max_tokens = 10, .output_mode = "count", .pad_to_max_tokens = true},
       Tensor({{3, 1, 0, 1, 1, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 2, 0, 0, 0}})},
      {{.output_mode = "tf_idf"},
       Tensor({{2.5576062, 0.9162908, 0., 0.6931472, 0.9162908, 0., 0., 0.},
               {0., 0., 0., 0., 0., 0., 1.8325815, 0.}})},
      {{.max_tokens = 3, .output_mode = "one_hot"},
       one_hot(Tensor({{1, 0, 0, 0, 0, 0}, {0, 0, -1, -1, -1, -1}}), 3)}};
}

TEST(TextVectorization, GivesKerasResultsAndKeepsThemInCopiesAndFiles) {
  const ScratchFolder folder;
  for (const auto& [options, result] : text_cases()) {
    const TextVectorization layer = adapted(options);
    SCOPED_TRACE(to_string(layer.get_config()));
    EXPECT_TRUE(is_close(layer.clone()(queries()), result));
    const Sequential model{Input({1}, DType::string), layer};
    EXPECT_TRUE(is_close(model.predict(queries()), result));
    for (const char* name : {"m.keras", "m.h5"}) {
      model.save(folder / name);
      EXPECT_TRUE(is_close(load_model(folder / name).predict(queries()), result)) << name;
    }
  }
}

TEST(TextVectorization, RanksTokensByCountFromTensorsOrADataset) {
  const Texts want = {"", "[UNK]", "the", "sat", "cat", "Émiles", "end", "dog", "a"};
  EXPECT_EQ(adapted().get_vocabulary(), want);
  const TextVectorization layer;
  layer.adapt(Dataset::from_tensor_slices(corpus(), arange(3)).batch(2));
  EXPECT_EQ(layer.get_vocabulary(), want);
  EXPECT_EQ(layer.get_vocabulary(false).front(), "the");
  EXPECT_EQ(layer.vocabulary_size(), 9);
}

TEST(TextVectorization, LeavesItsLengthOpenUnlessItIsGiven) {
  const Tensor fixed_batch = Input({}, {.batch_size = 2, .dtype = DType::string});
  EXPECT_EQ(adapted()(fixed_batch).shape(), Shape({2, kAnySize}));
  EXPECT_EQ(adapted({.output_sequence_length = 5})(Input({1}, DType::string)).shape(),
            Shape({kAnySize, 5}));
  EXPECT_TRUE(is_same(adapted()(string_tensor({"?"})), zeros({1, 1}, DType::int64)));
}

TEST(TextVectorization, TrainsAndServesRawStringsWithNoInput) {
  const Sequential model{adapted(), Embedding(9, 4, {.mask_zero = true}), GRU(3), Dense(1)};
  model.compile({.optimizer = "adam", .loss = "mse"});
  const History history =
      model.fit(corpus(), Tensor({1.0, 2.0, 3.0}), {.batch_size = 2, .epochs = 5, .verbose = 0});
  EXPECT_LT(history["loss"].back(), history["loss"].front());
  const ScratchFolder folder;
  model.save(folder / "m.keras");
  EXPECT_TRUE(mentions(read_file(folder / "m.keras"),
                       {"assets/layers/text_vectorization/vocabulary.txt", "\n[UNK]\nthe\nsat\n"}));
  EXPECT_TRUE(is_close(load_model(folder / "m.keras").predict(corpus(), {.batch_size = 1}),
                       model.predict(corpus())));
}

TEST(TextVectorization, SavesTokensThatBreakLinesAndLayersWithNoTokensYet) {
  const ScratchFolder folder;
  const TextVectorization layer({.split = "character"});
  const Sequential model{Input({}, DType::string), layer};
  const auto reloaded = [&]() -> TextVectorization {
    model.save(folder / "m.keras");
    return load_model(folder / "m.keras").get_layer(0);
  };
  EXPECT_EQ(reloaded().vocabulary_size(), 2);
  layer.adapt(string_tensor({"a\n\r\u2028 b"}));
  EXPECT_EQ(reloaded().get_vocabulary(), layer.get_vocabulary());
}

TEST(TextVectorization, RefusesAnArchiveThatLostItsVocabulary) {
  const ScratchFolder folder;
  Sequential({Input({}, DType::string), adapted()}).save(folder / "m.keras");
  std::string bytes = read_file(folder / "m.keras");
  for (std::size_t at = 0; (at = bytes.find("assets/")) != std::string::npos;) bytes[at] = 'x';
  EXPECT_TRUE(throws<FileError>([&] { load_model(write_file(folder / "m.keras", bytes)); },
                                {"TextVectorization", "9 tokens"}));
}

struct Noted : LayerOf<Noted> {
  Shared<std::string> note;
  Tensor call(const Tensor& x) const override { return x; }
  std::vector<Asset> save_assets() const override { return {{"note.txt", *note}}; }
  void load_assets(const std::vector<Asset>& assets) const override {
    *note = assets.at(0).content;
  }
};

TEST(Assets, OfAUsersLayerAreKeptInAnArchiveAndRefusedElsewhere) {
  register_class<Noted>();
  const Noted first, second;
  *first.note = "one";
  *second.note = "two";
  const Sequential model{Input({1}), first, second};
  const ScratchFolder folder;
  model.save(folder / "m.keras");
  const Noted loaded = load_model(folder / "m.keras").get_layer(1);
  EXPECT_EQ(*loaded.note, "two");
  EXPECT_TRUE(throws<UnsupportedError>([&] { model.save(folder / "m.h5"); }, {"Noted", ".keras"}));
}

TEST(StringLookup, LooksUpBothWays) {
  const Texts tokens = {"a", "b", "c"};
  const Tensor x = string_tensor({{"c", "?"}, {"", "a"}});
  EXPECT_TRUE(is_close(StringLookup({.vocabulary = tokens})(x), Tensor({{3, 0}, {0, 1}})));
  const StringLookup masking({.mask_token = "", .vocabulary = tokens});
  EXPECT_TRUE(is_close(masking(x), Tensor({{4, 1}, {0, 2}})));
  EXPECT_TRUE(
      is_close(StringLookup({.mask_token = "", .vocabulary = tokens, .output_mode = "count"})(x),
               Tensor({{1, 0, 0, 1}, {0, 1, 0, 0}})));

  const Sequential inverse{
      Input({}, DType::int32),
      StringLookup({.mask_token = "", .vocabulary = masking.get_vocabulary(), .invert = true})};
  EXPECT_EQ(to_strings(inverse.predict(Tensor({4, 1, 0, 2, 99}), {.batch_size = 2})),
            Texts({"c", "[UNK]", "", "a", "[UNK]"}));
}

TEST(StringLookup, TakesNoNoticeOfADatasetsPadding) {
  const Dataset batches =
      Dataset::from_ragged(Ragged({string_tensor({"a"}), string_tensor({"b", "a"})})).batch(2);
  const StringLookup layer({.num_oov_indices = 0});
  layer.adapt(batches);
  EXPECT_EQ(layer.get_vocabulary(), Texts({"a", "b"}));
  const Tensor ids = layer((*batches.begin()).x);
  EXPECT_TRUE(is_close(ids, Tensor({{0, 0}, {1, 0}})));
  EXPECT_TRUE(is_same(ids.mask(), Tensor({{true, false}, {true, true}})));
}

TEST(IntegerLookup, SharesUnknownValuesByTheirRemainder) {
  const IntegerLookup layer({.num_oov_indices = 3, .mask_token = 0});
  layer.adapt(Tensor({9, 10, 10, 0, -4, 100, 9}));
  EXPECT_EQ(layer.get_vocabulary(), std::vector<std::int64_t>({0, -1, -1, -1, 10, 9, 100, -4}));
  const ScratchFolder folder;
  Sequential({Input({}, DType::int64), layer}).save(folder / "m.keras");
  EXPECT_TRUE(is_close(load_model(folder / "m.keras").predict(Tensor({10, 0, -5, 7, 100, -4})),
                       Tensor({4, 0, 2, 2, 6, 7})));
  EXPECT_TRUE(is_close(IntegerLookup({.vocabulary = {7, 5}, .invert = true})(Tensor({2, 0, 1, 3})),
                       Tensor({5, -1, 7, -1})));
}

TEST(Normalization, TakesItsStatisticsFromTensorsOrBatches) {
  const Tensor x = noise({20, 3, 2}, 1) * 3 + 1000;
  for (const std::vector<int>& axis : {std::vector<int>{-1}, {2, 1}, {}}) {
    const Shape reduced = axis.empty() ? Shape{0, 1, 2} : axis.size() == 1 ? Shape{0, 1} : Shape{0};
    const Tensor wide = cast(x, DType::float64);
    const Tensor want = (wide - mean(wide, reduced, true)) / stddev(wide, reduced, true);
    for (const AdaptData& data :
         {AdaptData(x), AdaptData(Dataset::from_tensor_slices(x).batch(7))}) {
      const Normalization layer({.axis = axis}), inverse({.axis = axis, .invert = true});
      layer.adapt(data);
      inverse.adapt(data);
      EXPECT_TRUE(is_close(layer(x), want, 1e-4));
      EXPECT_TRUE(is_close(inverse(layer(x)), x));
    }
  }
}

TEST(Normalization, SkipsPaddingAndSurvivesAConstantFeature) {
  const std::vector<std::vector<std::vector<float>>> steps = {{{1, 5}}, {{2, 5}, {6, 5}}};
  const Normalization layer;
  layer.adapt(Dataset::from_ragged(steps).batch(2));
  EXPECT_TRUE(is_close(layer.mean(), Tensor({3, 5})));
  EXPECT_TRUE(is_close(layer.variance(), Tensor({14.0 / 3, 0.0})));
  EXPECT_TRUE(is_close(layer(Tensor({{3.0f, 5.0f}})), zeros({1, 2})));
}

TEST(Normalization, TakesStatisticsThatKeptTheirAxes) {
  const Normalization layer({.mean = Tensor({{1.0F, 2.0F}}), .variance = Tensor({{4.0F, 1.0F}})});
  EXPECT_TRUE(is_close(layer(Tensor({{3.0F, 5.0F}})), Tensor({{1.0F, 3.0F}})));
}

TEST(Normalization, IsSavedAndDifferentiated) {
  const Normalization given(
      {.mean = Tensor({1.0, 2.0}), .variance = Tensor({4.0, 0.25}), .dtype = DType::float64});
  const Tensor x = noise({4, 2}, 1, DType::float64);
  EXPECT_TRUE(is_close(given(x), (x - Tensor({1.0, 2.0})) / Tensor({2.0, 0.5})));
  EXPECT_TRUE(has_right_gradients([&] { return given(x); }, x));
  const Normalization learned;
  learned.adapt(x);
  const Sequential model{Input({2}), given, learned};
  const ScratchFolder folder;
  for (const char* name : {"m.keras", "m.h5"}) {
    model.save(folder / name);
    EXPECT_TRUE(is_same(load_model(folder / name).predict(x), model.predict(x)));
  }
}

TEST(Discretization, PutsABoundaryInTheBinAboveIt) {
  const Tensor x({{-1.0f, 0.0f, 0.1f}, {0.05f, 9.0f, NAN}});
  EXPECT_TRUE(
      is_same(Discretization({.bin_boundaries = {0, 0.1}})(x), Tensor({{0, 1, 2}, {1, 2, 2}})));
  EXPECT_TRUE(is_close(Discretization({.bin_boundaries = {0, 0.1}, .output_mode = "count"})(x),
                       Tensor({{1, 1, 1}, {0, 1, 2}})));
}

TEST(Discretization, FindsKerasQuantiles) {
  const Tensor x = power(sin(arange(0, 1000, 1, DType::float64) * 0.37), 3);
  const auto bounds = [](const DiscretizationOptions& options, const AdaptData& data) {
    const Discretization layer(options);
    layer.adapt(data);
    return Tensor(layer.clone().bin_boundaries());
  };
  EXPECT_TRUE(is_close(bounds({.num_bins = 4}, x), Tensor({-0.35132292, 1.1e-7, 0.34878048})));
  EXPECT_TRUE(
      is_close(bounds({.num_bins = 3, .epsilon = 0.003}, x), Tensor({-0.12862924, 0.12678778})));
  EXPECT_TRUE(is_close(bounds({.num_bins = 4}, Dataset::from_tensor_slices(x).batch(300)),
                       Tensor({-0.33424255, 2.93e-6, 0.35755616})));
  EXPECT_TRUE(is_close(bounds({.num_bins = 3}, Tensor({5, 1, 2, 9, 4, 7, 7})),
                       Tensor({2.6666665, 6.333333})));
}

TEST(CategoryEncoding, EncodesInEachMode) {
  const Tensor ids({{0, 2, 2}, {1, -1, 3}});
  EXPECT_TRUE(is_close(CategoryEncoding(3)(ids), Tensor({{1, 0, 1}, {0, 1, 0}})));
  const CategoryEncoding counting(3, {.output_mode = "count"}), hot(3, {.output_mode = "one_hot"});
  EXPECT_TRUE(is_close(counting(ids), Tensor({{1, 0, 2}, {0, 1, 0}})));
  EXPECT_TRUE(is_close(counting(ids[0]), Tensor({1, 0, 2})));
  EXPECT_TRUE(is_close(counting(expand_dims(ids, -1)), expand_dims(counting(ids), 1)));
  EXPECT_TRUE(is_close(hot(Tensor({2, 0}, {2, 1})), Tensor({{0, 0, 1}, {1, 0, 0}})));
  EXPECT_EQ(hot(Input({5}, DType::int32)).shape(), Shape({kAnySize, 5, 3}));
}

TEST(Preprocessing, RefusesWhatItCannotDo) {
  const std::vector<std::pair<std::function<void()>, std::string>> faults = {
      {[] { TextVectorization()(corpus()); }, "Call adapt"},
      {[] { TextVectorization({.output_mode = "count"})(Input({}, DType::string)); }, "Call adapt"},
      {[] { adapted()(Input({1})); }, "DType::string"},
      {[] {
         adapted()(string_tensor({{"a", "b"}, {"c", "d"}}));
       },
       "(2, 2)"},
      {[] { TextVectorization({.split = "comma"}); }, "whitespace"},
      {[] { TextVectorization({.ngrams = 0}); }, "ngrams"},
      {[] { TextVectorization({.pad_to_max_tokens = true}); }, "max_tokens"},
      {[] { TextVectorization({.output_mode = "count", .output_sequence_length = 2}); },
       "only for"},
      {[] { TextVectorization().adapt(string_tensor({"caf\xE9"})); }, "UTF-8"},
      {[] { TextVectorization().adapt(string_tensor({"?"})); }, "no tokens"},
      {[] { TextVectorization().adapt(Dataset::from_tensor_slices(corpus()).repeat()); }, "an end"},
      {[] {
         StringLookup({.vocabulary = {"a", "b", "a"}});
       },
       "\"a\" twice"},
      {[] {
         StringLookup({.max_tokens = 2, .vocabulary = {"a", "b", "c"}});
       },
       "max_tokens is 2"},
      {[] { StringLookup({.vocabulary = {"a"}, .output_mode = "tf_idf"}); }, "idf_weights"},
      {[] { StringLookup({.num_oov_indices = 2}); }, "hashes"},
      {[] { StringLookup({.num_oov_indices = 0, .vocabulary = {"a"}})(string_tensor({"z"})); },
       "\"z\""},
      {[] { IntegerLookup({.vocabulary = {1}})(corpus()); }, "takes integers"},
      {[] {
         const TextVectorization layer = adapted({.output_mode = "count"});
         layer(corpus());
         layer.set_vocabulary({"a"});
       },
       "pad_to_max_tokens"},
      {[] {
         Dense(1)(string_tensor({{"a", "b"}, {"c", "d"}}));
       },
       "trings"},
      {[] { Normalization({.mean = Tensor(1.0)}); }, "together"},
      {[] { Normalization().adapt(zeros({5})); }, "each sample"},
      {[] {
         Normalization().adapt(Tensor({{1.0f, NAN}}));
       },
       "NaN"},
      {[] {
         Normalization({.mean = zeros({2}), .variance = ones({2})})(zeros({1, 3}));
       },
       "(1, 3)"},
      {[] {
         Discretization({.bin_boundaries = {1, 0}});
       },
       "rising"},
      {[] { Discretization({.num_bins = 3})(zeros({2})); }, "Call adapt"},
      {[] { CategoryEncoding(0, {}); }, "num_tokens"}};
  for (const auto& [fault, words] : faults) EXPECT_TRUE(throws<Error>(fault, {words})) << words;
}

}  // namespace
}  // namespace cornu::test
