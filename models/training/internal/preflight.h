#pragma once

#include <cornu/models/training/internal/feed.h>

namespace cornu::internal {

/// Throws now if the model or its losses would refuse one of the batches that can be seen ahead:
/// for their shapes, or for an id or a label out of range. It builds a model that is not built, but
/// runs no layer on values and changes no state.
void check_ahead(const Model& model, const Batch& samples, std::int64_t batch_size);

/// Whether the model's steps are surely the default ones, so that it can be checked before them.
bool has_default_steps(const Model& model);

}  // namespace cornu::internal
