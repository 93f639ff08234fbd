#include <cornu/models/training/internal/preflight.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/internal/call_watcher.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/losses/internal/targets.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {

namespace {

/// Data may be mapped from a file larger than memory, so it is read about this many values at once.
constexpr std::int64_t kChunk = 1 << 20;

bool is_same_tensor(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() && &impl(a) == &impl(b);
}

/// An Embedding that is given one of the model's inputs as it is.
struct Lookup {
  AnyLayer layer;
  Tensor ids;   ///< The real ones, of all the samples.
  Tensor mask;  ///< The placeholder that stood for its mask.
};

/// The model's outputs for placeholders, and the lookups that it made on the way.
struct DryRun {
  Tensors outputs;
  std::vector<Lookup> lookups;
};

DryRun dry_run(const Model& model, const Tensors& x, std::int64_t rows) {
  Tensors inputs = placeholders_for(x, rows);
  for (std::size_t i = 0; i < x.size(); ++i) {
    // With the dtype that the model wants, the very placeholder reaches the first layer.
    const Tensor declared = declared_input(model, x, i);
    if (declared.defined() && (is_floating(x[i].dtype()) || is_integer(x[i].dtype()))) {
      inputs[i] = cast(inputs[i], declared.dtype()).with_mask(inputs[i].mask());
    }
  }
  DryRun run;
  const CallWatcher watcher([&](const Layer& layer, const Tensors& given, const Tensors& results) {
    if (dynamic_cast<const Embedding*>(&layer) == nullptr) return;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (is_same_tensor(given[0], inputs[i]))
        run.lookups.push_back({layer, x[i], results[0].mask()});
    }
  });
  const RandomStreamScope frozen(true);
  run.outputs = model.outputs(inputs, {.training = false});
  return run;
}

/// The values of `array` that are likeliest to be refused as class numbers: one that is not whole,
/// and the two lowest and the two highest, of which one may be a class that is ignored. Where `ids`
/// is defined, the steps at which it is 0 are padding.
std::vector<double> suspects_in(const Tensor& array, const Tensor& ids = {}) {
  std::set<double> ends;
  const std::int64_t count = array.shape().front();
  const std::int64_t rows = std::max<std::int64_t>(kChunk * count / (array.size() + 1), 1);
  for (std::int64_t first = 0; first < count; first += rows) {
    const Slice chunk{first, std::min(first + rows, count)};
    const std::vector<double> values = array[chunk].to_vector<double>();
    const auto kept = ids.defined() ? ids[chunk].to_vector<double>() : std::vector<double>();
    double low = HUGE_VAL, high = -HUGE_VAL;  // What lies between these is of no interest.
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      if (!kept.empty() && kept[i] == 0) continue;
      if (std::floor(value) != value) return {value};
      if ((value >= low && value <= high) || !ends.insert(value).second) continue;
      if (ends.size() > 4) ends.erase(std::next(ends.begin(), 2));
      if (ends.size() < 4) continue;
      low = *std::next(ends.begin());
      high = *std::next(ends.rbegin());
    }
  }
  return {ends.begin(), ends.end()};
}

void check_ids(const Lookup& lookup) {
  if (lookup.ids.size() == 0) return;
  const NoPenalties unrecorded;
  const Tensor ends = stack({min(lookup.ids), max(lookup.ids)});
  (*lookup.layer)(reshape(ends, {1, 2}), {.training = false});
}

bool takes_labels(const Loss& loss, const Tensor& y, const Tensor& output) {
  for (const char* name :
       {"SparseCategoricalCrossentropy", "CategoricalGeneralizedCrossEntropy", "CTC"}) {
    if (loss.class_name() == name) return true;
  }
  return loss.class_name() == AnyLoss("crossentropy")->class_name() &&
         task_of(y, output) == Task::sparse_categorical;
}

void check_labels(const Loss& loss, const Tensor& y, const Tensor& output, const DryRun& run) {
  if (y.size() == 0 || !takes_labels(loss, y, output)) return;
  // Labels at masked steps may hold anything, so the mask must be one that is known ahead.
  Tensor ids;
  for (const Lookup& lookup : run.lookups) {
    if (is_same_tensor(lookup.mask, output.mask()) && lookup.ids.size() == y.size())
      ids = lookup.ids;
  }
  if (output.mask().defined() && !ids.defined()) return;
  const Tensor prediction = ones(output.shape().with(0, 1), output.dtype());
  for (const double label : suspects_in(y, ids)) {
    loss(full(y.shape().with(0, 1), label, DType::float64), prediction);
  }
}

void check_losses(Compilation& compilation, const Batch& samples, const DryRun& run,
                  std::int64_t rows, bool labels_too) {
  compilation.bind_to(run.outputs);
  const Compilation::Targets targets = compilation.targets_of(samples);
  const BackendScope on_host(host_backend());
  for (std::size_t i = 0; i < run.outputs.size(); ++i) {
    const AnyLoss& loss = compilation.outputs[i].loss;
    if (!loss.has_value()) continue;
    const Tensor &y = targets.y[i], &weights = targets.sample_weight[i], &output = run.outputs[i];
    try {
      (*loss)(zeros(y.shape().with(0, rows), y.dtype()), ones(output.shape(), output.dtype()),
              weights.defined() ? ones(weights.shape().with(0, rows)) : weights);
      if (labels_too) check_labels(*loss, y, output, run);
    } catch (Error& error) {
      compilation.blame(i, error);
      throw;
    }
  }
}

}  // namespace

void check_ahead(const Model& model, const Batch& samples, std::int64_t batch_size) {
  build_for(model, samples.x, batch_size);
  check_values_fit(model, samples.x);
  Compilation& compilation = compilation_of(model, "fit");
  for (const std::int64_t rows : {batch_size, count_samples(samples.x, "x") % batch_size}) {
    if (rows == 0) continue;
    const DryRun run = dry_run(model, samples.x, rows);
    check_losses(compilation, samples, run, rows, rows == batch_size);
    if (rows == batch_size) std::for_each(run.lookups.begin(), run.lookups.end(), check_ids);
  }
}

bool has_default_steps(const Model& model) { return !ModelAccess::state(model).subclassed; }

}  // namespace cornu::internal
