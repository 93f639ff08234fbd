#include <zlib.h>

#include <filesystem>
#include <random>
#include <thread>

#include <cornu/framework/logging.h>
#include <cornu/models/saving/internal/hdf5_library.h>
#include <cornu/tests/models/safety/samples.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using internal::hdf5::check;
using internal::hdf5::Id;

/// A `.keras` file has a test of its own, in which a change may not go unnoticed.
class BareHdf5 : public Safety, public ::testing::WithParamInterface<std::string> {
 protected:
  BareHdf5() {
    set_log_sink([](LogLevel, std::string_view) {});
  }
  ~BareHdf5() override { set_log_sink({}); }

  bool is_refused(const std::string& damaged) const {
    try {
      if (GetParam() == ".h5") {
        load_bytes(damaged);
      } else {
        model.load_weights_from_memory(damaged.data(), damaged.size());
      }
      return false;
    } catch (const FileError&) {
      return true;
    } catch (const UnsupportedError&) {
      return true;  // The damage is in the name of a class or an option.
    }
  }

  const Model model = trained_model();
  const std::string bytes = bytes_of(model, GetParam());
  std::mt19937 random{7};
};

INSTANTIATE_TEST_SUITE_P(Formats, BareHdf5, ::testing::Values(".h5", ".weights.h5"),
                         [](const auto& test) { return test.index == 0 ? "model" : "weights"; });

TEST_P(BareHdf5, CutAnywhereIsRefused) {
  for (int round = 0; round < 300; ++round)
    EXPECT_TRUE(is_refused(bytes.substr(0, random() % bytes.size())));
}

TEST_P(BareHdf5, CorruptedAnywhereIsRefusedOrReadWithNoWordFromTheLibrary) {
  int refused = 0;
  ::testing::internal::CaptureStderr();
  for (int round = 0; round < 400; ++round) {
    // Most of the file is zeros that nothing reads.
    std::size_t at = 0;
    do {
      at = random() % (bytes.size() - 4);
    } while (bytes[at] == 0);
    std::string damaged = bytes;
    damaged[at + random() % 4] ^= static_cast<char>(1 + random() % 255);
    refused += is_refused(damaged) ? 1 : 0;
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refused, 100);
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_GROUP | H5F_OBJ_DATASET), 0);
}

TEST_P(BareHdf5, WithRecordsThatTheLibraryWouldBelieveIsRefused) {
  struct Change {
    std::string_view record;
    std::size_t offset;
    std::uint64_t value;
  };
  const std::size_t tree = bytes.find("TREE");
  const Change changes[] = {
      {"GCOL", 24, 3000},        // A string that is longer than its attribute says.
      {"GCOL", 8, UINT32_MAX},   // A heap that ends beyond the file.
      {"HEAP", 8, UINT32_MAX},   // The same, for names.
      {"SNOD", 8, 100'000},      // A name that lies outside its heap.
      {"SNOD", 4, 0x0FFF'0001},  // More entries than a node has room for.
      {"TREE", 32, tree},        // A tree that is its own child.
  };
  for (const auto& [record, offset, value] : changes) {
    const std::string damaged =
        std::string(bytes).replace(bytes.find(record) + offset, sizeof value,
                                   reinterpret_cast<const char*>(&value), sizeof value);
    EXPECT_TRUE(throws<FileError>([&] { load_bytes(damaged); }, {"truncated or damaged, in"}))
        << record << " + " << offset;
  }
}

using Strangers = Safety;

TEST_F(Strangers, ChunksMustInflateToTheirOwnSize) {
  constexpr char kKernel[] = "layers/dense/vars/0";
  constexpr hsize_t kSizes[] = {3, 4}, kStart[] = {0, 0};
  const Model model = trained_model();
  const std::string path = folder / "a.weights.h5";
  const auto load_with_chunk_of = [&](std::size_t size) {
    model.save_weights(path);
    {
      const Id file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
      const Id properties(H5Pcreate(H5P_DATASET_CREATE));
      check(H5Pset_chunk(properties, 2, kSizes));
      check(H5Pset_deflate(properties, 6));
      check(H5Ldelete(file, kKernel, H5P_DEFAULT));
      const Id data(H5Dcreate2(file, kKernel, H5T_IEEE_F32LE,
                               Id(H5Screate_simple(2, kSizes, nullptr)), H5P_DEFAULT, properties,
                               H5P_DEFAULT));
      const std::vector<Bytef> zeros(size);
      std::vector<Bytef> packed(compressBound(size));
      uLongf length = packed.size();
      EXPECT_EQ(compress(packed.data(), &length, zeros.data(), size), Z_OK);
      check(H5Dwrite_chunk(data, H5P_DEFAULT, 0, kStart, length, packed.data()));
    }
    model.load_weights(path);
  };
  for (const std::size_t size : {4, 1'000'000})
    EXPECT_TRUE(throws<FileError>([&] { load_with_chunk_of(size); }, {"chunk of the wrong size"}));
  load_with_chunk_of(48);
  EXPECT_EQ(model.get_weights().front().to_vector<float>(), std::vector<float>(12, 0));
}

TEST_F(Strangers, ArchivesMayHaveNoPathThatLeadsOut) {
  const std::string config = "{'class_name': 'Sequential', 'config': {'layers': []}}";
  for (const char* name : {"../x", "assets/../../x", "assets/..", "/x", "assets\\..\\..\\x", "C:x"})
    EXPECT_TRUE(throws<FileError>(
        [&] {
          load_bytes(archive_of(config, {{name, "1"}}));
        },
        {"leads out"}))
        << name;
  EXPECT_TRUE(load_bytes(archive_of(config, {{"assets/a..b/..c", "1"}})).layers().empty());
}

TEST_F(Strangers, FoldersMayHaveNoLinkAmongTheirAssets) {
  namespace fs = std::filesystem;
  const std::string bytes = bytes_of(trained_model(), ".keras");
  const internal::ArchiveReader archive(bytes);
  for (const std::string& name : archive.names()) write_file(folder / name, archive.read(name));
  const ScratchFolder elsewhere;
  for (const char* name : {"assets", "assets/layers", "assets/layers/vocabulary.txt"}) {
    fs::create_symlink(elsewhere.path(), folder / name);
    EXPECT_TRUE(throws<FileError>([&] { load_model(folder.path()); }, {name, "is a link"}));
    fs::remove(folder / name);
    fs::create_directory(folder / name);
  }
  EXPECT_EQ(load_model(folder.path()).count_params(), 26);
}

TEST_F(Strangers, ConfigsMayNameNoVocabularyFile) {
  const std::string words = write_file(folder / "words.txt", "secret\n");
  for (const std::string type : {"StringLookup", "IntegerLookup", "TextVectorization"}) {
    std::string config = "{'class_name': 'Sequential', 'config': {'layers': [{'class_name': '";
    config.append(type).append("', 'config': {'vocabulary': '").append(words).append("'}}]}}");
    EXPECT_TRUE(throws<FileError>([&] { load_bytes(archive_of(config)); }, {"opens no file"}));
  }
}

using Threads = Safety;

TEST_F(Threads, SaveLoadAndFailAtOnceInEveryFormat) {
  const Model shared = trained_model();
  const Tensor x = noise({2, 3}, 3), wanted = shared.predict(x);
  const std::string broken = bytes_of(shared, ".h5").substr(0, 3000);
  const auto work = [&] {
    const Model own = trained_model();
    for (int round = 0; round < 3; ++round) {
      // All write to the same files, and each must find whole ones.
      for (const char* name : {"a.keras", "a.h5"}) {
        shared.save(folder / name);
        EXPECT_TRUE(is_same(load_model(folder / name).predict(x), wanted));
      }
      shared.save_weights(folder / "a.weights.h5");
      own.load_weights(folder / "a.weights.h5");
      EXPECT_TRUE(is_same(own.predict(x), wanted));
      EXPECT_THROW(load_bytes(broken), FileError);
      set_load_limit("layers", 100 + round);
    }
  };
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace cornu::test
