#pragma once

// HDF5 files, in memory only: the library never opens, locks or half-writes a file on disk.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

// Each of these holds the process-wide HDF5 lock while it lives. Paths are from the root, which is
// "", and have no leading slash.

/// Reads an untrusted file. It follows no link, and reads nothing that lies outside `image`.
class Hdf5Reader {
 public:
  /// A model's whole structure is checked before the library sees it. A file of data may be huge,
  /// and hold anything beside the arrays that are wanted.
  enum class Content : std::uint8_t { model, data };

  /// `image` must outlive the reader.
  explicit Hdf5Reader(std::string_view image, Content content = Content::model);
  ~Hdf5Reader();

  bool has(const std::string& path) const;
  /// The paths of the data sets at any depth below `group`; none if it is missing.
  std::vector<std::string> arrays_below(const std::string& group) const;
  Shape shape(const std::string& array) const;
  /// On the CPU.
  Tensor read(const std::string& array) const;

  /// An attribute that is one string.
  std::optional<std::string> string(const std::string& path, const std::string& name) const;
  /// An attribute that is a list of strings.
  std::optional<std::vector<std::string>> strings(const std::string& path,
                                                  const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One data set of an untrusted file, read by rows. Unlike the others, it holds the lock only
/// within each call, so it may live long, and pass from thread to thread.
class Hdf5Rows {
 public:
  /// `image` must outlive it.
  Hdf5Rows(std::string_view image, const std::string& array);
  ~Hdf5Rows();

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  /// On the CPU. A scalar is read whole.
  Tensor read(std::int64_t first, std::int64_t count) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  Shape shape_;
  DType dtype_ = DType::float32;
};

/// Makes a file. Groups come into being as they are named.
class Hdf5Writer {
 public:
  Hdf5Writer();
  ~Hdf5Writer();

  /// bfloat16 is stored as Keras does it: two opaque bytes, and a `dtype` attribute.
  void write(const std::string& array, const Tensor& values);
  void set_string(const std::string& group, const std::string& name, const std::string& value);
  void set_strings(const std::string& group, const std::string& name,
                   const std::vector<std::string>& values);
  /// The bytes of the file as it stands.
  std::string image() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// "a" and "b" give "a/b"; the root and "b" give "b".
inline std::string child_path(const std::string& parent, const std::string& child) {
  return parent.empty() ? child : parent + "/" + child;
}

}  // namespace cornu::internal
