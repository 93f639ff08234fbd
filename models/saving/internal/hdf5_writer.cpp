#include <cornu/models/saving/internal/hdf5_file.h>

#include <cornu/models/saving/internal/hdf5_library.h>
#include <cornu/models/saving/internal/raw_tensor.h>

namespace cornu::internal {
namespace {

using hdf5::check;
using hdf5::Id;

/// With no time stamps, equal weights give equal files.
Id creation_properties(hid_t kind) {
  Id properties(H5Pcreate(kind));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

Id space_of(const Shape& shape) {
  if (shape.rank() == 0) return Id(H5Screate(H5S_SCALAR));
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Id(H5Screate_simple(shape.rank(), sizes.data(), nullptr));
}

Id require_group(hid_t file, const std::vector<std::string>& names) {
  Id group(H5Gopen2(file, "/", H5P_DEFAULT));
  for (const std::string& name : names) {
    if (check(H5Lexists(group, name.c_str(), H5P_DEFAULT))) {
      group = Id(H5Gopen2(group, name.c_str(), H5P_DEFAULT));
    } else {
      const Id properties = creation_properties(H5P_GROUP_CREATE);
      group = Id(H5Gcreate2(group, name.c_str(), H5P_DEFAULT, properties, H5P_DEFAULT));
    }
  }
  return group;
}

void write_attribute(hid_t object, const std::string& name, const Shape& shape,
                     const std::vector<const char*>& values) {
  const Id type = hdf5::variable_string_type(H5T_CSET_UTF8);
  const Id attribute(
      H5Acreate2(object, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
  if (!values.empty()) check(H5Awrite(attribute, type, values.data()));
}

}  // namespace

struct Hdf5Writer::State {
  hdf5::Session session;
  Id file{H5Fcreate(hdf5::memory_name().c_str(), H5F_ACC_EXCL, H5P_DEFAULT, hdf5::memory_access())};
};

Hdf5Writer::Hdf5Writer() : state_(std::make_unique<State>()) {}
Hdf5Writer::~Hdf5Writer() = default;

void Hdf5Writer::write(const std::string& array, const Tensor& values) {
  const Tensor on_host = contiguous_on_host(values);
  std::vector<std::string> names = hdf5::split_path(array);
  const std::string name = names.at(names.size() - 1);
  names.pop_back();
  const Id type = hdf5::type_of(values.dtype());
  const Id data(H5Dcreate2(require_group(state_->file, names), name.c_str(), type,
                           space_of(values.shape()), H5P_DEFAULT,
                           creation_properties(H5P_DATASET_CREATE), H5P_DEFAULT));
  if (values.size() > 0) {
    check(H5Dwrite(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes_of(on_host).data()));
  }
  if (values.dtype() == DType::bfloat16) write_attribute(data, "dtype", {}, {"bfloat16"});
}

void Hdf5Writer::set_string(const std::string& group, const std::string& name,
                            const std::string& value) {
  write_attribute(require_group(state_->file, hdf5::split_path(group)), name, {}, {value.c_str()});
}

void Hdf5Writer::set_strings(const std::string& group, const std::string& name,
                             const std::vector<std::string>& values) {
  std::vector<const char*> pointers;
  pointers.reserve(values.size());
  for (const std::string& value : values) pointers.push_back(value.c_str());
  write_attribute(require_group(state_->file, hdf5::split_path(group)), name, {values.size()},
                  pointers);
}

std::string Hdf5Writer::image() const {
  check(H5Fflush(state_->file, H5F_SCOPE_LOCAL));
  std::string bytes(check(H5Fget_file_image(state_->file, nullptr, 0)), '\0');
  check(H5Fget_file_image(state_->file, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace cornu::internal
