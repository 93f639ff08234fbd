#include <cornu/framework/internal/budget.h>
#include <cornu/models/saving/internal/hdf5_file.h>

#include <algorithm>
#include <cstring>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>
#include <cornu/models/saving/internal/hdf5_chunks.h>
#include <cornu/models/saving/internal/hdf5_library.h>
#include <cornu/models/saving/internal/hdf5_structure.h>
#include <cornu/models/saving/internal/raw_tensor.h>

namespace cornu::internal {
namespace {

using hdf5::check;
using hdf5::Id;

[[noreturn]] void refuse(const std::string& path, std::string_view fault) {
  fail<FileError>("{} in the HDF5 data {}.", excerpt(path), fault);
}

Id open_image(std::string_view image) {
  // Left to itself the library would copy the image twice. It only reads, so it is lent this one.
  const H5FD_file_image_callbacks_t lend = {
      .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* lent) { return lent; },
      .image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t,
                         void*) { return to; },
      .image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* {
        return nullptr;
      },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* lent) { return lent; },
      .udata_free = [](void*) { return 0; },
      .udata = const_cast<char*>(image.data())};
  try {
    const Id access = hdf5::memory_access();
    check(H5Pset_file_image_callbacks(access, const_cast<H5FD_file_image_callbacks_t*>(&lend)));
    check(H5Pset_file_image(access, lend.udata, image.size()));
    return Id(H5Fopen(hdf5::memory_name().c_str(), H5F_ACC_RDONLY, access));
  } catch (Error& error) {
    error.add_context("the HDF5 data is truncated or damaged");
    throw;
  }
}

/// Goes down one name at a time, so that no link is followed before it has been looked at.
std::optional<Id> find_object(hid_t file, const std::string& path) {
  Id object(H5Gopen2(file, "/", H5P_DEFAULT));
  // A step takes as long as several operations. Only paths deeper than most models' pay for that.
  constexpr std::uint64_t kUsualDepth = 8;
  std::uint64_t depth = 0;
  for (const std::string& name : hdf5::split_path(path)) {
    spend(Cost::operations, 1 + depth++ / kUsualDepth);
    if (H5Iget_type(object) != H5I_GROUP) return std::nullopt;
    if (!check(H5Lexists(object, name.c_str(), H5P_DEFAULT))) return std::nullopt;
    H5L_info_t link;
    check(H5Lget_info(object, name.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) refuse(path, "is behind a soft or external link");
    object = Id(H5Oopen(object, name.c_str(), H5P_DEFAULT));
  }
  return object;
}

Id open_object(hid_t file, const std::string& path) {
  std::optional<Id> object = find_object(file, path);
  if (!object) refuse(path, "is missing");
  return std::move(*object);
}

std::vector<std::string> names_in(hid_t group) {
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    auto& names = *static_cast<std::vector<std::string>*>(list);
    try {
      names.emplace_back(name);
    } catch (const std::bad_alloc&) {
      return -1;
    }
    return names.size() > value_of(&LoadLimits::members);
  };
  std::vector<std::string> names;
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

/// Opens a data set whose values lie in the file itself, and need no plug-in.
Id open_array(hid_t file, const std::string& path) {
  Id data = open_object(file, path);
  if (H5Iget_type(data) != H5I_DATASET) refuse(path, "is not a data set");
  const Id properties(H5Dget_create_plist(data));
  if (check(H5Pget_layout(properties)) == H5D_VIRTUAL) refuse(path, "is a virtual data set");
  if (check(H5Pget_external_count(properties)) > 0) refuse(path, "uses external storage");
  for (const H5Z_filter_t filter : hdf5::filters_of(properties)) {
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE &&
        filter != H5Z_FILTER_FLETCHER32) {
      refuse(path, text("needs filter {}; only gzip, shuffle and fletcher32 are read", filter));
    }
  }
  return data;
}

Shape shape_of(hid_t data, const std::string& path) {
  const Id space(H5Dget_space(data));
  if (check(H5Sget_simple_extent_type(space)) == H5S_NULL) refuse(path, "has no values");
  const int rank = check(H5Sget_simple_extent_ndims(space));
  if (rank > Shape::kMaxRank) refuse(path, text("has more than {} axes", Shape::kMaxRank));
  std::vector<hsize_t> sizes(rank);
  check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  return sizes;
}

/// Only standard types are taken: the library converts an odd one without checking its fields.
DType dtype_for(hid_t stored, const std::string& path) {
  if (H5Tget_class(stored) == H5T_OPAQUE && H5Tget_size(stored) == 2) return DType::bfloat16;
  const Id float16 = hdf5::type_of(DType::float16);
  const std::pair<hid_t, DType> known[] = {
      {H5T_IEEE_F32LE, DType::float32}, {H5T_IEEE_F64LE, DType::float64},
      {float16, DType::float16},        {H5T_STD_I32LE, DType::int32},
      {H5T_STD_I64LE, DType::int64},    {H5T_STD_U32LE, DType::int64},
      {H5T_STD_U8LE, DType::uint8}};
  for (const auto& [little_endian, dtype] : known) {
    if (check(H5Tequal(stored, little_endian))) return dtype;
    const Id big_endian(H5Tcopy(little_endian));
    check(H5Tset_order(big_endian, H5T_ORDER_BE));
    if (check(H5Tequal(stored, big_endian))) return dtype;
  }
  refuse(path, "does not hold numbers of a type that weights have");
}

/// Data may also be narrow integers, or h5py's bools, which are an enumeration.
DType data_dtype_for(hid_t stored, const std::string& path) {
  for (const hid_t narrow :
       {H5T_STD_I8LE, H5T_STD_I8BE, H5T_STD_I16LE, H5T_STD_I16BE, H5T_STD_U16LE, H5T_STD_U16BE}) {
    if (check(H5Tequal(stored, narrow))) return DType::int32;
  }
  const bool is_bool = H5Tget_class(stored) == H5T_ENUM && H5Tget_size(stored) == 1 &&
                       H5Tget_nmembers(stored) == 2 && H5Tget_member_index(stored, "TRUE") >= 0;
  if (is_bool) return DType::bool_;
  try {
    return dtype_for(stored, path);
  } catch (const FileError&) {
    refuse(path, "holds neither bools nor numbers of a type that tensors have");
  }
}

/// The library would make up zeros for values that were never written. Returns the bytes that
/// reading unpacks, which whole chunks make more than those of the array.
std::uint64_t check_storage(hid_t data, const Shape& shape, std::size_t element_size,
                            std::uint64_t file_size, const std::string& path) {
  const std::uint64_t bytes = checked_byte_count(shape, element_size);
  if (bytes == 0) return 0;
  const std::uint64_t stored = H5Dget_storage_size(data);
  if (stored == 0) refuse(path, "was never written");
  if (stored > file_size) refuse(path, "claims more bytes than the file has");
  const Id properties(H5Dget_create_plist(data));
  if (check(H5Pget_layout(properties)) != H5D_CHUNKED) {
    if (stored != bytes) refuse(path, text("has {} bytes for a shape of {}", stored, shape));
    return bytes;
  }

  std::vector<hsize_t> chunk(shape.rank());
  if (check(H5Pget_chunk(properties, shape.rank(), chunk.data())) != shape.rank()) {
    refuse(path, "has chunks of another rank than its own");
  }
  Shape chunks, padded;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (chunk[axis] == 0) refuse(path, "has empty chunks");
    chunks.push_back((shape[axis] + chunk[axis] - 1) / chunk[axis]);
    padded.push_back(chunks.back() * chunk[axis]);
  }
  hsize_t written = 0;
  check(H5Dget_num_chunks(data, Id(H5Dget_space(data)), &written));
  if (std::cmp_less(written, chunks.count())) refuse(path, "was never written in full");
  return checked_byte_count(padded, element_size);
}

/// The strings that the library allocates when it reads those of variable length.
struct LibraryStrings {
  explicit LibraryStrings(std::size_t count) : pointers(count, nullptr) {}
  LibraryStrings(const LibraryStrings&) = delete;
  LibraryStrings& operator=(const LibraryStrings&) = delete;
  ~LibraryStrings() {
    for (char* pointer : pointers) H5free_memory(pointer);
  }
  std::vector<char*> pointers;
};

std::vector<std::string> read_strings(hid_t attribute, hid_t type, std::size_t count) {
  std::vector<std::string> values;
  if (check(H5Tis_variable_str(type))) {
    LibraryStrings read(count);
    check(H5Aread(attribute, hdf5::variable_string_type(check(H5Tget_cset(type))),
                  read.pointers.data()));
    for (const char* value : read.pointers)
      spend(Cost::bytes, values.emplace_back(value ? value : "").size());
    return values;
  }
  const std::size_t width = H5Tget_size(type);
  std::string padded(count * width, '\0');
  check(H5Aread(attribute, type, padded.data()));
  for (std::size_t start = 0; start < padded.size(); start += width) {
    values.emplace_back(&padded[start], strnlen(&padded[start], width));
  }
  return values;
}

}  // namespace

struct Hdf5Reader::State {
  explicit State(std::string_view image)
      : file(open_image(image)), size(image.size()), allowance(max_expanded_size(size)) {}

  hdf5::Session session;
  Id file;
  std::uint64_t size;
  /// Bytes that may yet be read. It is for the whole file, as many names may lead to one array.
  std::uint64_t allowance;
};

Hdf5Reader::Hdf5Reader(std::string_view image, Content content) {
  if (content == Content::model) hdf5::check_structure(image);
  state_ = std::make_unique<State>(image);
}

Hdf5Reader::~Hdf5Reader() = default;

bool Hdf5Reader::has(const std::string& path) const {
  return find_object(state_->file, path).has_value();
}

std::vector<std::string> Hdf5Reader::arrays_below(const std::string& group) const {
  std::vector<std::string> arrays, pending;
  if (has(group)) pending.push_back(group);
  // Groups may form a cycle. Going depth first meets the limit on nesting soon.
  for (std::size_t seen = 0; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const Id object = open_object(state_->file, path);
    if (H5Iget_type(object) == H5I_DATASET) arrays.push_back(path);
    if (H5Iget_type(object) != H5I_GROUP) continue;
    for (const std::string& name : names_in(object)) {
      require_within(&LoadLimits::members, ++seen, "its HDF5 data has too many members");
      spend(Cost::bytes, path.size() + name.size());
      pending.push_back(child_path(path, name));
    }
  }
  std::sort(arrays.begin(), arrays.end());
  return arrays;
}

Shape Hdf5Reader::shape(const std::string& array) const {
  return shape_of(open_array(state_->file, array), array);
}

Tensor Hdf5Reader::read(const std::string& array) const {
  const Id data = open_array(state_->file, array);
  const Id stored(H5Dget_type(data));
  const DType dtype = dtype_for(stored, array);
  const Shape sizes = shape_of(data, array);
  const std::uint64_t bytes = check_storage(data, sizes, H5Tget_size(stored), state_->size, array);
  if (bytes > state_->allowance) {
    refuse_beyond(&LoadLimits::expanded_bytes,
                  text("{} would expand to {} bytes", excerpt(array), bytes));
  }
  state_->allowance -= bytes;

  Tensor values = unfilled_host_tensor(sizes, dtype);
  if (bytes == 0) return values;
  if (bytes > bytes_of(values).size()) spend(Cost::bytes, bytes);  // Chunks reach past its edges.
  if (!hdf5::has_whole_chunks(data, state_->size)) refuse(array, "has a chunk of the wrong size");
  const Id wanted = dtype == DType::bfloat16 ? Id(H5Tcopy(stored)) : hdf5::type_of(dtype);
  check(H5Dread(data, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes_of(values).data()));
  return values;
}

std::optional<std::vector<std::string>> Hdf5Reader::strings(const std::string& path,
                                                            const std::string& name) const {
  const std::optional<Id> object = find_object(state_->file, path);
  if (!object || !check(H5Aexists(*object, name.c_str()))) return std::nullopt;
  const Id attribute(H5Aopen(*object, name.c_str(), H5P_DEFAULT));
  const std::uint64_t count = check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  // h5py gives an empty list the type float64.
  if (count == 0) return std::vector<std::string>();
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING) refuse(child_path(path, name), "is not text");
  if (H5Tget_size(type) == 0 || H5Tget_size(type) > state_->size / count) {
    refuse(child_path(path, name), "claims more bytes than the file has");
  }
  spend(Cost::bytes, count, sizeof(std::string) + H5Tget_size(type));
  return read_strings(attribute, type, count);
}

std::optional<std::string> Hdf5Reader::string(const std::string& path,
                                              const std::string& name) const {
  std::optional<std::vector<std::string>> values = strings(path, name);
  if (!values) return std::nullopt;
  if (values->size() != 1) refuse(child_path(path, name), "is not a single string");
  return std::move(values->front());
}

struct Hdf5Rows::State {
  Id file, data, memory_type;
  std::string path;
  std::uint64_t allowance;
};

Hdf5Rows::Hdf5Rows(std::string_view image, const std::string& array) {
  const hdf5::Session session;
  Id file = open_image(image), data = open_array(file, array);
  const Id stored(H5Dget_type(data));
  dtype_ = data_dtype_for(stored, array);
  shape_ = shape_of(data, array);
  check_storage(data, shape_, H5Tget_size(stored), image.size(), array);
  const bool as_stored = dtype_ == DType::bfloat16 || dtype_ == DType::bool_;
  Id type = as_stored ? Id(H5Tcopy(stored)) : hdf5::type_of(dtype_);
  state_ = std::make_unique<State>(State{std::move(file), std::move(data), std::move(type), array,
                                         max_expanded_size(image.size())});
}

Hdf5Rows::~Hdf5Rows() {
  const hdf5::Session session;
  state_ = nullptr;
}

Tensor Hdf5Rows::read(std::int64_t first, std::int64_t count) const {
  const Shape shape = shape_.rank() > 0 ? shape_.with(0, count) : shape_;
  if (checked_byte_count(shape, size_of(dtype_)) > state_->allowance) {
    refuse(state_->path, text("would expand beyond {} bytes; read fewer rows", state_->allowance));
  }
  Tensor values = unfilled_host_tensor(shape, dtype_);
  if (values.size() == 0) return values;
  const hdf5::Session session;
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  const Id part(H5Dget_space(state_->data));
  if (shape.rank() > 0) {
    std::vector<hsize_t> start(sizes.size(), 0);
    start.front() = first;
    check(H5Sselect_hyperslab(part, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
  }
  check(H5Dread(state_->data, state_->memory_type,
                Id(H5Screate_simple(shape.rank(), sizes.data(), nullptr)), part, H5P_DEFAULT,
                bytes_of(values).data()));
  if (dtype_ == DType::bool_) {
    for (char& byte : bytes_of(values)) byte = static_cast<char>(byte != 0);
  }
  return values;
}

}  // namespace cornu::internal
