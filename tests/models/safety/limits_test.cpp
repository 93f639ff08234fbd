#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/models/data/npy.h>
#include <cornu/tests/models/safety/samples.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;
#include <cornu/models/saving/internal/hdf5_file.h>

namespace cornu::test {
namespace {

using internal::text;

std::string repeated(const std::string& item, int count) {
  return internal::join(std::vector(count, item));
}

std::string layer(std::string_view type, std::string_view options = "") {
  return text("{{'class_name': '{}', 'config': {{{}}}}}", type, options);
}

std::string input(std::string_view sizes, std::string_view dtype = "float32") {
  return layer("InputLayer", text("'name': 'x', 'batch_shape': [{}], 'dtype': '{}'", sizes, dtype));
}

std::string stack(const std::vector<std::string>& layers) {
  return layer("Sequential", text("'layers': [{}]", internal::join(layers)));
}

std::string with(std::string entry, std::string_view more) {
  return entry.insert(1, text("{}, ", more));
}

std::string call_on(std::string_view name, int call = 0) {
  return text(
      "{{'args': [{{'class_name': '__keras_tensor__', 'config': {{'keras_history': ['{}', {}, "
      "0]}}}}]}}",
      name, call);
}

std::string called(const std::string& entry, std::string_view name, std::string_view calls) {
  return with(entry, text("'name': '{}', 'inbound_nodes': [{}]", name, calls));
}

/// From the layer "x" to a call of the layer "y".
std::string graph(const std::vector<std::string>& layers, int call = 0) {
  return layer("Functional",
               text("'layers': [{}], 'input_layers': ['x', 0, 0], 'output_layers': ['y', {}, 0]",
                    internal::join(layers), call));
}

std::string operation(std::string_view type, std::string_view sizes, std::string_view options) {
  const std::string entry = with(layer(type, options), "'module': 'keras.src.ops.numpy'");
  return graph({input(sizes), called(entry, "y", call_on("x"))});
}

/// Models of which each holds the one before it `times` times, by its id.
std::string chain_of_shared_models(int levels, int times) {
  const auto with_id = [](const std::string& entry, int id) {
    return with(entry, text("'shared_object_id': {}", id));
  };
  std::vector<std::string> models{with_id(layer("ReLU"), 0)};
  for (int level = 1; level <= levels; ++level) {
    const std::string wrapped =
        layer("TimeDistributed", text("'layer': {{'shared_object_id': {}}}", level - 1));
    models.push_back(with_id(stack(std::vector(times, wrapped)), level));
  }
  return stack(models);
}

/// Models of which each calls the one inside it twice.
std::string doubling_calls(int levels) {
  std::string model = layer("Activation", "'activation': 'linear'");
  for (int level = 0; level < levels; ++level) {
    // Keras counts the making of a functional model as its first call, at a graph's ends alone.
    model = graph({input("null, 1"), called(model, "y", call_on("x") + ", " + call_on("y"))},
                  level == 0 ? 1 : 2);
  }
  return model;
}

/// An archive whose last member says that it holds `size` bytes.
std::string declaring(std::string archive, std::uint32_t size) {
  constexpr std::size_t kSizeOffset = 24;
  return archive.replace(archive.rfind("PK\x01\x02") + kSizeOffset, sizeof size,
                         reinterpret_cast<const char*>(&size), sizeof size);
}

struct Greedy {
  std::string_view asks_for;
  std::string (*file)();
  std::string_view refusal;
};

std::ostream& operator<<(std::ostream& stream, const Greedy& greedy) {
  return stream << greedy.asks_for;
}

const Greedy kGreedyFiles[] = {
    {"HugeWeights",
     [] {
       return archive_of(stack({input("null, 2, 99999"), layer("LSTM", "'units': 99999999")}));
     },
     "the file holds 0"},
    {"SizesThatOverflow",
     [] {
       return archive_of(stack({input("null, 4294967296"), layer("Dense", "'units': 4294967296")}));
     },
     "64 bits"},
    {"RepeatsThatOverflow",
     [] {
       return archive_of(
           stack({input("null, 4"), layer("RepeatVector", "'n': 9223372036854775807")}));
     },
     "64 bits"},
    {"AnInputThatOverflows",
     [] {
       return archive_of(
           stack({input("null, 4611686018427387904, 4"), layer("AlphaDropout", "'rate': 0.5")}));
     },
     "64 bits"},
    {"PaddingThatOverflows",
     [] { return archive_of(operation("Pad", "null, 4", "'pad_width': [[0, 0], [9e18, 9e18]]")); },
     "64 bits"},
    {"ACycle",
     [] {
       return archive_of(graph({input("null, 1"), called(layer("ReLU"), "y", call_on("z")),
                                called(layer("ReLU"), "z", call_on("y"))}));
     },
     "cycle"},
    {"ManyLayers", [] { return archive_of(stack({repeated(layer("ReLU"), 2001)})); }, "\"layers\""},
    {"ManyUnknownLayers", [] { return archive_of(stack({repeated(layer("Novel"), 2001)})); },
     "\"layers\""},
    {"ModelsThatDouble", [] { return archive_of(chain_of_shared_models(40, 2)); }, "\"layers\""},
    {"ModelsSharedDeeply",
     [] {
       set_load_limit("layers", 20'000);
       return archive_of(chain_of_shared_models(60, 1));
     },
     "\"nesting\""},
    {"CallsThatDouble", [] { return archive_of(doubling_calls(28)); }, "\"operations\""},
    {"ATensorForEachStep",
     [] { return archive_of(operation("Unstack", "null, 2000000000", "'axis': 1")); },
     "\"expanded_bytes\""},
    {"ACallForEachStep",
     [] {
       return archive_of(
           stack({input("null, 2000000000, 2"),
                  layer("TimeDistributed", "'layer': " + layer("BatchNormalization"))}));
     },
     "\"expanded_bytes\""},
    {"ALongLoop",
     [] { return archive_of(operation("Diff", "null, 2000000000", "'n': 1000000000, 'axis': 1")); },
     "\"operations\""},
    {"AHugeTableOfPositions",
     [] {
       return archive_of(operation("Pad", "null, 4",
                                   "'mode': 'reflect', 'pad_width': [[0, 0], [0, 1000000000]]"));
     },
     "\"expanded_bytes\""},
    {"ManyMetrics",
     [] {
       return archive_of(with(
           stack({input("null, 1"), layer("ReLU")}),
           text("'compile_config': {{'loss': 'mse', 'metrics': [{}]}}", repeated("'mae'", 1000))));
     },
     "\"operations\""},
    {"ManyUnknownMetrics",
     [] {
       return archive_of(with(
           stack({input("null, 1"), layer("ReLU")}),
           text("'compile_config': {{'loss': 'mse', 'metrics': [{}]}}", repeated("'nope'", 100))));
     },
     "\"operations\""},
    {"ManyDeepLookups",
     [] {
       std::string group = "a";
       for (int level = 1; level < 80; ++level) group += "/a";
       internal::Hdf5Writer weights;
       for (int i = 0; i < 60; ++i) weights.write(text("{}/{}", group, i), zeros({1}));
       return zipped({{"config.json", R"({"class_name": "Sequential", "config": {"layers": []}})"},
                      {"model.weights.h5", weights.image()}});
     },
     "\"operations\""},
    {"ManyLongTokens",
     [] {
       return archive_of(stack({layer(
           "StringLookup",
           text(
               "'invert': true, 'num_oov_indices': 1000000, 'oov_token': '{}', 'vocabulary': ['a']",
               std::string(10'000, 'o')))}));
     },
     "\"expanded_bytes\""},
    {"AVocabularyOfEmptyLines",
     [] {
       return deflated(archive_of(
           stack({layer("StringLookup", "'vocabulary_size': 3000000")}),
           {{"assets/layers/string_lookup/vocabulary.txt", std::string(3'000'000, '\n')}}));
     },
     "\"expanded_bytes\""},
    {"ValuesThatEachLevelCopies",
     [] {
       std::string model = layer("ReLU", text("'junk': [{}]", repeated("0", 40'000)));
       for (int level = 0; level < 30; ++level) model = stack({model});
       return archive_of(model);
     },
     "\"expanded_bytes\""},
    {"ALongName",
     [] {
       return archive_of(stack({layer("ReLU", text("'name': '{}'", std::string(5000, 'n')))}));
     },
     "\"name_bytes\""},
    {"AMemberLargerThanDeflateCanMake",
     [] { return declaring(deflated(archive_of(stack({}))), 200'000'000); }, "declared size"},
    {"AMemberThatExpandsAThousandTimes",
     [] {
       const Tensor values = noise({200'000}, 1);
       const std::string_view noisy(reinterpret_cast<const char*>(values.data<float>()), 800'000);
       return declaring(deflated(zipped({{"config.json", "{}"}, {"model.weights.h5", noisy}})),
                        700'000'000);
     },
     "\"expanded_bytes\""},
};

/// Prints how loading ends, in a process that has 1 GB.
[[noreturn]] void load_under_a_cap(const std::string& bytes) {
  const rlimit cap{1'000'000'000, 1'000'000'000};
  if (setrlimit(RLIMIT_AS, &cap) != 0) std::_Exit(2);
  try {
    load_bytes(bytes);
  } catch (const FileError& error) {
    std::cerr << error.what();
    std::_Exit(0);
  }
  std::_Exit(1);
}

class GreedyFile : public Safety, public ::testing::WithParamInterface<Greedy> {
 protected:
  // Only to be quick. The limits on memory are the usual ones.
  GreedyFile() { set_load_limits({.layers = 2000, .operations = 20'000}); }
};

INSTANTIATE_TEST_SUITE_P(AskingFor, GreedyFile, ::testing::ValuesIn(kGreedyFiles),
                         ::testing::PrintToStringParamName());

TEST_P(GreedyFile, IsRefusedUnderACapOnMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(load_under_a_cap(GetParam().file()), ::testing::ExitedWithCode(0),
              std::string(GetParam().refusal));
}

using Limits = Safety;

TEST_F(Limits, EachRefuseAModelUntilTheyAreRaised) {
  const std::string path = folder / "model.keras";
  trained_model().save(path);
  const std::pair<std::string, std::int64_t> lowered[] = {
      {"file_bytes", 1000}, {"config_bytes", 100}, {"config_values", 20},
      {"config_keys", 3},   {"name_bytes", 5},     {"nesting", 3},
      {"layers", 2},        {"members", 5},        {"operations", 10}};
  for (const auto& [name, value] : lowered) {
    set_load_limit(name, value);
    const std::string rule = text("\"{}\" is {}", name, value), fix = text("--limit {}=N", name);
    EXPECT_TRUE(throws<FileError>([&] { load_model(path); }, {path, rule, fix, "set_load_limits"}));
    set_load_limits({});
    EXPECT_EQ(load_model(path).count_params(), 26);
  }
}

TEST_F(Limits, LetAFileExpandByEitherOfTwoRules) {
  const std::string packed = deflated(bytes_of(trained_model(), ".keras"));
  set_load_limits({.expanded_bytes = 1000, .expansion = 2});
  EXPECT_TRUE(throws<FileError>([&] { load_bytes(packed); }, {"expand", "\"expanded_bytes\""}));
  set_load_limits({.expanded_bytes = 1000, .expansion = INT64_MAX});
  EXPECT_EQ(load_bytes(packed).count_params(), 26);
  set_load_limits({.expanded_bytes = 1'000'000, .expansion = 2});
  EXPECT_EQ(load_bytes(packed).count_params(), 26);
}

TEST_F(Limits, CountAllTheArraysOfAnNpzTogether) {
  save_npz(folder / "a.npz", {zeros({10'000}), zeros({10'000})});
  const std::string path = write_file(folder / "a.npz", deflated(read_file(folder / "a.npz")));
  set_load_limits({.expanded_bytes = 50'000, .expansion = 1});
  EXPECT_TRUE(throws<FileError>([&] { load_npz(path); }, {"arr_1", "\"expanded_bytes\""}));
}

TEST_F(Limits, HoldForAnArchitectureBeforeAnyWeightIsMade) {
  const auto make = [](const std::string& options) {
    std::string json = stack({input("null, 2, 4"), layer("SimpleRNN", options)});
    std::replace(json.begin(), json.end(), '\'', '"');
    return model_from_json(json);
  };
  EXPECT_TRUE(throws<FileError>([&] { make("'units': 1000000"); }, {"\"new_weight_bytes\""}));
  // Its weights would fit, but making them orthogonal would take an hour.
  EXPECT_TRUE(throws<FileError>([&] { make("'units': 60000"); }, {"\"operations\""}));
  // New weights are no expansion.
  set_load_limits({.expanded_bytes = 1000});
  EXPECT_EQ(make("'units': 200").count_params(), 200 * 205);
}

TEST_F(Limits, LeaveAModelThatOnlyCostsMuchToRun) {
  const Model model = load_bytes(
      archive_of(stack({input("null, 4"), layer("RepeatVector", "'n': 1000000000000000")})));
  EXPECT_EQ(model.output_tensors()[0].shape(), Shape({kAnySize, 1'000'000'000'000'000, 4}));
  const std::string unrolled = layer("GRU", "'units': 1, 'unroll': true");
  EXPECT_TRUE(throws<FileError>(
      [&] {
        load_bytes(archive_of(stack({input("null, 1000000000000, 1"), unrolled})));
      },
      {"the file holds 0"}));
}

TEST_F(Limits, LetAGraphBeDeeperThanTheStack) {
  const auto load = [](void* count) -> void* {
    std::string calls = call_on("x");
    for (int call = 0; call < 999; ++call) calls += ", " + call_on("y", call);
    const Model model = load_bytes(
        archive_of(graph({input("null, 1"), called(layer("Flatten"), "y", calls)}, 999)));
    *static_cast<std::size_t*>(count) = model.layers().size();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  std::size_t count = 0;
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10), 0);
  ASSERT_EQ(pthread_create(&thread, &attributes, load, &count), 0);
  ASSERT_EQ(pthread_join(thread, nullptr), 0);
  pthread_attr_destroy(&attributes);
  EXPECT_EQ(count, 2U);
}

TEST_F(Limits, ChangeNothingWhereverTheyStopLoadWeights) {
  const std::string bytes = bytes_of(trained_model(), ".weights.h5");
  const Model model = trained_model();
  const Tensor before = model.get_weights().front();
  int refusals = 0;
  for (bool refused = true; refused; refusals += refused ? 1 : 0) {
    set_load_limit("operations", 1 + 7 * refusals);
    refused = throws<FileError>([&] { model.load_weights_from_memory(bytes.data(), bytes.size()); },
                                {"\"operations\""});
    EXPECT_EQ(static_cast<bool>(is_same(model.get_weights().front(), before)), refused);
  }
  EXPECT_GT(refusals, 5);
}

TEST_F(Limits, MustBeKnownAndPositive) {
  EXPECT_TRUE(throws<ValueError>([] { set_load_limit("layer", 5); }, {"Did you mean \"layers\""}));
  EXPECT_TRUE(
      throws<ValueError>([] { set_load_limits({.nesting = 5, .layers = 0}); }, {"layers", "0"}));
  EXPECT_EQ(load_limits().nesting, 100);
}

TEST_F(Limits, AreSetByAFlagOfTheCommand) {
  write_file(folder / "long.keras",
             archive_of(stack({layer("ReLU", text("'name': '{}'", std::string(5000, 'n')))})));
  const auto summary = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "summary");
    words.emplace_back("long.keras");
    return run_program(cornu_cli_path, words, folder.path());
  };
  EXPECT_TRUE(refused(summary({}), 1, {"--limit name_bytes=N"}));
  EXPECT_TRUE(succeeded(summary({"--limit", "name_bytes=5000"})));
  EXPECT_TRUE(refused(summary({"--limit", "name_bytes=5000", "--limit", "layers=1"}), 1,
                      {"\"layers\" is 1"}));
  EXPECT_TRUE(refused(summary({"--limit", "layers"}), 2, {"layers=50000"}));
  EXPECT_TRUE(refused(summary({"--limit", "layer=5"}), 2, {"Did you mean"}));
}

}  // namespace
}  // namespace cornu::test
