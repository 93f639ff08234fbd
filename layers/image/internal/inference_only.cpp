#include <cornu/layers/image/internal/inference_only.h>

#include <array>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/image/image_layer.h>

namespace cornu::internal {
namespace {

struct KerasClass {
  const char* name;
  std::array<const char*, 7> keys;  ///< Besides `seed` and those of every image layer.
};

// At inference each of these returns its input.
constexpr KerasClass kClasses[] = {
    {"AugMix",
     {"value_range", "num_chains", "chain_depth", "factor", "alpha", "all_ops", "interpolation"}},
    {"CutMix", {"factor"}},
    {"Equalization", {"bins", "value_range"}},
    {"MixUp", {"alpha"}},
    {"RandAugment", {"value_range", "num_ops", "factor", "interpolation"}},
    {"RandomColorDegeneration", {"factor", "value_range"}},
    {"RandomColorJitter",
     {"value_range", "brightness_factor", "contrast_factor", "saturation_factor", "hue_factor"}},
    {"RandomElasticTransform",
     {"factor", "scale", "interpolation", "fill_mode", "fill_value", "value_range"}},
    {"RandomErasing", {"factor", "scale", "fill_value", "value_range"}},
    {"RandomGaussianBlur", {"factor", "kernel_size", "sigma", "value_range"}},
    {"RandomGrayscale", {"factor"}},
    {"RandomHue", {"factor", "value_range"}},
    {"RandomInvert", {"factor", "value_range"}},
    {"RandomPerspective", {"factor", "scale", "interpolation", "fill_value"}},
    {"RandomPosterization", {"factor", "value_range"}},
    {"RandomSaturation", {"factor", "value_range"}},
    {"RandomSharpness", {"factor", "value_range"}},
    {"RandomShear", {"x_factor", "y_factor", "interpolation", "fill_mode", "fill_value"}},
    {"Solarization", {"addition_factor", "threshold_factor", "value_range"}},
};

/// Stands for any of them, and keeps its options as they were written.
class InferenceOnly final : public detail::ImageLayer {
 public:
  explicit InferenceOnly(const KerasClass& kind) : kind_(&kind) {}

  std::string class_name() const override { return kind_->name; }

 private:
  void describe(Fields& fields) override {
    const auto keep = [&](const char* key) {
      const Config* known = options_.find(key);
      if (known == nullptr && !fields.loading()) return;
      const Config absent = Config::map();  // No option of these layers is a map.
      Config value = known != nullptr ? *known : absent;
      fields.option(key, value);
      if (value != absent) options_.set(key, value);
    };
    for (const char* key : kind_->keys) {
      if (key != nullptr) keep(key);
    }
    keep("seed");
    ImageLayer::describe(fields);
  }

  Tensor transform(const Tensor& images) const override {
    if (training() && !is_placeholder(images)) {
      fail<UnsupportedError>(
          "{} works in cornu at inference only, where it changes nothing.\n"
          "To train, make a model without it, and augment the data beforehand.",
          label());
    }
    return cast(images, compute_dtype());
  }

  std::shared_ptr<Object> share() const override { return std::make_shared<InferenceOnly>(*this); }
  std::shared_ptr<Object> blank() const override { return std::make_shared<InferenceOnly>(*kind_); }

  const KerasClass* kind_;
  Config options_ = Config::map();
};

std::shared_ptr<Object> make_layer(const KerasClass& kind) {
  return std::make_shared<InferenceOnly>(kind);
}

template <std::size_t... Index>
void register_each(std::index_sequence<Index...> /*indices*/) {
  (detail::register_factory(Layer::kFamily, typeid(InferenceOnly),
                            [] { return make_layer(kClasses[Index]); }, {kClasses[Index].name}),
   ...);
}

}  // namespace

void register_inference_only_layers() {
  register_each(std::make_index_sequence<std::size(kClasses)>());
}

}  // namespace cornu::internal
