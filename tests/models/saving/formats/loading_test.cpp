// Where models and weights come from, and how weights find their layers.

#include <filesystem>
#include <tuple>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/saving/formats/old_files.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using internal::text;
using Loading = Formats;
using Names = std::vector<std::string>;

Dense linear(const std::string& name, int units = 3) {
  return Dense(units, {.use_bias = false, .name = name});
}

std::string linear_entry(std::string_view name, std::string_view nodes = "", bool trains = true) {
  return entry("Dense", name, text("'units': 3, 'use_bias': false, 'trainable': {}", trains),
               nodes);
}

WeightsReport transfer(const Model& source, std::string_view suffix, const Model& target,
                       const LoadWeightsOptions& options = {}) {
  const std::vector<std::uint8_t> bytes = source.save_to_memory(suffix);
  return target.load_weights_from_memory(bytes.data(), bytes.size(), options);
}

TEST_F(Loading, ReadsAFolderButFollowsNoLinkInIt) {
  const Sequential model{Input({3}), Dense(2)};
  const std::vector<std::uint8_t> saved = model.save_to_memory();
  const std::string bytes(saved.begin(), saved.end());
  const internal::ArchiveReader archive(bytes);
  const ScratchFolder folder, elsewhere;
  for (const std::string& name : archive.names()) write_file(folder / name, archive.read(name));
  EXPECT_TRUE(has_weights(load_model(folder.path()), model.get_weights()));

  std::filesystem::rename(folder / "config.json", elsewhere / "config.json");
  std::filesystem::create_symlink(elsewhere / "config.json", folder / "config.json");
  EXPECT_TRUE(throws<FileError>([&] { load_model(folder.path()); }, {"config.json", "link"}));
}

TEST_F(Loading, GoesThroughMemoryInEachFormat) {
  const Sequential model{Input({3}), Dense(2)};
  for (const char* suffix : {".keras", ".h5"})
    EXPECT_TRUE(has_weights(converted(model, suffix), model.get_weights()));
  const Model described = model_from_json(model.to_json());
  transfer(model, ".weights.h5", described);
  EXPECT_TRUE(has_weights(described, model.get_weights()));

  EXPECT_TRUE(throws<FileError>([] { load_model_from_memory(nullptr, 0); }, {"no bytes"}));
  EXPECT_TRUE(throws<FileError>([&] { load_bytes(model.to_json()); }, {"model_from_json"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.save_to_memory(".zip"); }, {".keras"}));
}

TEST_F(Loading, ByNameReportsBothSides) {
  const Sequential source{Input({3}), linear("a"), linear("b"), linear("c"), linear("old", 1)};
  const Tensors saved = source.get_weights();
  for (const char* suffix : {".keras", ".h5", ".weights.h5"}) {
    const Sequential target{Input({3}), linear("b"), linear("a"), linear("c", 2), linear("new")};
    const Tensors own = target.get_weights();
    EXPECT_TRUE(throws<FileError>([&] { transfer(source, suffix, target, {.by_name = true}); },
                                  {"\"c\"", "(3, 2)"}));
    EXPECT_TRUE(has_weights(target, own));

    const WeightsReport report =
        transfer(source, suffix, target, {.skip_mismatch = true, .by_name = true});
    EXPECT_TRUE(has_weights(target, {saved[1], saved[0], own[2], own[3]}));
    EXPECT_EQ(report.loaded, (Names{"b", "a"}));
    EXPECT_EQ(report.unused, (Names{"c", "old"}));
    EXPECT_TRUE(mentions(to_string(report), {"Skipped \"c\"", "(3, 3)", "Skipped \"new\""}));

    const Sequential stranger{Input({3}), linear("z")};
    EXPECT_TRUE(throws<FileError>([&] { transfer(source, suffix, stranger, {.by_name = true}); },
                                  {"none of its weights"}));
  }
}

TEST_F(Loading, ByOrderMaySkipAHeadOfAnotherSize) {
  const Sequential source{Input({3}), linear("a"), linear("b", 1)};
  for (const char* suffix : {".keras", ".h5", ".weights.h5"}) {
    const Sequential target{Input({3}), linear("body"), linear("head", 2)};
    const Tensor head = target.get_weights()[1];
    const WeightsReport report = transfer(source, suffix, target, {.skip_mismatch = true});
    EXPECT_TRUE(has_weights(target, {source.get_weights()[0], head}));
    EXPECT_EQ(report.loaded, Names{"body"});
    EXPECT_EQ(report.unused, Names{"b"});
  }
}

TEST_F(Loading, ByNameIsNotMisledByFrozenLayersInANestedModel) {
  const auto make = [] {
    const Sequential base({linear("a"), linear("b")}, {.name = "base"});
    return Sequential{Input({3}), base, linear("head")};
  };
  const Sequential source = make(), target = make();
  const Model base = source.get_layer("base");
  base.get_layer("a")->set_trainable(false);
  transfer(source, ".h5", target, {.by_name = true});
  EXPECT_TRUE(has_weights(target, source.get_weights()));
}

TEST_F(Loading, PutsTheFrozenWeightsOfANestedKeras2ModelInTheirPlaces) {
  const Tensors w = {noise({3, 3}, 1), noise({3}, 2), noise({3}, 3),
                     noise({3}, 4),    noise({3}, 5), noise({3, 3}, 6)};
  const std::string base =
      sequential({input_entry("in", "3"), linear_entry("one/d", "", false),
                  entry("BatchNormalization", "norm", "'axis': [1]"), linear_entry("two")},
                 "base", from("x"));
  OldFile file{.model = functional({input_entry("x", "3"), base}, "base"),
               .layers = {{"base",
                           {{"norm/gamma:0", w[1]},
                            {"norm/beta:0", w[2]},
                            {"two/kernel:0", w[5]},
                            {"one/d/kernel:0", w[0]},
                            {"norm/moving_mean:0", w[3]},
                            {"norm/moving_variance:0", w[4]}}}}};
  EXPECT_TRUE(has_weights(file.load(), w));
  for (const bool has_config : {true, false}) {
    if (!has_config) file.model.clear();
    const Sequential inner{linear("one_d"), BatchNormalization({.name = "norm"}), linear("two")};
    const Sequential target{Input({3}), inner};
    file.load_into(target);
    EXPECT_TRUE(has_weights(target, w));
  }
}

// The one function becomes two operations, which would put "b" before "a".
TEST_F(Loading, FindsTheOrderOfKeras2sWeightsForAnArchitecture) {
  const std::string graph = functional(
      {input_entry("x", "3"), linear_entry("a", from("x")), linear_entry("b", from("x")),
       entry("Activation", "same", "'activation': 'linear'", from("a")),
       entry("TFOpLambda", "gap", "'function': 'math.squared_difference'", "['b', 0, 0, {'y': 1}]"),
       entry("Add", "sum", "", "[['same', 0, 0, {}], ['gap', 0, 0, {}]]")},
      "sum");
  const Tensor a = noise({3, 3}, 1), b = noise({3, 3}, 2), x = noise({2, 3}, 3);
  const OldFile file{.layers = {{"x", {}},
                                {"a", arrays({a})},
                                {"b", arrays({b})},
                                {"same", {}},
                                {"gap", {}},
                                {"sum", {}}}};
  const Model model = model_from_json(json(graph));
  file.load_into(model);
  EXPECT_TRUE(is_close(model.predict(x), matmul(x, a) + square(matmul(x, b) - 1), 1e-5));
}

TEST_F(Loading, FollowsThePathsOfEachKeras2Archive) {
  const std::string config =
      sequential({input_entry("x", "3"), linear_entry("a"), linear_entry("b"), linear_entry("c")});
  const Tensors w = {noise({3, 3}, 1), noise({3, 3}, 2), noise({3, 3}, 3)};
  const std::tuple<const char*, const char*, int> layouts[] = {
      {"2.13.1", "_layer_checkpoint_dependencies/", 2},
      {"2.13.1", "_layer_checkpoint_dependencies\\", 2},
      {"2.14.0", "_layer_checkpoint_dependencies/", 1},
      {"2.15.0", "layers\\", 1}};
  for (const auto& [version, top, stride] : layouts) {
    const std::string weights = numbered_file({{text("{}dense/vars/0", top), w[0]},
                                               {text("{}dense_{}/vars/0", top, stride), w[1]},
                                               {text("{}dense_{}/vars/0", top, 2 * stride), w[2]}});
    EXPECT_TRUE(has_weights(load_bytes(archive_of(version, config, weights)), w)) << top;
    const Sequential target{Input({3}), linear("a"), linear("b"), linear("c")};
    target.load_weights_from_memory(weights.data(), weights.size());
    EXPECT_TRUE(has_weights(target, w)) << top;
    EXPECT_TRUE(throws<FileError>(
        [&] { target.load_weights_from_memory(weights.data(), weights.size(), {.by_name = true}); },
        {"by order"}));
  }
}

/// Values that PyTorch can be given too: sin(start), sin(start + 1), and so on, halved.
Tensor wave(const Shape& shape, int start) {
  return reshape(sin(cast(arange(shape.count()), DType::float32) + start), shape) / 2;
}

// The recipe in docs/files.md. The results are PyTorch 2.16's, for LSTM and GRU of (3, 2,
// batch_first=True, bidirectional=True), whose parameter number k is wave(shape, k).
TEST_F(Loading, TakesRecurrentWeightsFromPyTorch) {
  const auto swap_gates = [](const Tensor& t) {
    const Tensors gates = split(t, 3);
    return concatenate({gates[1], gates[0], gates[2]});
  };
  Tensors lstm, gru;
  for (const int k : {0, 4}) {
    lstm.insert(lstm.end(), {transpose(wave({8, 3}, k)), transpose(wave({8, 2}, k + 1)),
                             wave({8}, k + 2) + wave({8}, k + 3)});
    gru.insert(gru.end(),
               {transpose(swap_gates(wave({6, 3}, k))), transpose(swap_gates(wave({6, 2}, k + 1))),
                stack({swap_gates(wave({6}, k + 2)), swap_gates(wave({6}, k + 3))})});
  }
  const auto run = [](const RNN& layer, const Tensors& weights) {
    const Sequential model{Input({3, 3}), Bidirectional(layer)};
    model.set_weights(weights);
    return model.predict(2 * wave({1, 3, 3}, 9))[0];
  };
  EXPECT_TRUE(is_close(run(LSTM(2, {.return_sequences = true}), lstm),
                       Tensor({{-0.1128487, 0.3129575, -0.4258856, -0.2739533},
                               {0.3209104, 0.0448661, -0.1984541, -0.353725},
                               {-0.0861912, 0.3539866, -0.1191609, -0.2683631}})));
  EXPECT_TRUE(is_close(run(GRU(2, {.return_sequences = true}), gru),
                       Tensor({{-0.5064022, 0.4085919, -0.298191, -0.642097},
                               {0.030373, -0.0915849, -0.3371282, -0.3348574},
                               {-0.4781379, 0.3806027, -0.0403091, -0.4892449}})));
}

}  // namespace
}  // namespace cornu::test
