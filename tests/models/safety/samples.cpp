#include <cornu/tests/models/safety/samples.h>

#include <zip.h>

#include <algorithm>

#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/models/saving/internal/hdf5_file.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {

Model trained_model() {
  Sequential model{Input({3}), Dense(4, {.name = "hidden"}), Dense(2, {.name = "last"})};
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.train_on_batch(noise({4, 3}, 1), noise({4, 2}, 2));
  return model;
}

std::string bytes_of(const Model& model, std::string_view suffix) {
  const std::vector<std::uint8_t> bytes = model.save_to_memory(suffix);
  return {bytes.begin(), bytes.end()};
}

Model load_bytes(const std::string& bytes) {
  return load_model_from_memory(bytes.data(), bytes.size());
}

std::string zipped(const std::vector<internal::ArchiveMember>& members) {
  std::string bytes;
  internal::write_archive(members, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::string deflated(const std::string& archive) {
  const ScratchFolder folder;
  const std::string path = write_file(folder / "a.zip", archive);
  zip_t* opened = zip_open(path.c_str(), 0, nullptr);
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened, 0); ++index)
    EXPECT_EQ(zip_set_file_compression(opened, index, ZIP_CM_DEFLATE, 6), 0);
  EXPECT_EQ(zip_close(opened), 0);
  return read_file(path);
}

std::string archive_of(std::string config, std::vector<internal::ArchiveMember> more) {
  std::replace(config.begin(), config.end(), '\'', '"');
  const std::string weights = internal::Hdf5Writer().image();
  more.push_back({"config.json", config});
  more.push_back({"model.weights.h5", weights});
  return zipped(more);
}

}  // namespace cornu::test
