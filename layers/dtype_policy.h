#pragma once

#include <string>
#include <string_view>

#include <cornu/framework/config.h>
#include <cornu/framework/dtype.h>

namespace cornu {

/// The dtype in which a layer computes, and the one in which it holds its weights.
class DTypePolicy {
 public:
  /// The one given to `set_dtype_policy`, at first float32.
  DTypePolicy();
  /// Must be a floating dtype.
  DTypePolicy(DType dtype);
  /// A dtype's name, or "mixed_float16" or "mixed_bfloat16", whose weights are float32.
  DTypePolicy(std::string_view name);
  DTypePolicy(const char* name) : DTypePolicy(std::string_view(name)) {}
  DTypePolicy(const std::string& name) : DTypePolicy(std::string_view(name)) {}

  DType compute_dtype() const { return compute_; }
  DType variable_dtype() const { return variable_; }
  std::string name() const;
  friend bool operator==(const DTypePolicy&, const DTypePolicy&) = default;

  Config to_config() const { return name(); }
  static DTypePolicy from_config(const Config& config);

 private:
  DType compute_;
  DType variable_;
};

/// Sets the policy of the layers made from now on that are given none.
void set_dtype_policy(const DTypePolicy& policy);

}  // namespace cornu
