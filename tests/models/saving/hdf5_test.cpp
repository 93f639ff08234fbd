// These tests look into files, and change them, with the C libraries and not with cornu's reader.

#include <hdf5.h>
#include <zip.h>

#include <functional>

#include <cornu/models/saving/internal/hdf5_library.h>
#include <cornu/tests/models/saving/fixtures.h>
#include <cornu/tests/support/files.h>

namespace cornu::test {
namespace {

using internal::hdf5::check;
using internal::hdf5::Id;
using Names = std::vector<std::string>;

Id open_file(const std::string& path) {
  return Id(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
}

Tensor read_array(hid_t file, const std::string& path) {
  const Id data(H5Dopen2(file, path.c_str(), H5P_DEFAULT)), space(H5Dget_space(data));
  std::vector<hsize_t> sizes(H5Sget_simple_extent_ndims(space));
  check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  std::vector<float> values(H5Sget_simple_extent_npoints(space));
  check(H5Dread(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return {values, sizes};
}

Names read_strings(hid_t file, const std::string& path, const char* name) {
  const Id attribute(H5Aopen_by_name(file, path.c_str(), name, H5P_DEFAULT, H5P_DEFAULT));
  std::vector<char*> pointers(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  if (!pointers.empty()) check(H5Aread(attribute, Id(H5Aget_type(attribute)), pointers.data()));
  Names values(pointers.begin(), pointers.end());
  for (char* pointer : pointers) H5free_memory(pointer);
  return values;
}

using Hdf5Layout = FileTest;

TEST_F(Hdf5Layout, OfAWeightsFileGoesByClass) {
  const Model model = tagger(1);
  train(model);
  model.save_weights(folder / "a.weights.h5");
  const Id file = open_file(folder / "a.weights.h5");

  const std::pair<std::string, int> groups[] = {{"layers/embedding", 1},
                                                {"layers/bidirectional/forward_layer/cell", 3},
                                                {"layers/bidirectional/backward_layer/cell", 3},
                                                {"layers/gru/cell", 3},
                                                {"layers/dense", 2},
                                                {"layers/activation", 0},
                                                {"layers/dense_1", 2},
                                                {"layers/gru", 0},
                                                {"", 0},
                                                {"optimizer", 2 + 2 * 14}};
  Tensors stored, wanted = state_of(model);
  for (const auto& [group, count] : groups) {
    H5G_info_t info;
    check(H5Gget_info_by_name(file, (group + "/vars").c_str(), &info, H5P_DEFAULT));
    EXPECT_EQ(info.nlinks, static_cast<hsize_t>(count)) << group;
    for (int index = 0; index < count; ++index) {
      stored.push_back(read_array(file, group + "/vars/" + std::to_string(index)));
    }
  }
  for (Tensor& tensor : wanted) tensor = cast(tensor, DType::float32);
  EXPECT_TRUE(are_same(stored, wanted));
  EXPECT_EQ(read_strings(file, "layers/dense_1/vars", "name"), Names{"score"});
  const Id iterations(H5Dopen2(file, "optimizer/vars/0", H5P_DEFAULT));
  EXPECT_TRUE(check(H5Tequal(Id(H5Dget_type(iterations)), H5T_STD_I32LE)));
}

TEST_F(Hdf5Layout, OfAWholeModelGoesByName) {
  const Model model = tagger(1);
  train(model);
  model.save(folder / "a.h5");
  const Id file = open_file(folder / "a.h5");

  Tensors stored;
  for (const std::string& layer : read_strings(file, "model_weights", "layer_names")) {
    const std::string group = "model_weights/" + layer + "/";
    for (const std::string& name : read_strings(file, group, "weight_names")) {
      stored.push_back(read_array(file, group + name));
    }
  }
  EXPECT_TRUE(are_same(stored, model.get_weights()));
  EXPECT_EQ(read_strings(file, "optimizer_weights", "weight_names").size(), 2U + 2 * 14);
  EXPECT_TRUE(mentions(read_strings(file, "/", "model_config").at(0),
                       {R"({"class_name": "Embedding")", R"("build_input_shape": [null, null])"}));
  EXPECT_TRUE(mentions(read_strings(file, "/", "training_config").at(0),
                       {"optimizer_config", "MeanSquaredError"}));
}

TEST_F(Hdf5Layout, HasHalfTypesAsKerasWritesThem) {
  const Sequential model{Input({3}), Dense(2, {.dtype = DType::float16}),
                         Dense(2, {.dtype = DType::bfloat16})};
  model.save_weights(folder / "a.weights.h5");
  const Id file = open_file(folder / "a.weights.h5");
  EXPECT_TRUE(is_same(read_array(file, "layers/dense/vars/0"),
                      cast(model.get_weights()[0], DType::float32)));
  const Id opaque(H5Dopen2(file, "layers/dense_1/vars/0", H5P_DEFAULT));
  EXPECT_EQ(H5Tget_class(Id(H5Dget_type(opaque))), H5T_OPAQUE);
  EXPECT_EQ(read_strings(file, "layers/dense_1/vars/0", "dtype"), Names{"bfloat16"});
}

TEST_F(Hdf5Layout, OfAnArchiveIsStoredButMayBeDeflated) {
  const Model model = tagger(1);
  const std::string path = folder / "a.keras";
  model.save(path);
  const std::size_t stored_size = read_file(path).size();
  zip_t* archive = zip_open(path.c_str(), ZIP_CHECKCONS, nullptr);
  ASSERT_NE(archive, nullptr);
  for (const char* name : {"metadata.json", "config.json", "model.weights.h5"}) {
    zip_stat_t member = {};
    EXPECT_EQ(zip_stat(archive, name, 0, &member), 0);
    EXPECT_EQ(member.comp_method, ZIP_CM_STORE);
    EXPECT_EQ(zip_set_file_compression(archive, member.index, ZIP_CM_DEFLATE, 0), 0);
  }
  ASSERT_EQ(zip_close(archive), 0);
  EXPECT_LT(read_file(path).size(), stored_size / 2);
  EXPECT_TRUE(are_same(state_of(load_model(path)), state_of(model)));
}

/// Makes weights files in which the kernel of a Dense(2) on three features is replaced.
class ChangedKernel : public FileTest {
 protected:
  static constexpr char kKernel[] = "layers/dense/vars/0";
  static constexpr hsize_t kSizes[] = {3, 2}, kChunk[] = {2, 2};
  static constexpr double kValues[] = {1, 2, 3, 4, 5, 6};

  void load_after(const std::function<void(hid_t file, hid_t properties)>& change) {
    model.save_weights(path);
    {
      const Id file = open_file(path);
      check(H5Ldelete(file, kKernel, H5P_DEFAULT));
      change(file, Id(H5Pcreate(H5P_DATASET_CREATE)));
    }
    model.load_weights(path);
  }
  ::testing::AssertionResult is_refused(std::string_view cause,
                                        const std::function<void(hid_t, hid_t)>& change) {
    return throws<FileError>([&] { load_after(change); }, {path, cause});
  }
  static Id space(const hsize_t* sizes = kSizes) { return Id(H5Screate_simple(2, sizes, nullptr)); }
  static Id create(hid_t file, hid_t properties, hid_t type, const hsize_t* sizes = kSizes) {
    return Id(H5Dcreate2(file, kKernel, type, space(sizes), H5P_DEFAULT, properties, H5P_DEFAULT));
  }
  static void fill(hid_t data, hid_t part = H5S_ALL) {
    check(H5Dwrite(data, H5T_NATIVE_DOUBLE, part, part, H5P_DEFAULT, kValues));
  }

  Model model = dense_stack({2});
  std::string path = folder / "a.weights.h5";
};

TEST_F(ChangedKernel, MayBeCompressedBigEndianAndOfAnotherType) {
  for (const hid_t type : {H5T_IEEE_F64BE, H5T_STD_I64LE}) {
    model.weights()[0].assign(0);
    load_after([&](hid_t file, hid_t properties) {
      check(H5Pset_chunk(properties, 2, kChunk));
      check(H5Pset_shuffle(properties));
      check(H5Pset_deflate(properties, 6));
      fill(create(file, properties, type));
    });
    EXPECT_TRUE(is_same(model.weights()[0], Tensor({1.F, 2.F, 3.F, 4.F, 5.F, 6.F}, {3, 2})));
  }
}

TEST_F(ChangedKernel, MayNotLieElsewhere) {
  const std::string other = folder / "other.weights.h5";
  model.save_weights(other);
  EXPECT_TRUE(is_refused("link", [&](hid_t file, hid_t) {
    check(H5Lcreate_external(other.c_str(), kKernel, file, kKernel, H5P_DEFAULT, H5P_DEFAULT));
  }));
  EXPECT_TRUE(is_refused("link", [&](hid_t file, hid_t) {
    check(H5Lmove(file, "layers", file, "moved", H5P_DEFAULT, H5P_DEFAULT));
    check(H5Lcreate_soft("/moved", file, "layers", H5P_DEFAULT, H5P_DEFAULT));
  }));
  EXPECT_TRUE(is_refused("external storage", [&](hid_t file, hid_t properties) {
    check(H5Pset_external(properties, other.c_str(), 0, 24));
    create(file, properties, H5T_IEEE_F32LE);
  }));
  EXPECT_TRUE(is_refused("virtual", [&](hid_t file, hid_t properties) {
    check(H5Pset_virtual(properties, space(), other.c_str(), kKernel, space()));
    create(file, properties, H5T_IEEE_F32LE);
  }));
}

TEST_F(ChangedKernel, MustHoldWrittenNumbersOfTheRightShape) {
  EXPECT_TRUE(is_refused("never written", [](hid_t file, hid_t properties) {
    create(file, properties, H5T_IEEE_F32LE);
  }));
  EXPECT_TRUE(is_refused("never written in full", [](hid_t file, hid_t properties) {
    check(H5Pset_chunk(properties, 2, kChunk));
    const Id part = space();
    constexpr hsize_t kStart[] = {0, 0};
    check(H5Sselect_hyperslab(part, H5S_SELECT_SET, kStart, nullptr, kChunk, nullptr));
    fill(create(file, properties, H5T_IEEE_F32LE), part);
  }));
  EXPECT_TRUE(is_refused("filter 32001", [](hid_t file, hid_t properties) {
    check(H5Pset_chunk(properties, 2, kChunk));
    check(H5Pset_filter(properties, 32001, H5Z_FLAG_OPTIONAL, 0, nullptr));
    create(file, properties, H5T_IEEE_F32LE);
  }));
  EXPECT_TRUE(is_refused("numbers",
                         [](hid_t file, hid_t properties) { create(file, properties, H5T_C_S1); }));
  EXPECT_TRUE(is_refused("(1000000, 1000000)", [](hid_t file, hid_t properties) {
    constexpr hsize_t kHuge[] = {1000000, 1000000};
    create(file, properties, H5T_IEEE_F32LE, kHuge);
  }));
  EXPECT_TRUE(is_refused("in itself", [](hid_t file, hid_t) {
    check(H5Lcreate_hard(file, "layers", file, kKernel, H5P_DEFAULT, H5P_DEFAULT));
  }));
}

using Hdf5Library = FileTest;

TEST_F(Hdf5Library, KeepsTheHostsErrorHandlerWithoutCallingIt) {
  H5E_auto2_t original = nullptr;
  void* original_data = nullptr;
  check(H5Eget_auto2(H5E_DEFAULT, &original, &original_data));
  int calls = 0;
  check(H5Eset_auto2(
      H5E_DEFAULT, [](hid_t, void* count) { return ++*static_cast<int*>(count); }, &calls));

  tagger(1).save(folder / "a.h5");
  write_file(folder / "a.h5", read_file(folder / "a.h5").substr(0, 3000));
  EXPECT_TRUE(throws<FileError>([&] { load_model(folder / "a.h5"); }, {"a.h5", "truncated"}));
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_GROUP | H5F_OBJ_DATASET), 0);
  EXPECT_LT(H5Fclose(H5I_INVALID_HID), 0);
  EXPECT_EQ(calls, 1);
  check(H5Eset_auto2(H5E_DEFAULT, original, original_data));
}

}  // namespace
}  // namespace cornu::test
