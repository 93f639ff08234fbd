// Sets every option in layers/ that layers_sequence_options.cpp does not.

#include <vector>

#include <cornu/cornu.h>

using namespace cornu;

namespace {

template <class Options>
void keep(const Options& /*options*/) {}

}  // namespace

void use_layers_options() {
  keep(ReLUOptions{.max_value = 1.0,
                   .negative_slope = 0.0,
                   .threshold = 0.0,
                   .name = "a",
                   .trainable = true,
                   .dtype = "float32"});
  keep(PReLUOptions{.alpha_initializer = "zeros",
                    .alpha_regularizer = "l2",
                    .alpha_constraint = "non_neg",
                    .shared_axes = {1, 2},
                    .name = "a",
                    .trainable = true,
                    .dtype = "float32"});
  keep(SoftmaxOptions{.axis = -1, .name = "a", .trainable = true, .dtype = "float32"});
  keep(ActivityRegularizationOptions{
      .l1 = 0.0, .l2 = 0.0, .name = "a", .trainable = true, .dtype = "float32"});
  keep(CallOptions{.initial_state = {ones({2}), ones({2})},
                   .mask = ones({2}),
                   .query_mask = ones({2}),
                   .value_mask = ones({2}),
                   .key_mask = ones({2}),
                   .attention_mask = ones({2}),
                   .return_attention_scores = false,
                   .training = false,
                   .use_causal_mask = false});
  keep(constraints::NormOptions{.axis = 0});
  keep(constraints::MinMaxNormOptions{.min_value = 0.0, .max_value = 1.0, .rate = 1.0, .axis = 0});
  keep(DenseOptions{.activation = "relu",
                    .use_bias = true,
                    .kernel_initializer = "glorot_uniform",
                    .bias_initializer = "zeros",
                    .kernel_regularizer = "l2",
                    .bias_regularizer = "l2",
                    .activity_regularizer = "l2",
                    .kernel_constraint = "non_neg",
                    .bias_constraint = "non_neg",
                    .name = "a",
                    .trainable = true,
                    .dtype = "float32"});
  keep(DropoutOptions{
      .noise_shape = {kAnySize, 1}, .seed = 1, .name = "a", .trainable = true, .dtype = "float32"});
  keep(EmbeddingOptions{.embeddings_initializer = "uniform",
                        .embeddings_regularizer = "l2",
                        .activity_regularizer = "l2",
                        .embeddings_constraint = "non_neg",
                        .mask_zero = false,
                        .weights = ones({2}),
                        .name = "a",
                        .trainable = true,
                        .dtype = "float32"});
  keep(FlattenOptions{
      .data_format = "channels_last", .name = "a", .trainable = true, .dtype = "float32"});
  keep(LambdaOptions{.name = "a", .trainable = true, .dtype = "float32"});
  keep(MaskingOptions{.mask_value = 0.0, .name = "a", .trainable = true, .dtype = "float32"});
  keep(AugmentationOptions{.seed = 1,
                           .data_format = "channels_last",
                           .name = "a",
                           .trainable = true,
                           .dtype = "float32"});
  keep(RandomIntensityOptions{.value_range = {0, 255},
                              .seed = 1,
                              .data_format = "channels_last",
                              .name = "a",
                              .trainable = true,
                              .dtype = "float32"});
  keep(WarpOptions{.fill_mode = "reflect",
                   .interpolation = "bilinear",
                   .seed = 1,
                   .fill_value = 0.0,
                   .data_format = "channels_last",
                   .name = "a",
                   .trainable = true,
                   .dtype = "float32"});
  keep(ResizingOptions{.interpolation = "bilinear",
                       .crop_to_aspect_ratio = false,
                       .pad_to_aspect_ratio = false,
                       .fill_value = 0.0,
                       .antialias = false,
                       .data_format = "channels_last",
                       .name = "a",
                       .trainable = true,
                       .dtype = "float32"});
  keep(CenterCropOptions{
      .data_format = "channels_last", .name = "a", .trainable = true, .dtype = "float32"});
  keep(RescalingOptions{.offset = 0.0, .name = "a", .trainable = true, .dtype = "float32"});
  keep(AutoContrastOptions{.value_range = {0, 255},
                           .data_format = "channels_last",
                           .name = "a",
                           .trainable = true,
                           .dtype = "float32"});
  keep(ContrastLimitedAdaptiveHistogramEqualizationOptions{.value_range = {0, 255},
                                                           .clip_limit = 4.0,
                                                           .tile_grid_size = {8, 8},
                                                           .data_format = "channels_last",
                                                           .name = "a",
                                                           .trainable = true,
                                                           .dtype = "float32"});
  keep(initializers::IdentityOptions{.gain = 1.0});
  keep(initializers::RandomUniformOptions{.minval = -0.05, .maxval = 0.05, .seed = 1});
  keep(initializers::RandomNormalOptions{.mean = 0.0, .stddev = 0.05, .seed = 1});
  keep(initializers::OrthogonalOptions{.gain = 1.0, .seed = 1});
  keep(initializers::STFTOptions{.side = "real",
                                 .window = "hann",
                                 .scaling = "density",
                                 .periodic = false,
                                 .window_values = {0.5, 1.0}});
  keep(initializers::VarianceScalingOptions{.scale = 1.0,
                                            .mode = "fan_in",
                                            .distribution = "truncated_normal",
                                            .seed = 1,
                                            .input_axes = std::vector<int>{0},
                                            .output_axes = std::vector<int>{0}});
  keep(initializers::FanOptions{
      .seed = 1, .input_axes = std::vector<int>{0}, .output_axes = std::vector<int>{0}});
  keep(InputOptions{.batch_size = 1, .dtype = DType::float32, .name = "a"});
  keep(LayerOptions{
      .activity_regularizer = "l2", .name = "a", .trainable = true, .dtype = "float32"});
  keep(WeightOptions{.initializer = "glorot_uniform",
                     .dtype = DType::float32,
                     .trainable = true,
                     .autocast = true,
                     .regularizer = "l2",
                     .constraint = "non_neg"});
  keep(DotOptions{.normalize = false, .name = "a", .trainable = true, .dtype = "float32"});
  keep(MergeOptions{.keras2_rules = false, .name = "a", .trainable = true, .dtype = "float32"});
  keep(ConcatenateOptions{
      .axis = -1, .keras2_rules = false, .name = "a", .trainable = true, .dtype = "float32"});
  keep(NoiseOptions{.seed = 1, .name = "a", .trainable = true, .dtype = "float32"});
  keep(AlphaDropoutOptions{
      .noise_shape = {kAnySize, 1}, .seed = 1, .name = "a", .trainable = true, .dtype = "float32"});
  keep(SpatialDropoutOptions{.data_format = "channels_last",
                             .seed = 1,
                             .name = "a",
                             .trainable = true,
                             .dtype = "float32"});
  keep(BatchNormalizationOptions{.axis = -1,
                                 .momentum = 0.99,
                                 .epsilon = 1e-3,
                                 .center = true,
                                 .scale = true,
                                 .beta_initializer = "zeros",
                                 .gamma_initializer = "ones",
                                 .moving_mean_initializer = "zeros",
                                 .moving_variance_initializer = "ones",
                                 .beta_regularizer = "l2",
                                 .gamma_regularizer = "l2",
                                 .beta_constraint = "non_neg",
                                 .gamma_constraint = "non_neg",
                                 .renorm = false,
                                 .renorm_clipping = {.rmax = 3.0, .rmin = 0.3, .dmax = 5.0},
                                 .renorm_momentum = 0.99,
                                 .name = "a",
                                 .trainable = true,
                                 .dtype = "float32"});
  keep(LayerNormalizationOptions{.axis = -1,
                                 .epsilon = 1e-3,
                                 .center = true,
                                 .scale = true,
                                 .beta_initializer = "zeros",
                                 .gamma_initializer = "ones",
                                 .beta_regularizer = "l2",
                                 .gamma_regularizer = "l2",
                                 .beta_constraint = "non_neg",
                                 .gamma_constraint = "non_neg",
                                 .rms_scaling = false,
                                 .name = "a",
                                 .trainable = true,
                                 .dtype = "float32"});
  keep(GroupNormalizationOptions{.groups = 32,
                                 .axis = -1,
                                 .epsilon = 1e-3,
                                 .center = true,
                                 .scale = true,
                                 .beta_initializer = "zeros",
                                 .gamma_initializer = "ones",
                                 .beta_regularizer = "l2",
                                 .gamma_regularizer = "l2",
                                 .beta_constraint = "non_neg",
                                 .gamma_constraint = "non_neg",
                                 .name = "a",
                                 .trainable = true,
                                 .dtype = "float32"});
  keep(RMSNormalizationOptions{
      .axis = -1, .epsilon = 1e-6, .name = "a", .trainable = true, .dtype = "float32"});
  keep(UnitNormalizationOptions{.axis = -1, .name = "a", .trainable = true, .dtype = "float32"});
  keep(PoolingOptions{.strides = {1, 2},
                      .padding = "valid",
                      .data_format = "channels_last",
                      .name = "a",
                      .trainable = true,
                      .dtype = "float32"});
  keep(GlobalPoolingOptions{.data_format = "channels_last",
                            .keepdims = false,
                            .name = "a",
                            .trainable = true,
                            .dtype = "float32"});
  keep(AdaptivePoolingOptions{
      .data_format = "channels_last", .name = "a", .trainable = true, .dtype = "float32"});
  keep(CategoryEncodingOptions{
      .output_mode = "multi_hot", .name = "a", .trainable = true, .dtype = "float32"});
  keep(DiscretizationOptions{.bin_boundaries = {0.5, 1.0},
                             .num_bins = 1,
                             .epsilon = 0.01,
                             .output_mode = "int",
                             .name = "a",
                             .dtype = "float32"});
  keep(StringLookupOptions{.max_tokens = 1,
                           .num_oov_indices = 1,
                           .mask_token = "a",
                           .oov_token = "[UNK]",
                           .vocabulary = {"a", "b"},
                           .idf_weights = {0.5, 1.0},
                           .invert = false,
                           .output_mode = "int",
                           .pad_to_max_tokens = false,
                           .name = "a"});
  keep(IntegerLookupOptions{.max_tokens = 1,
                            .num_oov_indices = 1,
                            .mask_token = 1,
                            .oov_token = -1,
                            .vocabulary = {3, 4},
                            .idf_weights = {0.5, 1.0},
                            .invert = false,
                            .output_mode = "int",
                            .pad_to_max_tokens = false,
                            .name = "a"});
  keep(NormalizationOptions{.axis = -1,
                            .mean = ones({2}),
                            .variance = ones({2}),
                            .invert = false,
                            .name = "a",
                            .trainable = true,
                            .dtype = "float32"});
  keep(TextVectorizationOptions{.max_tokens = 1,
                                .standardize = "lower_and_strip_punctuation",
                                .split = "whitespace",
                                .ngrams = 2,
                                .output_mode = "int",
                                .output_sequence_length = 1,
                                .pad_to_max_tokens = false,
                                .vocabulary = {"a", "b"},
                                .idf_weights = {0.5, 1.0},
                                .name = "a"});
  keep(regularizers::OrthogonalRegularizerOptions{.factor = 0.01, .mode = "rows"});
  keep(MarginOptions{
      .data_format = "channels_last", .name = "a", .trainable = true, .dtype = "float32"});
  keep(UpSamplingOptions{.data_format = "channels_last",
                         .interpolation = "nearest",
                         .name = "a",
                         .trainable = true,
                         .dtype = "float32"});
}
