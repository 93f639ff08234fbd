#include <cornu/layers/preprocessing/internal/encoding.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_call.h>

namespace cornu::internal {
namespace {

/// For ids of shape (rows, steps). Unlike a sum of one-hot vectors, it needs no more room than its
/// result.
Tensor count_on_host(const Tensor& ids, std::int64_t depth) {
  const BackendScope on_host(host_backend());
  Tensor counts = zeros({ids.shape()[0], depth});
  const auto add = [depth](const View& indices, const View& cells) {
    const std::int64_t steps = indices.shape[1];
    for (std::int64_t i = 0; i < indices.shape[0] * steps; ++i) {
      const std::int64_t id = indices.as<std::int64_t>()[i];
      if (id >= 0 && id < depth) ++cells.as<float>()[i / steps * depth + id];
    }
  };
  run_on_host(contiguous(cast(as_indices(ids), DType::int64)), counts, add);
  return counts;
}

}  // namespace

void describe_output_mode(Fields& fields, std::string& mode,
                          const std::vector<std::string>& modes) {
  fields.option("output_mode", mode);
  if (mode == "binary") mode = "multi_hot";
  if (mode == "tf-idf") mode = "tf_idf";
  fields.check(std::find(modes.begin(), modes.end(), mode) != modes.end(), "output_mode",
               "one of " + join(modes), mode);
  // A sparse result has the same values.
  fields.harmless("sparse");
}

Tensor encode_categories(const Tensor& ids, const std::string& mode, std::int64_t depth,
                         DType dtype) {
  if (ids.rank() == 0)
    return one_hot(mode == "one_hot" ? reshape(ids, {1}) : ids, depth, -1, dtype);
  if (mode == "one_hot") {
    const bool is_column = ids.rank() > 1 && ids.shape().back() == 1;
    return one_hot(is_column ? squeeze(ids, -1) : ids, depth, -1, dtype);
  }
  if (ids.rank() == 1) return encode_categories(expand_dims(ids, 0), mode, depth, dtype)[0];
  const bool on_host = ids.rank() == 2 && !is_placeholder(ids) && ids.device() == Device();
  const Tensor counts = on_host ? count_on_host(ids, depth) : sum(one_hot(ids, depth), 1);
  return cast(mode == "multi_hot" ? counts > 0 : counts, dtype);
}

std::vector<int> integers_in(const Config& config) {
  if (config.is_number()) return {ConfigCodec<int>::read(config)};
  if (!config.is_map()) return ConfigCodec<std::vector<int>>::read(config);
  const Config* items = config.find("items");
  return ConfigCodec<std::vector<int>>::read(items ? *items : config.at("config").at("value"));
}

void in_name_of(const Layer& layer, const std::function<void()>& action) {
  try {
    action();
  } catch (Error& error) {
    blame(layer, error);
    throw;
  }
}

}  // namespace cornu::internal
