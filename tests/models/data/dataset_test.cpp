#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <stdexcept>
#include <thread>

#include <cornu/framework/ops.h>
#include <cornu/framework/strings.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/callbacks/lambda_callback.h>
#include <cornu/models/data/timeseries.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Rows = std::vector<std::vector<int>>;

Rows inputs_of(const Dataset& dataset, const Pass& pass = {.seed = 1}) {
  Rows rows;
  for (const Batch& batch : dataset.open(pass)) rows.push_back(batch.x[0].to_vector<int>());
  return rows;
}

std::vector<int> flat(const Rows& rows) {
  std::vector<int> values;
  for (const auto& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

Dataset numbers(int count) { return Dataset::from_tensor_slices(arange(count)); }

/// The same numbers, from a source that can only be read in turn.
Dataset streamed(int count) {
  return Dataset::from_function([count](std::int64_t i) {
    return i < count ? std::optional(Batch{Tensor({i})}) : std::nullopt;
  });
}

Batch unchanged(Batch batch) { return batch; }

TEST(Dataset, BatchesTakesSkipsAndRepeats) {
  for (const Dataset& five : {numbers(5), streamed(5), numbers(5).map(unchanged)}) {
    EXPECT_EQ(inputs_of(five.batch(2)), Rows({{0, 1}, {2, 3}, {4}}));
    EXPECT_EQ(inputs_of(five.batch(2, {.drop_remainder = true})), Rows({{0, 1}, {2, 3}}));
    EXPECT_EQ(inputs_of(five.batch(2).batch(3)), Rows({{0, 1, 2}, {3, 4}}));
    EXPECT_EQ(inputs_of(five.skip(1).take(3).batch(9)), Rows({{1, 2, 3}}));
    EXPECT_EQ(inputs_of(five.repeat(2).batch(4)), Rows({{0, 1, 2, 3}, {4, 0, 1, 2}, {3, 4}}));
    EXPECT_EQ(inputs_of(five.batch(3).repeat().take(3)), Rows({{0, 1, 2}, {3, 4}, {0, 1, 2}}));
    EXPECT_EQ(inputs_of(five.skip(9).repeat()), Rows());
  }
}

TEST(Dataset, KnowsItsSizeWhereItCan) {
  EXPECT_EQ(numbers(5).map(unchanged).repeat(3).skip(1).batch(4).prefetch().size(), 4);
  EXPECT_EQ(numbers(5).repeat().take(7).size(), 7);
  EXPECT_EQ(streamed(5).take(7).size(), std::nullopt);
  EXPECT_TRUE(streamed(5).repeat().batch(2).is_endless());
  EXPECT_FALSE(numbers(5).shuffle().is_batched());
  EXPECT_TRUE(streamed(5).is_batched());
}

TEST(Dataset, KeepsTargetsWeightsNamesAndMasksWithTheirSamples) {
  const Tensor ids = arange(6), steps = transpose(stack({ids, ids}));
  const Tensor texts = string_tensor({"0", "1", "2", "3", "4", "5"});
  const Dataset samples = Dataset::from_tensor_slices(
      {{"steps", steps.with_mask(steps > 2)}, {"text", texts}}, ids * 2, ids * 3);
  for (const Dataset& dataset : {samples, samples.map(unchanged)}) {
    const Batch batch = dataset.shuffle({.seed = 1}).batch(6).open().next().value_or(Batch());
    const Tensor order = batch.x["steps"][{kAll, 0}];
    EXPECT_FALSE(is_same(order, ids));
    EXPECT_TRUE(is_same(batch.y[0], order * 2));
    EXPECT_TRUE(is_same(batch.sample_weight[0], order * 3));
    EXPECT_TRUE(is_same(batch.x["steps"].mask(), batch.x["steps"] > 2));
    EXPECT_EQ(to_strings(batch.x["text"]), to_strings(take(texts, order)));
  }
}

TEST(Dataset, ShufflesByItsSeedAndTheNumberOfThePass) {
  for (const Dataset& source : {numbers(30), streamed(30)}) {
    const Dataset open = source.shuffle(), seeded = source.shuffle({.seed = 5});
    const Dataset still = source.shuffle({.reshuffle_each_iteration = false});
    EXPECT_EQ(inputs_of(open, {3, 1}), inputs_of(open, {3, 1}));
    EXPECT_NE(inputs_of(open, {3, 1}), inputs_of(open, {4, 1}));
    EXPECT_NE(inputs_of(open, {3, 1}), inputs_of(open, {3, 2}));
    EXPECT_NE(inputs_of(open, {}), inputs_of(open, {}));
    EXPECT_EQ(inputs_of(seeded, {3, 1}), inputs_of(seeded, {3, 2}));
    EXPECT_EQ(inputs_of(still, {3, 1}), inputs_of(still, {4, 2}));
    const std::vector<int> twice = flat(inputs_of(open.repeat(2)));
    EXPECT_FALSE(std::equal(twice.begin(), twice.begin() + 30, twice.begin() + 30));
    EXPECT_TRUE(std::is_permutation(twice.begin(), twice.begin() + 30, twice.begin() + 30));

    const std::vector<int> near = flat(inputs_of(source.shuffle({.buffer_size = 4})));
    EXPECT_TRUE(std::is_permutation(near.begin(), near.end(), flat(inputs_of(source)).begin()));
    for (int i = 0; i < 30; ++i) EXPECT_LT(near[i], i + 4);
  }
}

TEST(Dataset, ShufflesWithoutFavouringAnOrder) {
  std::map<std::vector<int>, int> counts;
  const Dataset dataset = numbers(3).shuffle().batch(3);
  for (int pass = 0; pass < 600; ++pass) ++counts[inputs_of(dataset, {pass, 7}).front()];
  EXPECT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 100, 35);
}

TEST(Dataset, ResumesAPassAtAnyBatch) {
  const Rows words = {{1}, {2, 3, 4}, {5, 6}, {7}, {8, 9, 1, 2}, {3, 4}, {5}};
  for (const Dataset& dataset :
       {numbers(9).shuffle().batch(2).map(unchanged).prefetch(),
        numbers(5).shuffle().batch(2).repeat().take(8), numbers(4).shuffle().repeat(3).skip(2),
        streamed(7).shuffle({.buffer_size = 3}).repeat(2).batch(3),
        Dataset::from_ragged(words).shuffle().bucket_by_length({2, 4}, 2)}) {
    const Rows whole = inputs_of(dataset, {2, 9});
    for (std::int64_t skip = 0; skip <= std::ssize(whole) + 1; ++skip) {
      EXPECT_EQ(inputs_of(dataset, {2, 9, skip}),
                Rows(whole.begin() + std::min(skip, std::ssize(whole)), whole.end()));
    }
  }
}

TEST(Dataset, GivesEachPassAGeneratorOfItsOwn) {
  const Dataset dataset = Dataset::from_generator([](const Pass& pass) {
    return [next = pass.number, last = pass.number + 2]() mutable {
      return next < last ? std::optional(Batch{Tensor({next++})}) : std::nullopt;
    };
  });
  EXPECT_EQ(inputs_of(dataset, {5}), Rows({{5}, {6}}));
}

TEST(Dataset, PadsAndMasksEachBatchToItsOwnLongest) {
  const Rows words = {{1, 2}, {3}, {}, {4, 5, 6}}, tags = {{7, 7}, {8}, {}, {9, 9, 9}};
  const Dataset samples = Dataset::from_ragged(words, tags);
  for (const Dataset& dataset : {samples, samples.map(unchanged)}) {
    EXPECT_EQ(inputs_of(dataset.batch(2)), Rows({{1, 2, 3, 0}, {0, 0, 0, 4, 5, 6}}));
    EXPECT_EQ(inputs_of(dataset.batch(1)), Rows({{1, 2}, {3}, {0}, {4, 5, 6}}));
    const Dataset left = dataset.batch(3, {.padding = "pre", .padding_value = -1});
    const Batch batch = left.open().next().value_or(Batch());
    EXPECT_TRUE(is_same(batch.x[0], Tensor({{1, 2}, {-1, 3}, {-1, -1}})));
    EXPECT_TRUE(is_same(batch.x[0].mask(), batch.x[0] > 0));
    EXPECT_TRUE(is_same(batch.y[0], Tensor({{7, 7}, {0, 8}, {0, 0}})));
  }
  const Ragged texts({string_tensor({"a"}), string_tensor({"b", "c"}), string_tensor({"d"})});
  EXPECT_EQ(to_strings((*Dataset::from_ragged(texts).batch(2).begin()).x[0]),
            std::vector<std::string>({"a", "", "b", "c"}));
}

TEST(Dataset, BucketsByLength) {
  const Dataset words = Dataset::from_ragged(Rows{{1}, {2, 2, 2}, {3, 3}, {4, 4, 4, 4}, {5}});
  EXPECT_EQ(inputs_of(words.bucket_by_length({3}, 2)),
            Rows({{1, 0, 3, 3}, {2, 2, 2, 0, 4, 4, 4, 4}, {5}}));
  EXPECT_EQ(inputs_of(words.bucket_by_length({3}, 2, {.drop_remainder = true})).size(), 2);
}

TEST(Dataset, PaddingChangesNoResultOfAModel) {
  const Rows words = {{0, 2}, {3}, {1, 0, 2, 3}};
  const std::vector<std::vector<std::vector<float>>> steps = {{{1, 2}}, {{0, 0}, {3, 4}}, {{5, 6}}};
  const Sequential of_words{Input({kAnySize}, DType::int32), Embedding(4, 3), GRU(2)};
  const Sequential of_steps{Input({kAnySize, 2}), GRU(2)};
  for (const auto& [model, samples] : {std::pair(of_words, Dataset::from_ragged(words)),
                                       std::pair(of_steps, Dataset::from_ragged(steps))}) {
    EXPECT_TRUE(is_close(model.predict(samples.batch(3)), model.predict(samples.batch(1))));
  }
}

TEST(Dataset, PrefetchesOnAnotherThreadThatEndsWithThePass) {
  std::atomic<int> made = 0, threads_ended = 0;
  struct Witness {
    std::atomic<int>* ended;
    ~Witness() { ++*ended; }
  };
  const auto caller = std::this_thread::get_id();
  const Dataset dataset = numbers(3).repeat().map([&](Batch batch) {
    thread_local const Witness witness{&threads_ended};
    EXPECT_NE(std::this_thread::get_id(), caller);
    ++made;
    return batch;
  });
  EXPECT_EQ(inputs_of(dataset.prefetch(2).take(4)), Rows({{0}, {1}, {2}, {0}}));
  EXPECT_EQ(threads_ended, 1);
  EXPECT_LE(made, 4 + 2);
}

TEST(Dataset, MakesItsTensorsOnTheCpuForAModelWithPrefetchToo) {
  const Dataset dataset = Dataset::from_function([](std::int64_t /*index*/) {
    const Tensor x = ones({1, 2});
    EXPECT_EQ(x.device(), Device());
    return Batch{x};
  });
  const Sequential model{Input({2}), Embedding(2, 1)};
  for (const Dataset& either : {dataset, dataset.prefetch()}) model.predict(either, {.steps = 1});
}

TEST(Dataset, HandsOnAnExceptionAfterTheBatchesBeforeIt) {
  const Dataset failing = Dataset::from_function([](std::int64_t i) {
    if (i == 2) throw std::range_error("the disk is gone");
    return Batch{Tensor({i})};
  });
  BatchStream pass = failing.prefetch(5).open();
  EXPECT_TRUE(pass.next() && pass.next());
  EXPECT_THROW(pass.next(), std::range_error);
  EXPECT_FALSE(pass.next());
}

TEST(Dataset, RefusesWhatMakesNoSense) {
  const auto of = [](const Tensors& inputs) {
    return Dataset::from_function(
        [inputs](std::int64_t i) { return Batch{inputs[i % inputs.size()]}; });
  };
  const std::vector<std::pair<std::function<void()>, std::string>> faults = {
      {[] { Dataset::from_tensor_slices(zeros({3}), zeros({4})); }, "x has 3 and y has 4"},
      {[] { Dataset::from_ragged(Rows{{1}}, zeros({2})); }, "x has 1 and y has 2"},
      {[] { Dataset::from_tensor_slices(Tensor(1.0)); }, "scalar"},
      {[] { Dataset::from_tensor_slices(Input({2})); }, "symbolic"},
      {[] { Dataset().batch(1); }, "undefined"},
      {[] { numbers(3).batch(0); }, "batch_size"},
      {[] { numbers(3).batch(1, {.padding = "left"}); }, "\"left\""},
      {[] { numbers(3).repeat().shuffle(); }, "buffer_size"},
      {[] {
         numbers(3).bucket_by_length({4, 4}, 1);
       },
       "increase"},
      {[] { inputs_of(numbers(3).bucket_by_length({4}, 1)); }, "steps"},
      {[] { inputs_of(numbers(3).map([](const Batch&) { return Batch{zeros({2})}; })); },
       "one sample"},
      {[&] {
         inputs_of(of(zeros({0, 2})));
       },
       "at least one sample"},
      {[&] {
         inputs_of(of({zeros({1, 2, 3}), zeros({1, 2, 4})}).batch(2));
       },
       "(1, 2, 4)"},
      {[] {
         pad_sequences(Rows{{1}, {}}, {.value = 0.5});
       },
       "0.5"},
      {[] { sliding_windows(zeros({5}), 3, {.sampling_rate = 3}); }, "does not fit"}};
  for (const auto& [fault, words] : faults) EXPECT_TRUE(throws<Error>(fault, {words}));
}

TEST(PadSequences, PadsAndCutsAtEitherEnd) {
  const Rows rows = {{1, 2, 3}, {4}, {}};
  EXPECT_TRUE(is_same(pad_sequences(rows), Tensor({{1, 2, 3}, {0, 0, 4}, {0, 0, 0}})));
  EXPECT_TRUE(is_same(pad_sequences(rows, {.maxlen = 2}), Tensor({{2, 3}, {0, 4}, {0, 0}})));
  EXPECT_TRUE(is_same(pad_sequences(rows, {2, DType::float32, "post", "post", 0.5}),
                      Tensor({{1.0f, 2.0f}, {4.0f, 0.5f}, {0.5f, 0.5f}})));
}

TEST(Timeseries, GivesKerasWindows) {
  const Dataset windows = timeseries_dataset_from_array(arange(14), arange(14) * 10, 3,
                                                        {.sequence_stride = 2,
                                                         .sampling_rate = 2,
                                                         .batch_size = 3,
                                                         .start_index = 1,
                                                         .end_index = 13});
  EXPECT_EQ(inputs_of(windows), Rows({{1, 3, 5, 3, 5, 7, 5, 7, 9}, {7, 9, 11}}));
  EXPECT_TRUE(is_same((*windows.begin()).y[0], Tensor({10, 30, 50})));
  EXPECT_EQ(inputs_of(timeseries_dataset_from_array(arange(9), arange(2), 2)),
            Rows({{0, 1, 1, 2}}));
}

TEST(Timeseries, CopiesNothingButTheBatch) {
  const Tensor series = zeros({100'000, 4}).to(Device());
  const std::size_t before = memory_usage(Device()).in_use;
  const Dataset windows =
      timeseries_dataset_from_array(series, series, 1000, {.batch_size = 2, .shuffle = true});
  series.assign(1);
  const Batch batch = *windows.begin();
  EXPECT_LT(memory_usage(Device()).in_use - before, 100'000);
  EXPECT_TRUE(is_same(batch.x[0], ones({2, 1000, 4})));
}

TEST(Timeseries, FitShufflesWindowsWithoutCopyingThemAll) {
  const Sequential model{Input({100}, DType::int32), Embedding(1, 1), Flatten(), Dense(1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor windows = sliding_windows(zeros({5099}, DType::int32).to(Device()), 100);
  const std::size_t before = memory_usage(Device()).in_use;
  std::size_t during = 0;
  const LambdaCallback measuring({.on_train_batch_end = [&](std::int64_t, const BatchLogs&) {
    during = memory_usage(Device()).in_use;
  }});
  model.fit(windows, zeros({5000}),
            {.batch_size = 2, .verbose = 0, .callbacks = {measuring}, .steps_per_epoch = 1});
  EXPECT_GT(during, before);
  EXPECT_LT(during, before + 200'000) << "the windows come to 2,000,000 bytes";
}

}  // namespace
}  // namespace cornu::test
