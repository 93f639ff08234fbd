#pragma once

#include <cornu/layers/internal/option_rules.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {

// The options that batch, layer and group normalisation all have, each in its own struct.

template <class Options>
void describe_gamma_and_beta(Fields& fields, Options& options) {
  describe_non_negative(fields, "epsilon", options.epsilon);
  fields.option("center", options.center);
  fields.option("scale", options.scale);
  fields.option("beta_initializer", options.beta_initializer);
  fields.option("gamma_initializer", options.gamma_initializer);
  fields.option("beta_regularizer", options.beta_regularizer);
  fields.option("gamma_regularizer", options.gamma_regularizer);
  fields.option("beta_constraint", options.beta_constraint);
  fields.option("gamma_constraint", options.gamma_constraint);
}

template <class Options>
WeightOptions gamma_options(const Options& options) {
  return {.initializer = options.gamma_initializer,
          .autocast = false,
          .regularizer = options.gamma_regularizer,
          .constraint = options.gamma_constraint};
}

template <class Options>
WeightOptions beta_options(const Options& options) {
  return {.initializer = options.beta_initializer,
          .autocast = false,
          .regularizer = options.beta_regularizer,
          .constraint = options.beta_constraint};
}

}  // namespace cornu::internal
