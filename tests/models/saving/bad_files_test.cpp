#include <random>

#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/hdf5_file.h>
#include <cornu/tests/models/saving/fixtures.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

class BadFiles : public FileTest {
 protected:
  BadFiles() {
    model.train_on_batch(noise({4, 3}, 1), noise({4, 2}, 2));
    model.save(path);
    archive = read_file(path);
  }

  template <class E = FileError>
  ::testing::AssertionResult is_refused(const std::string& bytes, std::string_view cause) {
    return throws<E>([&] { load_model(write_file(path, bytes)); }, {path, cause});
  }
  std::string with_config(const std::string& from, const std::string& to) const {
    return edited_archive(archive, "config.json", from, to);
  }
  static std::string zipped(const std::vector<internal::ArchiveMember>& members) {
    std::string bytes;
    internal::write_archive(members, [&](std::string_view piece) { bytes += piece; });
    return bytes;
  }
  static std::string hdf5_with(const std::vector<std::pair<std::string, std::string>>& attributes) {
    internal::Hdf5Writer file;
    for (const auto& [name, value] : attributes) file.set_string("", name, value);
    return file.image();
  }

  Model model = dense_stack({4, 2});
  std::string path = folder / "model.keras";
  std::string archive;
};

TEST_F(BadFiles, AreNamedForWhatTheyAreAndChangeNothing) {
  save_npy(folder / "x.npy", ones({2}));
  const std::pair<std::string, std::string_view> files[] = {
      {"", "empty"},
      {archive.substr(0, archive.size() / 2), "truncated"},
      {read_file(folder / "x.npy"), "NumPy .npy"},
      {zipped({{"x.npy", "1"}}), "NumPy .npz"},
      {zipped({{"notes.txt", "1"}}), "no config.json"},
      {zipped({{"config.json", "{}"}}), "no model.weights.h5"},
      {"version https://git-lfs.github.com/spec/v1\n", "git-lfs pointer"},
      {"<!DOCTYPE html>", "HTML"},
      {"hello\x1b[2J", "\"hello?[2J\""},
      {hdf5_with({{"title", "measurements"}}), "neither a Keras model"}};
  const Tensors before = state_of(model);
  for (const auto& [bytes, cause] : files) {
    EXPECT_TRUE(is_refused(bytes, cause));
    EXPECT_TRUE(throws<FileError>([&] { model.load_weights(path); }, {path, cause}));
  }
  EXPECT_TRUE(are_same(state_of(model), before));

  EXPECT_TRUE(throws<FileError>([&] { load_model(folder / "no.keras"); }, {"no.keras", "No such"}));
  EXPECT_TRUE(throws<FileError>([&] { load_model(folder.path()); }, {folder.path(), "a folder"}));
  write_file(folder / "saved_model.pb", "");
  EXPECT_TRUE(throws<FileError>([&] { load_model(folder.path()); }, {"SavedModel"}));
  model.save_weights(folder / "a.weights.h5");
  EXPECT_TRUE(is_refused(read_file(folder / "a.weights.h5"), "weights only"));
}

TEST_F(BadFiles, WithOtherWeightsChangeNothing) {
  // In each, the first layer fits.
  const std::pair<Model, std::string_view> others[] = {
      {dense_stack({4, 5}, 2), "(4, 5)"},
      {dense_stack({4}, 2), "holds"},
      {dense_stack({4, 2, 2}, 2), "holds"},
      {Sequential{Input({3}), Dense(4), Dense(2, {.use_bias = false})}, "holds 1"}};
  const Tensors before = state_of(model);
  for (const auto& [other, cause] : others) {
    for (const std::string name : {"a.keras", "a.h5", "a.weights.h5"}) {
      name == "a.weights.h5" ? other.save_weights(folder / name) : other.save(folder / name);
      EXPECT_TRUE(throws<FileError>([&] { model.load_weights(folder / name); }, {name, cause}));
      EXPECT_TRUE(are_same(state_of(model), before));
    }
  }
}

TEST_F(BadFiles, WithABadConfigSayWhatIsWrong) {
  EXPECT_TRUE(is_refused(with_config("{", "{{"), "config.json is not valid JSON"));
  EXPECT_TRUE(is_refused(with_config("\"Sequential\"", std::string(100000, '[')), "nesting"));
  EXPECT_TRUE(is_refused(with_config("\"units\": 4", "\"units\": \"four\""), "units"));
  EXPECT_TRUE(is_refused(with_config("\"layers\": [", "\"layers\": [7, "), "7"));
  // It would take terabytes if anything were allocated before the file was looked at.
  EXPECT_TRUE(is_refused(with_config("\"units\": 2", "\"units\": 500000000000"), "(4, 2)"));
}

TEST_F(BadFiles, WhoseArchiveLiesAreRefused) {
  const std::size_t entry = archive.rfind("PK\x01\x02");
  const auto patched = [&](std::size_t offset, std::string_view bytes) {
    return std::string(archive).replace(entry + offset, bytes.size(), bytes);
  };
  EXPECT_TRUE(is_refused(patched(8, "\x01"), "encrypted"));
  EXPECT_TRUE(is_refused(patched(16, "0000"), "CRC"));
  EXPECT_TRUE(is_refused(patched(20, "00000000"), "declared size"));
  std::string repeated = zipped({{"config.json", "{}"}, {"config.jsoN", "{}"}});
  repeated[repeated.rfind("jsoN") + 3] = 'n';
  EXPECT_TRUE(is_refused(repeated, "two members"));
}

TEST_F(BadFiles, FromKeras2AreUnsupported) {
  const auto is_unsupported = [&](const std::string& bytes, std::string_view cause) {
    return is_refused<UnsupportedError>(bytes, cause);
  };
  EXPECT_TRUE(is_unsupported(edited_archive(archive, "metadata.json", "\"3.", "\"1."),
                             "from Keras 2.0 on"));
  EXPECT_TRUE(
      is_unsupported(hdf5_with({{"model_config", "{}"}, {"keras_version", "1.2.2"}}), "1.2.2"));
  EXPECT_TRUE(is_unsupported(hdf5_with({{"layer_names", "dense"}}), "Keras 2"));
}

TEST_F(BadFiles, InALaterFormatAreUnsupported) {
  const std::string now = R"("cornu-format": "1")", later = R"("cornu-format": "2")";
  EXPECT_TRUE(is_refused<UnsupportedError>(edited_archive(archive, "metadata.json", now, later),
                                           "newer cornu"));
  EXPECT_TRUE(is_refused<UnsupportedError>(hdf5_with({{"cornu-format", "2"}}), "newer cornu"));
  std::string json = model.to_json();
  json.replace(json.find(now), now.size(), later);
  EXPECT_TRUE(throws<UnsupportedError>([&] { model_from_json(json); }, {"newer cornu"}));
  for (const char* suffix : {".h5", ".weights.h5"}) {
    const std::vector<std::uint8_t> bytes = model.save_to_memory(suffix);
    const std::string image(bytes.begin(), bytes.end());
    EXPECT_EQ(internal::Hdf5Reader(image).string("", "cornu-format").value_or(""), "1");
  }
}

TEST_F(BadFiles, AreNotWrittenUnderAMisleadingNameOrWithoutWeights) {
  EXPECT_TRUE(throws<ValueError>([&] { model.save(folder / "a.bin"); }, {"a.bin", ".keras"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.save(folder / "a.weights.h5"); }, {"save_weights"}));
  EXPECT_TRUE(throws<ValueError>([&] { model.save_weights(folder / "a.h5"); }, {".weights.h5"}));
  const Sequential unbuilt{Dense(4), Dense(2)};
  EXPECT_TRUE(
      throws<StateError>([&] { unbuilt.save_weights(folder / "a.weights.h5"); }, {"Input"}));
  EXPECT_TRUE(throws<StateError>([&] { unbuilt.load_weights(path); }, {"Input"}));
  EXPECT_EQ(list_folder(folder.path()), std::vector<std::string>{"model.keras"});
}

TEST_F(BadFiles, CutOrCorruptedAnywhereGiveAnErrorOrTheRightModel) {
  std::mt19937 random(7);
  std::vector<std::string> damaged;
  const auto corrupt = [&](std::size_t at) {
    damaged.emplace_back(archive)[at] ^= static_cast<char>(1 + random() % 255);
  };
  for (int round = 0; round < 200; ++round) {
    damaged.push_back(archive.substr(0, random() % archive.size()));
    corrupt(random() % archive.size());
  }
  // No checksum covers the archive's own records.
  for (std::size_t at = 0; at < 64; ++at) corrupt(at);
  for (std::size_t at = archive.find("PK\x01\x02"); at < archive.size(); ++at) corrupt(at);

  const Tensors wanted = state_of(model);
  std::size_t refused = 0;
  ::testing::internal::CaptureStderr();
  for (const std::string& bytes : damaged) {
    try {
      const Model loaded = load_model(write_file(path, bytes));
      EXPECT_TRUE(are_same(state_of(loaded), wanted));
      EXPECT_EQ(loaded.get_config(), model.get_config());
    } catch (const FileError& error) {
      EXPECT_TRUE(mentions(error.what(), {path}));
      ++refused;
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refused, 400U);
}

}  // namespace
}  // namespace cornu::test
