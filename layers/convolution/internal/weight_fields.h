#pragma once

#include <string>

#include <cornu/layers/layer.h>

namespace cornu::internal {

inline WeightOptions weight_rules(const AnyInitializer& initializer,
                                  const AnyRegularizer& regularizer,
                                  const AnyConstraint& constraint) {
  return {.initializer = initializer, .regularizer = regularizer, .constraint = constraint};
}

/// Lists `prefix`_initializer, `prefix`_regularizer and `prefix`_constraint.
inline void describe_weight_rules(Fields& fields, const std::string& prefix, WeightOptions& rules) {
  fields.option(prefix + "_initializer", rules.initializer);
  fields.check(rules.initializer.has_value(), prefix + "_initializer",
               "an initializer or the name of one", Config());
  fields.option(prefix + "_regularizer", rules.regularizer);
  fields.option(prefix + "_constraint", rules.constraint);
}

/// For a number of filters or the like. The bound keeps the products of two from overflowing.
inline void check_count(const Fields& fields, const char* key, std::int64_t count) {
  fields.check(count > 0 && count <= 1 << 24, key, "at least 1 and at most 2^24", count);
}

}  // namespace cornu::internal
