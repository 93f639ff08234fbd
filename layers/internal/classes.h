#pragma once

namespace cornu::internal {

void register_initializers();
void register_core_layers();
void register_recurrent_layers();

}  // namespace cornu::internal
