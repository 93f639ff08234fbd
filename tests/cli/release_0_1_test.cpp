// The flags and the machine-readable formats of release 0.1, which scripts rely on.
// Every later version must pass these tests unchanged.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>
#include <limits>
#include <sstream>

#include <nlohmann/json.hpp>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;

namespace cornu::test {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Release01 : public ::testing::Test {
 protected:
  /// The model gives 2 * x at the last step: (2, 4), where the targets are (3, 2).
  Release01() {
    const Sequential model{
        {Input({1, 1}), SimpleRNN(1, {.activation = "linear", .use_bias = false, .name = "rnn"})},
        {.name = "net"}};
    model.set_weights({full({1, 1}, 2), zeros({1, 1})});
    model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}});
    model.save(folder_ / "m.keras");
    model.save_weights(folder_ / "m.weights.h5");
    write_file(folder_ / "m.json", model.to_json());
    save_npy(folder_ / "x.npy", Tensor({1.0, 2.0}, {2, 1, 1}));
    save_npy(folder_ / "y.npy", Tensor({3.0, 2.0}, {2, 1}));
    save_npy(folder_ / "w.npy", ones({2}));
  }

  Outcome run(const std::string& line) const {
    std::istringstream words(line);
    return run_program(cornu_cli_path, {std::istream_iterator<std::string>(words), {}},
                       folder_.path());
  }

  std::string output_of(const std::string& line) const {
    const Outcome outcome = run(line);
    EXPECT_TRUE(succeeded(outcome)) << line;
    return outcome.out;
  }

  const ScratchFolder folder_;
};

/// Later versions may add keys.
void expect_holds(const json& object, const json& entries) {
  for (const auto& entry : entries.items()) {
    ASSERT_TRUE(object.contains(entry.key())) << entry.key() << " in " << object;
    EXPECT_EQ(object[entry.key()], entry.value()) << entry.key();
  }
}

TEST_F(Release01, EachCommandTakesItsFlags) {
  const std::string model = " m.keras --weights m.weights.h5 --limit layers=100";
  const std::string work = model + " --input x.npy --device cpu --threads 1 --path auto";
  const std::string batches = work + " --batch-size 1";
  const std::string samples = batches + " --target y.npy --sample-weight w.npy";
  const std::string training =
      samples + " --optimizer adam --learning-rate 0.1 --loss mae --metric mse";
  for (const std::string& line : std::vector<std::string>{
           "--version", "--help", "-h", "summary" + model, "summary m.json --weights m.weights.h5",
           "explain --json" + work, "predict --output o.npy" + batches, "evaluate --json" + samples,
           "profile --json --trace t.json" + training,
           "fit --epochs 1 --no-shuffle --validation-split 0.5 --seed 0 --history h.csv --backup b "
           "--backup-every 1 --save o.keras" +
               training,
           "convert" + model + " o.h5", "convert m.keras o.hdf5", "convert m.keras o.weights.h5"}) {
    EXPECT_TRUE(succeeded(run(line))) << line;
  }
  for (const char* file :
       {"o.npy", "t.json", "h.csv", "o.keras", "o.h5", "o.hdf5", "o.weights.h5"}) {
    EXPECT_TRUE(std::filesystem::exists(folder_ / file)) << file;
  }
  EXPECT_THAT(output_of("fit --help"), HasSubstr("--distributed"));
}

TEST_F(Release01, FlagsTakeTheirNames) {
  for (const std::string flags : {"--path auto", "--path cudnn", "--path onednn", "--path fused",
                                  "--path unrolled", "--device cuda", "--device cuda:1"}) {
    EXPECT_TRUE(refused(run("explain missing.keras " + flags), 1, {"missing.keras"})) << flags;
  }
  std::string line = "summary m.keras";
  for (const char* limit : {"file_bytes", "expanded_bytes", "expansion", "new_weight_bytes",
                            "config_bytes", "config_values", "config_keys", "name_bytes", "nesting",
                            "layers", "members", "operations"}) {
    line.append(" --limit ").append(limit).append("=1000000");
  }
  EXPECT_TRUE(succeeded(run(line)));
}

TEST_F(Release01, ExitsWithOneForBadInputAndTwoForBadUsage) {
  EXPECT_TRUE(refused(run("summary x.npy"), 1, {"cornu: ", "x.npy"}));
  EXPECT_TRUE(refused(run("summary"), 2, {"cornu: "}));
}

TEST_F(Release01, DevicesPrintsANameAStateAndADescription) {
  const std::string out = output_of("devices");
  EXPECT_THAT(out, ContainsRegex("^cpu +available +[^ \n]"));
  EXPECT_THAT(out, ContainsRegex("\ncuda(:0)? +(un)?available +[^ \n]"));
}

TEST_F(Release01, ExplainPrintsAListOfLayers) {
  for (const std::string device : {"cpu", "cuda", "cuda:1"}) {
    const json rows = json::parse(output_of("explain m.keras --json --device " + device));
    ASSERT_EQ(rows.size(), 1U);
    expect_holds(rows.at(0), {{"layer", "rnn"}, {"device", device}, {"path", "fused"}});
    EXPECT_THAT(rows.at(0).at("reasons").get<std::vector<std::string>>(),
                ::testing::Contains(HasSubstr("activation")));
  }
}

TEST_F(Release01, PredictWritesARowForEachSample) {
  EXPECT_EQ(output_of("predict m.keras --input x.npy --output o.csv"), "");
  EXPECT_EQ(read_file(folder_ / "o.csv"), "2\n4\n");
}

TEST_F(Release01, EvaluatePrintsLinesOrAnObject) {
  const std::string line = "evaluate m.keras --input x.npy --target y.npy";
  EXPECT_EQ(output_of(line), "loss: 2.5\nmae: 1.5\n");
  EXPECT_EQ(output_of(line + " --json"), "{\"loss\":2.5,\"mae\":1.5}\n");

  save_npy(folder_ / "y.npy", full({2, 1}, std::numeric_limits<double>::quiet_NaN()));
  EXPECT_EQ(output_of(line), "loss: nan\nmae: nan\n");
  EXPECT_EQ(output_of(line + " --json"), "{\"loss\":null,\"mae\":null}\n");
}

TEST_F(Release01, FitWritesItsHistoryAsKerasDoes) {
  EXPECT_EQ(output_of("fit m.keras --input x.npy --target y.npy --epochs 1 --history h.csv "
                      "--save o.keras"),
            "");
  EXPECT_EQ(read_file(folder_ / "h.csv"), "epoch,loss,mae,val_loss,val_mae\r\n0,2.5,1.5,NA,NA\r\n");
}

TEST_F(Release01, ProfilePrintsRowsAndWritesATrace) {
  const json profile = json::parse(
      output_of("profile m.keras --input x.npy --target y.npy --path fused --json --trace t.json"));
  EXPECT_TRUE(profile.at("seconds").is_number());
  std::vector<std::string> parts;
  int recurrent_rows = 0;
  for (const json& row : profile.at("rows")) {
    parts.push_back(row.at("part").get<std::string>());
    EXPECT_TRUE(row.at("backward").is_boolean() && row.at("seconds").is_number()) << row;
    if (parts.back() != "model") expect_holds(row, {{"path", nullptr}});
    if (row.at("op") != "recurrent") continue;
    expect_holds(row, {{"part", "model"}, {"layer", "net/rnn"}, {"path", "fused"}, {"calls", 1}});
    ++recurrent_rows;
  }
  EXPECT_EQ(recurrent_rows, 2);
  EXPECT_THAT(parts, ::testing::IsSupersetOf({"model", "loss", "metrics", "optimizer"}));

  const json event = json::parse(read_file(folder_ / "t.json")).at("traceEvents").back();
  EXPECT_EQ(event.at("ph"), "X");
  for (const char* key : {"name", "pid", "tid", "ts", "dur"}) EXPECT_TRUE(event.contains(key));
}

}  // namespace
}  // namespace cornu::test
