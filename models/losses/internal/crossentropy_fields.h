#pragma once

#include <cornu/framework/fields.h>

// Options that the cross-entropy losses and metrics share.

namespace cornu::internal {

inline void describe_smoothing(Fields& fields, double& smoothing) {
  fields.option("label_smoothing", smoothing);
  fields.check(smoothing >= 0 && smoothing <= 1, "label_smoothing", "from 0 to 1", smoothing);
}

template <class Options>
void describe_logits_and_smoothing(Fields& fields, Options& options) {
  fields.option("from_logits", options.from_logits);
  describe_smoothing(fields, options.label_smoothing);
}

}  // namespace cornu::internal
