#pragma once

namespace cornu::internal {

void register_losses();
void register_metrics();
void register_optimizers();

}  // namespace cornu::internal
