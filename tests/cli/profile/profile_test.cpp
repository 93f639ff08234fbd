#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include <nlohmann/json.hpp>

#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;

namespace cornu::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

class ProfileCommand : public ::testing::Test {
 protected:
  ProfileCommand() {
    save_npy(folder_ / "x.npy", noise({12, 5, 3}, 1));
    save_npy(folder_ / "y.npy", noise({12, 1}, 2));
    model_.save(folder_ / "bare.keras");
    model_.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
    model_.save(folder_ / "model.keras");
  }

  Outcome run(const std::string& line) const {
    std::istringstream words("profile --input x.npy " + line);
    return run_program(cornu_cli_path, {std::istream_iterator<std::string>(words), {}},
                       folder_.path());
  }

  const ScratchFolder folder_;
  const Sequential model_{{Input({5, 3}), GRU(4, {.name = "gru"}), Dense(1)}, {.name = "net"}};
};

TEST_F(ProfileCommand, TimesOnePassOfPredictionsAfterWarmingUp) {
  const Outcome outcome = run("model.keras --batch-size 5 --path fused --threads 1 --json");
  ASSERT_TRUE(succeeded(outcome));
  const json profile = json::parse(outcome.out);
  json recurrent;
  for (const json& row : profile["rows"]) {
    EXPECT_EQ(row["backward"], false);
    if (row["op"] == "recurrent") recurrent = row;
  }
  EXPECT_GT(recurrent["seconds"], 0);
  EXPECT_LT(recurrent["seconds"], profile["seconds"]);
  recurrent.erase("seconds");
  EXPECT_EQ(recurrent, json::parse(R"({"part": "model", "layer": "net/gru", "op": "recurrent",
                                       "path": "fused", "backward": false, "calls": 3})"));
}

TEST_F(ProfileCommand, TimesTrainingWithoutChangingTheFile) {
  const std::string before = read_file(folder_ / "model.keras");
  const Outcome outcome = run("model.keras --target y.npy --batch-size 4 --trace t.json");
  ASSERT_TRUE(succeeded(outcome));
  for (const char* owner : {"net/gru", "(loss)", "(metrics)", "(optimizer)"}) {
    EXPECT_THAT(outcome.out, HasSubstr(owner));
  }
  EXPECT_THAT(outcome.out, Not(HasSubstr("cut")));
  EXPECT_EQ(read_file(folder_ / "model.keras"), before);
  const json events = json::parse(read_file(folder_ / "t.json"))["traceEvents"];
  const auto is_gradient = [](const json& event) {
    return event["name"] == "recurrent gradient, net/gru";
  };
  EXPECT_EQ(std::count_if(events.begin(), events.end(), is_gradient), 3);
}

TEST_F(ProfileCommand, RefusesWhatItCouldNotHonour) {
  EXPECT_TRUE(refused(run("bare.keras --target y.npy"), 1, {"no loss", "--loss"}));
  EXPECT_TRUE(succeeded(run("bare.keras --target y.npy --loss mse")));
  EXPECT_TRUE(refused(run("model.keras --loss mse"), 2, {"--target"}));
  EXPECT_TRUE(refused(run("model.keras --sample-weight y.npy"), 2, {"--target"}));
  EXPECT_TRUE(refused(run("model.keras --trace t.keras"), 1, {".json"}));
  EXPECT_TRUE(refused(run("model.keras --trace no/t.json"), 1, {"no folder"}));
  write_file(folder_ / "net.json", "{}");
  EXPECT_TRUE(refused(run("net.json --weights model.keras --trace ./net.json"), 2, {"MODEL"}));
}

}  // namespace
}  // namespace cornu::test
