#include <gtest/gtest.h>
#include <hdf5.h>

#include <numeric>
#include <string>

#include <cornu/framework/ops.h>
#include <cornu/models/data/hdf5.h>
#include <cornu/models/data/word_vectors.h>
#include <cornu/models/saving/internal/hdf5_library.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using internal::hdf5::check;
using internal::hdf5::Id;
using Texts = std::vector<std::string>;

class Hdf5Data : public ::testing::Test {
 protected:
  Hdf5Data() {
    const Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const Id group(H5Gcreate2(file, "train", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const Id packed(H5Pcreate(H5P_DATASET_CREATE));
    const hsize_t chunk[] = {4, 3};
    check(H5Pset_chunk(packed, 2, chunk));
    check(H5Pset_deflate(packed, 4));
    add(group, "x", H5T_IEEE_F32BE, {10, 3}, packed);
    add(group, "y", H5T_STD_I16LE, {10});
    add(file, "short", H5T_STD_U8LE, {2});
    add(file, "scalar", H5T_IEEE_F64LE, {});
    check(H5Lcreate_soft("train/x", file, "link", H5P_DEFAULT, H5P_DEFAULT));
  }

  /// It holds 1, 2, 3...
  static void add(hid_t parent, const char* name, hid_t type, const std::vector<hsize_t>& shape,
                  hid_t properties = H5P_DEFAULT) {
    std::vector<int> values(30);
    std::iota(values.begin(), values.end(), 1);
    const Id space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Id data(H5Dcreate2(parent, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
    check(H5Dwrite(data, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  }

  ScratchFolder folder;
  std::string path = folder / "data.h5";
  Tensor x = reshape(arange(1.0, 31.0), {10, 3});
};

TEST_F(Hdf5Data, IsReadWholeOrByRows) {
  const Hdf5Array array(path, "/train/x");
  EXPECT_EQ(array.shape(), Shape({10, 3}));
  EXPECT_TRUE(is_same(array.read(), x));
  EXPECT_TRUE(is_same(array.read(3, 9), x[Slice{3, 9}]));
  EXPECT_EQ(array.read(10, 10).shape(), Shape({0, 3}));
  EXPECT_TRUE(is_same(Hdf5Array(path, "train/y").read(), arange(1, 11)));
  EXPECT_TRUE(is_same(Hdf5Array(path, "scalar").read(), Tensor(1.0)));
  EXPECT_THROW(array.read(3, 11), IndexError);
}

TEST_F(Hdf5Data, ShufflesAndPrefetchesAsADataset) {
  std::int64_t total = 0;
  for (const Batch& batch :
       dataset_from_hdf5(path, {"train/x"}, {"train/y"}).shuffle({.seed = 1}).batch(4).prefetch()) {
    EXPECT_TRUE(is_same(batch.x[0], take(x, batch.y[0] - 1, 0)));
    total += sum(batch.y[0]).item<std::int64_t>();
  }
  EXPECT_EQ(total, 55);
}

TEST_F(Hdf5Data, NamesWhatIsWrong) {
  EXPECT_TRUE(throws<FileError>([&] { Hdf5Array(path, "x"); }, {"data.h5", "no data set \"x\""}));
  EXPECT_TRUE(throws<FileError>([&] { Hdf5Array(path, "train"); }, {"not a data set"}));
  EXPECT_TRUE(throws<FileError>([&] { Hdf5Array(path, "link"); }, {"link"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { dataset_from_hdf5(path, {"train/x"}, {"short"}); }, {"(2,)"}));
  write_file(path, read_file(path).substr(0, 1500));
  EXPECT_TRUE(throws<FileError>([&] { Hdf5Array(path, "train/x"); }, {"truncated"}));
}

class Vectors : public ::testing::Test {
 protected:
  WordVectors load(const std::string& text, const WordVectorsOptions& options = {}) const {
    return load_word_vectors(write_file(folder / "vectors.txt", text), options);
  }
  ScratchFolder folder;
};

TEST_F(Vectors, AreTheSameHoweverTheyWereSaved) {
  for (const char* text : {"7 0.5 -1\n. . . 2 3\né 4 5\n", "3 2\n7 0.5 -1 \n. . . 2 3 \né 4 5 \n",
                           "\xEF\xBB\xBF"
                           "7 5e-1 -1\r\n\r\n. . . 2 3\ré 4 5",
                           "7\t0.5\t-1\n  \n. . .\t2  3\né 4 5\n7 9 9\n\n"}) {
    const WordVectors read = load(text);
    EXPECT_EQ(read.words, Texts({"7", ". . .", "é"})) << text;
    EXPECT_TRUE(is_same(read.vectors, Tensor({{0.5f, -1.0f}, {2.0f, 3.0f}, {4.0f, 5.0f}}))) << text;
  }
}

TEST_F(Vectors, AreRefusedWithTheLine) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"a 1 2\nb 1\n", "line 2 should have a word and 2 numbers"},
      {"a 1 2\nb 1 2 3\n", "line 2 should have"},
      {"a 1 2\nb 1 2,5\n", "line 2, column 3"},
      {"a 1 nan\n", "line 1, column 3"},
      {"Word vectors\na 1 2\n", "line 1, column 2"},
      {"```\na 1 2\n```\n", "line 1"},
      {"a 1 2\n\xE9 1 2\n", "line 2 is not UTF-8"},
      {"3 2\na 1 2\n", "promises 3 vectors, but 1 follow"},
      {std::string("1 1\na \0\0\x80\x3f", 10), "as text"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(throws<FileError>([&] { load(fault.first); }, {"vectors.txt", fault.second}));
  }
}

TEST_F(Vectors, FillAFrozenEmbedding) {
  const Texts vocabulary = {"", "[UNK]", "c", "b"};
  const WordVectors read = load("a 1 2\nb 3 4\nc 5 6\n", {.vocabulary = vocabulary});
  EXPECT_EQ(read.words, Texts({"b", "c"}));
  const Embedding layer = pretrained_embedding(read, vocabulary);
  EXPECT_TRUE(is_close(layer(arange(4)), Tensor({{0, 0}, {0, 0}, {5, 6}, {3, 4}})));
  EXPECT_TRUE(layer.trainable_weights().empty());
  EXPECT_TRUE(throws<ValueError>([&] { pretrained_embedding(read, {"x"}); }, {"None"}));
}

}  // namespace
}  // namespace cornu::test
