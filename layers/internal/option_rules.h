#pragma once

#include <cmath>
#include <string_view>

#include <cornu/framework/fields.h>

// Options, each with the rule that its name says.

namespace cornu::internal {

inline void describe_finite(Fields& fields, std::string_view key, double& value) {
  fields.option(key, value);
  fields.check(std::isfinite(value), key, "a finite number", value);
}

inline void describe_non_negative(Fields& fields, std::string_view key, double& value) {
  fields.option(key, value);
  fields.check(std::isfinite(value) && value >= 0, key, "a finite number, at least 0", value);
}

inline void describe_positive(Fields& fields, std::string_view key, double& value) {
  fields.option(key, value);
  fields.check(std::isfinite(value) && value > 0, key, "a finite number above 0", value);
}

inline void describe_fraction(Fields& fields, std::string_view key, double& value) {
  fields.option(key, value);
  fields.check(value >= 0 && value <= 1, key, "from 0 to 1", value);
}

/// An option that Keras takes but leaves out of its own files, or that its older releases refuse.
template <class T>
void describe_unless(Fields& fields, std::string_view key, T& value, const T& usual) {
  if (fields.loading() || value != usual) fields.option(key, value);
}

inline void describe_rate(Fields& fields, std::string_view key, double& value) {
  fields.option(key, value);
  fields.check(value >= 0 && value < 1, key, "at least 0 and less than 1", value);
}

}  // namespace cornu::internal
