#include <cornu/models/saving/internal/layouts.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {

void read_layer(const Hdf5Reader& file, const std::vector<std::string>& arrays, const Layer& layer,
                const std::vector<Weight>& weights, std::vector<StoredWeight>& results) {
  constexpr std::string_view kAdvice = "The file is for a model with other layers or options.";
  const std::string label = detail::ObjectAccess::label(layer);
  if (arrays.size() != weights.size()) {
    fail<FileError>("{} has {} weights, but the file holds {} for it. {}", label, weights.size(),
                    arrays.size(), kAdvice);
  }
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const Weight& weight = weights[index];
    const Shape stored = file.shape(arrays[index]);
    if (stored != weight.shape()) {
      fail<FileError>("{} has a {} of shape {}, but the file's {} has shape {}. {}", label,
                      weight.name(), weight.shape(), excerpt(arrays[index]), stored, kAdvice);
    }
    results.push_back({weight, cast(file.read(arrays[index]), weight.dtype()).to(layer.device())});
  }
}

}  // namespace cornu::internal
