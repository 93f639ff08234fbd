#pragma once

#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace cornu {

/// The base of everything cornu throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message);
  const char* what() const noexcept override { return message_->c_str(); }

  /// Puts "`where`: " before the message. Catch by reference, call this, and `throw;`.
  void add_context(std::string_view where);

 private:
  std::shared_ptr<const std::string> message_;  // Shared, so that copying cannot throw.
};

/// An argument or option that breaks a rule.
struct ValueError : Error {
  using Error::Error;
};
/// Shapes that do not fit together.
struct ShapeError : ValueError {
  using ValueError::ValueError;
};
/// An element type that the operation does not take.
struct DTypeError : ValueError {
  using ValueError::ValueError;
};
/// An index, token id or label out of range.
struct IndexError : ValueError {
  using ValueError::ValueError;
};
/// A call made at the wrong time, such as `fit` before `compile`.
struct StateError : Error {
  using Error::Error;
};
/// A feature that Keras has and cornu lacks.
struct UnsupportedError : Error {
  using Error::Error;
};
/// A file that cannot be read or written, or that does not hold what it should.
struct FileError : Error {
  using Error::Error;
};
/// A device that is missing or has failed.
struct DeviceError : Error {
  using Error::Error;
};
/// An allocation that the device could not meet.
struct OutOfMemoryError : DeviceError {
  using DeviceError::DeviceError;
};

}  // namespace cornu
