#pragma once

#include <any>
#include <cstddef>

#include <cornu/framework/config.h>

namespace cornu::internal {

/// While it lives, configs written on this thread serve to copy an object, and reach no file. So
/// they may refer to values that a file cannot hold, such as C++ functions.
class CopyScope {
 public:
  CopyScope();
  CopyScope(const CopyScope&) = delete;
  CopyScope& operator=(const CopyScope&) = delete;
  ~CopyScope();

  static bool active();
  /// A config that stands for `value` until the scope ends.
  static Config refer_to(std::any value);
  /// The value that `config` stands for, or nothing if it is an ordinary config.
  static std::any referent(const Config& config);

 private:
  std::size_t outer_count_;
};

}  // namespace cornu::internal
