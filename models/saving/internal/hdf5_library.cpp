#include <cornu/models/saving/internal/hdf5_library.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>

namespace cornu::internal::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

struct Cause {
  char words[160] = "no cause given";
};

herr_t note_deepest_cause(unsigned depth, const H5E_error2_t* error, void* cause) {
  auto& words = static_cast<Cause*>(cause)->words;
  if (depth == 0 && error->desc) std::snprintf(words, sizeof words, "%s", error->desc);
  return 0;
}

Id float16_type() {
  Id type(H5Tcopy(H5T_IEEE_F32LE));
  check(H5Tset_fields(type, /*spos=*/15, /*epos=*/10, /*esize=*/5, /*mpos=*/0, /*msize=*/10));
  check(H5Tset_size(type, 2));
  check(H5Tset_ebias(type, 15));
  return type;
}

}  // namespace

Session::Session() : lock_(library_mutex()) {
  check(H5open());
  check(H5PLget_loading_state(&plugins_));
  unsigned new_style = 1;
  check(H5Eauto_is_v2(H5E_DEFAULT, &new_style));
  if (new_style) check(H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_));
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (!new_style) check(H5Eget_auto1(&old_style_printer_, &printer_data_));
#endif
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
  check(H5PLset_loading_state(0));
}

Session::~Session() {
  H5PLset_loading_state(plugins_);
  H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (old_style_printer_) H5Eset_auto1(old_style_printer_, printer_data_);
#endif
}

void fail_with_library_error() {
  Cause cause;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_deepest_cause, &cause);
  fail<FileError>("the HDF5 library reports {}.", excerpt(cause.words));
}

Id memory_access() {
  constexpr std::size_t kGrowth = std::size_t{1} << 20;
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_fapl_core(access, kGrowth, /*backing_store=*/false));
  check(H5Pset_fclose_degree(access, H5F_CLOSE_STRONG));
  return access;
}

std::string memory_name() {
  // The library looks for the name on disk all the same, so it is one that cannot be there.
  static std::atomic<unsigned> count = 0;
  return text("/dev/null/cornu-{}", count++);
}

Id type_of(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return Id(H5Tcopy(H5T_IEEE_F32LE));
    case DType::float64:
      return Id(H5Tcopy(H5T_IEEE_F64LE));
    case DType::float16:
      return float16_type();
    case DType::bfloat16:
      return Id(H5Tcreate(H5T_OPAQUE, 2));
    case DType::int32:
      return Id(H5Tcopy(H5T_STD_I32LE));
    case DType::int64:
      return Id(H5Tcopy(H5T_STD_I64LE));
    case DType::uint8:
    case DType::string:
    case DType::bool_:
      break;
  }
  return Id(H5Tcopy(H5T_STD_U8LE));
}

Id variable_string_type(H5T_cset_t encoding) {
  Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, encoding));
  return type;
}

std::vector<H5Z_filter_t> filters_of(hid_t properties) {
  std::vector<H5Z_filter_t> filters(check(H5Pget_nfilters(properties)));
  for (unsigned index = 0; index < filters.size(); ++index) {
    filters[index] =
        check(H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
  }
  return filters;
}

std::vector<std::string> split_path(const std::string& path) {
  std::vector<std::string> names;
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string& name = names.emplace_back(path, start, end - start);
    if (name.empty() || name == "." || name == ".." || name.find('\0') != std::string::npos) {
      fail<FileError>("{} cannot be a path in an HDF5 file.", excerpt(path));
    }
    require_within(&LoadLimits::nesting, names.size(),
                   "its HDF5 groups have too many levels of nesting");
    start = end + 1;
  }
  return names;
}

}  // namespace cornu::internal::hdf5
