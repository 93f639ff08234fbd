#pragma once

namespace cornu::internal {

void register_constraints();
void register_initializers();
void register_regularizers();
void register_core_layers();
void register_convolution_layers();
void register_pooling_layers();
void register_merging_layers();
void register_noise_layers();
void register_activation_layers();
void register_attention_layers();
void register_image_layers();
void register_normalization_layers();
void register_reshaping_layers();
void register_preprocessing_layers();
void register_recurrent_layers();

}  // namespace cornu::internal
