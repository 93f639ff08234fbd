#pragma once

#include <string>
#include <string_view>

#include <cornu/framework/config.h>
#include <cornu/framework/dtype.h>

namespace cornu {

/// The dtype in which a layer computes, and the one in which it holds its weights.
class DTypePolicy {
 public:
  DTypePolicy() = default;
  /// Must be a floating dtype.
  DTypePolicy(DType dtype);
  DTypePolicy(std::string_view name);
  DTypePolicy(const char* name) : DTypePolicy(std::string_view(name)) {}

  DType compute_dtype() const { return dtype_; }
  DType variable_dtype() const { return dtype_; }
  std::string name() const { return to_string(dtype_); }
  friend bool operator==(const DTypePolicy&, const DTypePolicy&) = default;

  Config to_config() const { return name(); }
  static DTypePolicy from_config(const Config& config);

 private:
  DType dtype_ = DType::float32;
};

}  // namespace cornu
