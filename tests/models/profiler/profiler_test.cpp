#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/profile_log.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/profiler.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using Part = Profile::Part;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// The calls of the rows that equal `wanted` in all but their totals.
std::int64_t calls(const Profile& profile, const Profile::Row& wanted) {
  std::int64_t total = 0;
  for (const Profile::Row& row : profile.rows) {
    if (std::tie(row.part, row.layer, row.op, row.path, row.backward) ==
        std::tie(wanted.part, wanted.layer, wanted.op, wanted.path, wanted.backward)) {
      total += row.calls;
    }
  }
  return total;
}

class Profiling : public ::testing::Test {
 protected:
  Profiling() {
    model_.set_path(Path::fused);
    model_.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
  }
  Profile of_three_steps(const ProfilerOptions& options = {}) const {
    Profiler profiler(options);
    model_.fit(x_, y_, {.batch_size = 2, .verbose = 0, .shuffle = false});
    return profiler.stop();
  }

  const Tensor x_ = noise({6, 5, 3}, 1), y_ = noise({6, 2}, 2);
  const Sequential model_ =
      Sequential({Input({5, 3}), AnyLayer(Sequential({GRU(4, {.name = "gru"})}, {.name = "inner"})),
                  Dense(2, {.name = "head"})},
                 {.name = "outer"});
};

TEST_F(Profiling, ChargesOpsAndTheirGradientsToTheirLayersAndPaths) {
  const Profile profile = of_three_steps();
  EXPECT_EQ(calls(profile, {Part::model, "outer"}), 3);
  for (const bool backward : {false, true}) {
    EXPECT_EQ(calls(profile, {Part::model, "outer/inner/gru", "recurrent", Path::fused, backward}),
              3);
    EXPECT_EQ(calls(profile, {Part::model, "outer/head", "matmul", {}, backward}), 3);
  }
  EXPECT_EQ(calls(profile, {Part::loss, "", "subtract", {}, true}), 3);
  EXPECT_EQ(calls(profile, {Part::metrics, "", "abs"}), 3);
  EXPECT_EQ(calls(profile, {Part::optimizer, "", "update"}), 3 * 5);
}

TEST_F(Profiling, MarksEachOpOfAnUnrolledLayerWithItsPath) {
  model_.set_path(Path::unrolled);
  const Profile profile = of_three_steps();
  const std::string cell = "outer/inner/gru/gru_cell";
  for (const bool backward : {false, true}) {
    EXPECT_EQ(calls(profile, {Part::model, cell, "tanh", Path::unrolled, backward}), 3 * 5);
  }
}

TEST_F(Profiling, SeesEveryWarmPredictionAndLeavesItsResult) {
  Tensor before;
  for (int i = 0; i < 4; ++i) before = model_.predict(x_);
  Profiler profiler;
  EXPECT_TRUE(is_close(model_.predict(x_), before));
  EXPECT_EQ(calls(profiler.stop(), {Part::model, "outer/inner/gru", "recurrent", Path::fused}), 1);
}

TEST_F(Profiling, CountsEachMomentOnce) {
  const Profile profile = of_three_steps();
  // Events end in order, so from the back each that ends before the last outer one began is outer.
  double outermost = 0, began = profile.seconds;
  for (auto event = profile.events.rbegin(); event != profile.events.rend(); ++event) {
    if (event->start >= began) continue;
    outermost += event->seconds;
    began = event->start;
  }
  double in_rows = 0;
  for (const Profile::Row& row : profile.rows) {
    EXPECT_GE(row.seconds, 0);
    in_rows += row.seconds;
  }
  EXPECT_GT(in_rows, 0);
  EXPECT_NEAR(in_rows, outermost, 1e-9);
  EXPECT_LE(in_rows, profile.seconds);
}

TEST_F(Profiling, KeepsExactTotalsWhenTheTraceIsCut) {
  const Profile cut = of_three_steps({.max_events = 10});
  std::int64_t total = 0;
  for (const Profile::Row& row : cut.rows) total += row.calls;
  EXPECT_EQ(cut.events.size(), 10);
  EXPECT_EQ(cut.dropped_events, total - 10);
  EXPECT_EQ(calls(cut, {Part::model, "outer"}), 3);
  const std::string notice = "cut after 10 of " + std::to_string(total) + " calls";
  EXPECT_THAT(to_string(cut), HasSubstr(notice));
  EXPECT_THAT(nlohmann::json::parse(to_trace_json(cut))["traceEvents"].back()["name"],
              HasSubstr(notice));
  EXPECT_THAT(to_string(of_three_steps()), Not(HasSubstr("cut")));
}

TEST_F(Profiling, SeesAllThreads) {
  model_(x_);
  Profiler profiler;
  const auto work = [&] {
    for (int i = 0; i < 10; ++i) model_(x_);
  };
  std::thread first(work), second(work);
  first.join();
  second.join();
  const Profile profile = profiler.stop();
  EXPECT_EQ(calls(profile, {Part::model, "outer/head", "matmul"}), 20);
  std::set<int> threads;
  for (const Profile::Event& event : profile.events) threads.insert(event.thread);
  EXPECT_THAT(threads, ElementsAre(0, 1));
}

TEST_F(Profiling, GoesOnAfterAnError) {
  Profiler profiler;
  EXPECT_THROW(model_(noise({6, 5, 4}, 1)), Error);
  exp(x_);
  EXPECT_EQ(calls(profiler.stop(), {Part::other, "", "exp"}), 1);
}

TEST_F(Profiling, KeepsTwoProfilersApartThatMeetInOneGradient) {
  std::optional<Profiler> profiler(std::in_place);
  grad(
      [&] {
        const Tensor y = model_(x_);
        profiler.emplace();
        return y;
      },
      model_.trainable_weights());
  const Profile second = profiler->stop();
  EXPECT_EQ(calls(second, {Part::other, "", "recurrent", {}, true}), 1);
  EXPECT_EQ(calls(second, {Part::model, "outer"}), 0);
}

TEST(Profiler, IsOpenAloneAndStopsOnce) {
  Profiler first;
  EXPECT_TRUE(throws<StateError>([] { Profiler(); }, {"Only one Profiler"}));
  EXPECT_TRUE(internal::profiling());
  EXPECT_THAT(to_string(first.stop()), HasSubstr("nothing ran"));
  EXPECT_FALSE(internal::profiling());
  const Profiler second;
  EXPECT_TRUE(throws<StateError>([&] { first.stop(); }, {"stopped already"}));
  EXPECT_TRUE(internal::profiling());
}

TEST(Profiler, ChargesEndlessNewLayersToTheOneAroundThem) {
  internal::ProfileLog log(0);
  const std::uint32_t outer = log.site_of("outer", log.site_of(Part::other));
  const std::uint32_t first = log.site_of("first", outer);
  for (std::size_t i = 0; i < log.kMostSites; ++i) log.site_of(std::to_string(i), outer);
  EXPECT_EQ(log.site_of("last", outer), outer);
  EXPECT_EQ(log.site_of("first", outer), first);
}

Profile example(const std::string& layer) {
  return {.rows = {{Part::model, layer, "", Path::fused, false, 2, 0.001},
                   {Part::model, layer, "recurrent", Path::fused, false, 2, 0.002},
                   {Part::optimizer, "", "update", {}, false, 6, 0.003},
                   {Part::model, layer, "recurrent", Path::fused, true, 2, 0.004}},
          .events = {{1, 0, 1.0000015, 2e-6}, {0, 0, 1.0000015, 3e-6}, {3, 1, 2, 1e-9}},
          .seconds = 0.0125};
}

TEST(ProfileTable, AddsUpByLayerAndByOp) {
  EXPECT_EQ(to_string(example("m/gré")),
            "layer        path   forward ms  backward ms   share\n"
            "m/gré        fused       3.000        4.000   70.0%\n"
            "(optimizer)              3.000                30.0%\n"
            "total                    6.000        4.000  100.0%\n"
            "\n"
            "op             layer        path   calls  forward ms  backward ms  share\n"
            "recurrent      m/gré        fused      2       2.000        4.000  60.0%\n"
            "update         (optimizer)             6       3.000               30.0%\n"
            "(between ops)  m/gré        fused      2       1.000               10.0%\n"
            "\n"
            "The profiler was open for 12.500 ms.\n");
}

TEST(ProfileTrace, ListsOuterSlicesFirstInMicroseconds) {
  const auto events = nlohmann::json::parse(to_trace_json(example("gru")))["traceEvents"];
  ASSERT_EQ(events.size(), 4);
  EXPECT_EQ(events[1]["name"], "gru");
  EXPECT_EQ(events[2], nlohmann::json::parse(R"({"ph": "X", "pid": 1, "tid": 1, "ts": 1000001.5,
      "dur": 2, "name": "recurrent", "cat": "forward", "args": {"layer": "gru", "path": "fused"}})"));
  EXPECT_EQ(events[3]["name"], "recurrent gradient, gru");
  EXPECT_EQ(events[3]["dur"], 0.001);
  EXPECT_THROW(to_trace_json({.events = {{}}}), IndexError);
}

TEST(Profile, KeepsNamesAsText) {
  const Profile profile = example("a\"\\\n\x1b[2J\xff{}");
  EXPECT_THAT(to_string(profile), HasSubstr("a\"\\??[2J?{}"));
  EXPECT_EQ(nlohmann::json::parse(to_trace_json(profile))["traceEvents"][1]["name"],
            "a\"\\??[2J?{}");
}

}  // namespace
}  // namespace cornu::test
