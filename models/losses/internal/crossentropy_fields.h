#pragma once

#include <cornu/layers/internal/option_rules.h>

// Options that the cross-entropy losses and metrics share.

namespace cornu::internal {

template <class Options>
void describe_logits_and_smoothing(Fields& fields, Options& options) {
  fields.option("from_logits", options.from_logits);
  describe_fraction(fields, "label_smoothing", options.label_smoothing);
}

}  // namespace cornu::internal
