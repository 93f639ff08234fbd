#pragma once

// What the HDF5 reader and writer share of the C library.

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/dtype.h>

namespace cornu::internal::hdf5 {

/// Every use of the library lies within one. It takes the lock, as HDF5 may not be thread-safe, and
/// turns off error printing and plug-ins. At its end the host program's settings are back.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
#ifndef H5_NO_DEPRECATED_SYMBOLS
  H5E_auto1_t old_style_printer_ = nullptr;
#endif
  void* printer_data_ = nullptr;
  unsigned plugins_ = 0;
};

/// Throws a FileError with the library's account of its last failure.
[[noreturn]] void fail_with_library_error();

/// Passes on what a call returned, unless it is negative.
template <class Status>
Status check(Status status) {
  if (status < 0) fail_with_library_error();
  return status;
}

/// Owns an identifier of any kind.
class Id {
 public:
  /// Checks what a call returned.
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Access properties for a file that lives in memory.
Id memory_access();
/// A new name for such a file.
std::string memory_name();

/// The type of a tensor's elements.
Id type_of(DType dtype);
Id variable_string_type(H5T_cset_t encoding);

/// Those of a data set, in the order in which they were applied.
std::vector<H5Z_filter_t> filters_of(hid_t properties);

/// The names along a path. "." and ".." are an error, and so is a leading slash.
std::vector<std::string> split_path(const std::string& path);

}  // namespace cornu::internal::hdf5
