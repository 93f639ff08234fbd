#include <algorithm>

#include <cornu/framework/internal/plain_text.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/metrics/regression.h>
#include <cornu/models/plot_model.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/safety/samples.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;

namespace cornu::test {
namespace {

// A formula, markup, a terminal's commands in 7 and 8 bits, a line break and a change of direction.
const std::string kName =
    "=a\"<b>&,\\\x1b[2J\x07\xc2\x9b\r\n\xe2\x80\xae\xc3\xa9";  // NOLINT(misc-misleading-bidirectional)
const std::string kShown = "=a\"<b>&,\\?[2J?????\xc3\xa9";

::testing::AssertionResult is_harmless(const std::string& output, std::string_view fragment) {
  if (output.find_first_of("\x1b\x07\x9b\r\xae") == std::string::npos)
    return mentions(output, {fragment});
  return ::testing::AssertionFailure() << "a control in " << ::testing::PrintToString(output);
}

class HostileNames : public Safety {
 protected:
  HostileNames() {
    const Sequential model({Input({2, 1}), GRU(1, {.name = kName})}, {.name = kName});
    model.compile({.loss = "mse", .metrics = {metrics::MeanAbsoluteError({.name = kName})}});
    model.save(path);
    save_npy(folder / "x.npy", x);
    save_npy(folder / "y.npy", y);
  }

  std::string printed_by(std::vector<std::string> words, bool with_data = false) const {
    words.push_back(path);
    if (with_data) words.insert(words.end(), {"--input", "x.npy", "--target", "y.npy"});
    const Outcome outcome = run_program(cornu_cli_path, words, folder.path());
    EXPECT_TRUE(succeeded(outcome));
    return outcome.out + outcome.err;
  }

  const std::string path = folder / "model.keras";
  const Tensor x = noise({2, 2, 1}, 1), y = noise({2, 1}, 2);
};

TEST_F(HostileNames, AreKeptAsTheyAre) {
  EXPECT_EQ(load_model(path).get_layer(kName)->name(), kName);
}

TEST_F(HostileNames, StayTextOnATerminal) {
  EXPECT_TRUE(is_harmless(printed_by({"summary"}), kShown + " (GRU)"));
  EXPECT_TRUE(is_harmless(printed_by({"explain"}), kShown));
  EXPECT_TRUE(is_harmless(printed_by({"evaluate"}, true), kShown + ": "));
}

TEST_F(HostileNames, StayTextInJson) {
  const std::string_view escaped = R"("=a\"<b>&,\\\u001b[2J\u0007\u009b\r\n\u202e\u00e9")";
  EXPECT_TRUE(is_harmless(printed_by({"explain", "--json"}), escaped));
  EXPECT_TRUE(is_harmless(printed_by({"evaluate", "--json"}, true), escaped));
  EXPECT_TRUE(is_harmless(load_model(path).to_json(), escaped));
}

TEST_F(HostileNames, StayTextInProgressAndCsv) {
  EXPECT_TRUE(is_harmless(
      printed_by({"fit", "--epochs", "1", "--history", "h.csv", "--save", "out.keras"}, true),
      kShown + ": "));
  const std::string table = read_file(folder / "h.csv");
  EXPECT_TRUE(is_harmless(table.substr(0, table.find("\r\n")),
                          "epoch,\"'=a\"\"<b>&,\\?[2J?????\xc3\xa9\",loss"));
  EXPECT_EQ(std::count(table.begin(), table.end(), '\n'), 2);
}

TEST_F(HostileNames, StayTextInDotAndSvg) {
  const Model model = load_model(path);
  EXPECT_TRUE(is_harmless(model_to_dot(model), R"(digraph "=a\"<b>&amp;,\\?[2J)"));
  EXPECT_TRUE(
      is_harmless(model.fit(x, y, {.verbose = 0}).to_svg(), ">=a&#34;&#60;b&#62;&#38;,\\?[2J"));
}

TEST_F(HostileNames, StayTextInErrorsAndWarnings) {
  try {
    load_model(path).predict(noise({2, 2, 5}, 1));
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(is_harmless(error.what(), kShown));
  }
  write_file(path, archive_of(R"({'class_name': 'Sequential', 'config': {'layers': [
      {'class_name': '\u001b[2J', 'config': {'name': '\u009b'}}]}})"));
  EXPECT_TRUE(is_harmless(printed_by({"summary"}), "no layer class \"?[2J\""));
  write_file(path, archive_of(R"({'class_name': 'Sequential', 'config': {'layers': []},
      'compile_config': {'loss': '\u001b[2J'}})"));
  const Outcome warned = run_program(cornu_cli_path, {"convert", path, folder / "other.keras"});
  EXPECT_TRUE(
      is_harmless(warned.err, "without its loss, and can predict: There is no loss \"?[2J\""));
}

TEST(PlainText, ReplacesEachByteThatIsNoUtf8) {
  EXPECT_EQ(internal::plain_text("a\xff\xc3(\xc0\xaf\xed\xa0\x80\xf0\x9f\x99\x82"),
            "a?"
            "?(?????\xf0\x9f\x99\x82");
  EXPECT_EQ(internal::plain_message(std::string_view("a\n\t\0\x7f", 5)), "a\n\t??");
}

}  // namespace
}  // namespace cornu::test
