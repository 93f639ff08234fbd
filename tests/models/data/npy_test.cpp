#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include <cornu/framework/ops.h>
#include <cornu/framework/strings.h>
#include <cornu/models/data/npy.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& values, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + values;
}

std::string header(const std::string& type, const std::string& shape, bool fortran = false) {
  return "{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }\n";
}

template <class T>
std::string raw(const std::vector<T>& values, char order = '<') {
  std::string bytes;
  for (const T& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (order == '>') std::reverse(bytes.end() - sizeof value, bytes.end());
  }
  return bytes;
}

class Npy : public ::testing::Test {
 protected:
  Tensor load(const std::string& bytes) { return load_npy(write_file(path, bytes)); }

  template <class T>
  void expect_to_read(const std::string& code, T highest = std::numeric_limits<T>::max()) {
    const std::vector<T> values = {std::numeric_limits<T>::lowest(), 1, highest};
    for (const char order : {'<', '>'}) {
      const Tensor loaded = load(npy(header(order + code, "(3,)"), raw(values, order)));
      EXPECT_EQ(loaded.dtype(), dtype_of<T>()) << order << code;
      EXPECT_EQ(loaded.to_vector<T>(), values) << order << code;
    }
  }

  ScratchFolder folder;
  std::string path = folder / "x.npy";
};

TEST_F(Npy, ReadsEveryNumberTypeInEitherByteOrder) {
  expect_to_read<std::int8_t>("i1");
  expect_to_read<std::int16_t>("i2");
  expect_to_read<std::int32_t>("i4");
  expect_to_read<std::int64_t>("i8");
  expect_to_read<std::uint8_t>("u1");
  expect_to_read<std::uint16_t>("u2");
  expect_to_read<std::uint32_t>("u4");
  expect_to_read<std::uint64_t>("u8", INT64_MAX);
  expect_to_read<float>("f4");
  expect_to_read<double>("f8");
  EXPECT_TRUE(is_same(load(npy(header(">f2", "(2,)"), "\x3c\x00\xc1\x00"s)),
                      cast(Tensor({1.0, -2.5}), DType::float16)));
  EXPECT_TRUE(
      is_same(load(npy(header("|b1", "(3,)"), "\x00\x01\x07"s)), Tensor({false, true, true})));
}

TEST_F(Npy, ReadsFortranOrder) {
  const Tensor loaded =
      load(npy(header("<i2", "(2, 1, 3)", true), raw<std::int16_t>({1, 4, 2, 5, 3, 6})));
  EXPECT_TRUE(is_same(loaded, Tensor({1, 2, 3, 4, 5, 6}, {2, 1, 3})));
  EXPECT_TRUE(loaded.is_contiguous());
}

TEST_F(Npy, ReadsEachVersionAndOtherWritersSpellings) {
  for (const char version : {1, 2, 3}) {
    EXPECT_TRUE(is_same(load(npy(header("<i4", "()"), raw<int>({7}), version)), Tensor(7)));
  }
  const std::string terse = R"({"shape":(1L,2L),"fortran_order":False,"descr":"=i4"})";
  EXPECT_TRUE(is_same(load(npy(terse, raw<int>({7, 8}))), Tensor({7, 8}, {1, 2})));
  EXPECT_EQ(load(npy(header("<u2", "(0, 4)", true), "")).shape(), Shape({0, 4}));
}

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(path, Tensor({1.5F, 2.F}));
  std::string padded = header("<f4", "(2,)");
  padded.insert(padded.size() - 1, 118 - padded.size(), ' ');
  EXPECT_EQ(read_file(path), npy(padded, raw<float>({1.5F, 2.F})));
}

TEST_F(Npy, KeepsEveryDTypeAndLayout) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                            DType::int32, DType::int64, DType::uint8, DType::bool_}) {
    const Tensor x = cast(reshape(arange(24), {2, 3, 4}), dtype);
    for (const Tensor& view : {x, transpose(x), x[1], x[{1, 2, 3}], zeros({3, 0}, dtype)}) {
      save_npy(path, view);
      const DType stored = dtype == DType::bfloat16 ? DType::float32 : dtype;
      EXPECT_TRUE(is_same(load_npy(path), cast(view, stored))) << dtype;
    }
  }
}

TEST_F(Npy, SaysWhatIsWrongWithAFile) {
  const std::string four = raw<float>({1});
  const std::pair<std::string, std::string_view> files[] = {
      {"", "empty"},
      {"1,2,3\n", "not a .npy"},
      {"PK\x03\x04....", ".npz"},
      {npy(header("|O", "(1,)"), four), "Python objects"},
      {npy(header("<U1", "(1,)"), "\xff\xff\xff\xff"), "not Unicode"},
      {npy(header("<c8", "(1,)"), four + four), "complex"},
      {npy(header("<f16", "(0,)"), ""), "<f16"},
      {npy("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", four), "structured"},
      {npy(header("<u8", "(1,)"), raw<std::uint64_t>({UINT64_MAX})), "18446744073709551615"},
      {npy(header("<f4", "(1,)"), four, 4), "version is 4.0"},
      {npy(header("<f4", "(1000000000000,)"), four), "truncated"},
      {npy(header("<f4", "(1,)"), four + four), "longer than"},
      {npy(header("<f4", "(-1,)"), four), "expected a size"},
      {npy(header("<f4", "(99999999999999999999,)"), four), "expected a size"},
      {npy(header("<f4", "(4294967296, 4294967296, 0)"), ""), "too large"},
      {npy(header("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), four), "8 axes"},
      {npy("{'descr': '<f4', 'shape': (1,)}", four), "lacks 'fortran_order'"},
      {npy("{'descr': '<f4', 'descr': '<f4'}", four), "repeated key"},
      {npy("{'descr': '<f4", four), "damaged"}};
  for (const auto& file : files) {
    EXPECT_TRUE(throws<FileError>([&] { load(file.first); }, {path, file.second}));
  }
}

TEST_F(Npy, RefusesAFileCutAnywhere) {
  save_npy(path, noise({2, 3}, 1));
  const std::string whole = read_file(path);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_TRUE(throws<FileError>([&] { load(whole.substr(0, length)); }, {path})) << length;
  }
}

TEST_F(Npy, MapsAFileWithoutCopyingOrChangingIt) {
  std::string padded = header("<f4", "(2, 3)", true);
  padded.resize(118, ' ');
  const std::string bytes = npy(padded, raw<float>({1, 2, 3, 4, 5, 6}));
  const std::size_t before = memory_usage(Device()).in_use;
  const Tensor row = load_npy(write_file(path, bytes), {.memory_map = true})[1];
  EXPECT_EQ(memory_usage(Device()).in_use, before);
  EXPECT_EQ(row.to_vector(), std::vector<float>({2, 4, 6}));
  row.assign(0);
  EXPECT_EQ(read_file(path), bytes);

  write_file(path, npy(header(">i4", "(2,)"), raw<std::int32_t>({1, -2}, '>')));
  EXPECT_TRUE(is_same(load_npy(path, {.memory_map = true}), Tensor({1, -2})));
  write_file(path, bytes.substr(0, bytes.size() - 1));
  EXPECT_THROW(load_npy(path, {.memory_map = true}), FileError);
}

TEST_F(Npy, HoldsStrings) {
  const std::vector<std::string> texts = {"é😀", "a"};
  EXPECT_EQ(
      to_strings(load(npy(header(">U2", "(2,)"), raw<char32_t>({0xE9, 0x1F600, 'a', 0}, '>')))),
      texts);
  EXPECT_EQ(to_strings(load(npy(header("|S6", "(2,)"), "é😀a\0\0\0\0\0"s))), texts);
  save_npy(path, string_tensor(texts));
  EXPECT_TRUE(mentions(read_file(path), {"'<U2'"}));
  EXPECT_EQ(to_strings(load_npy(path)), texts);
}

TEST_F(Npy, KeepsSeveralArraysInAnArchive) {
  save_npz(path, {{"y", arange(3)}, {"x", noise({2, 2}, 1)}});
  EXPECT_EQ(load_npz(path).names(), std::vector<std::string>({"x", "y"}));
  EXPECT_TRUE(is_same(load_npz(path)["x"], noise({2, 2}, 1)));
  save_npz(path, unstack(arange(12)));
  EXPECT_TRUE(is_same(stack(load_npz(path)), arange(12)));

  std::string damaged = read_file(path);
  damaged[damaged.find("NUMPY") + 127] ^= 1;
  EXPECT_TRUE(
      throws<FileError>([&] { load_npz(write_file(path, damaged)); }, {"arr_0.npy", "damaged"}));
  save_npy(path, arange(3));
  EXPECT_TRUE(throws<FileError>([&] { load_npz(path); }, {"not a .npz", ".npy array"}));
}

}  // namespace
}  // namespace cornu::test
