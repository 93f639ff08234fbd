#include <cornu/models/saving/internal/optimizer_state.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/models/optimizers/internal/state.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>

namespace cornu::internal {
namespace {

/// Whether an optimizer has this variable before it is built.
bool comes_first(const Weight& variable) {
  return variable.name() == "iteration" || variable.name() == "learning_rate";
}

/// The class that a name such as "adam_3" stands for. Empty for one that a user made up.
std::string class_behind(std::string name) {
  name.erase(name.find_last_not_of("0123456789_") + 1);
  const std::optional<RegisteredClass> found = find_class(Optimizer::kFamily, name);
  return found ? found->names.front() : "";
}

/// Keras wraps the optimizer of a float16 model, and names either of the two in its files.
bool is_of_class(const AnyOptimizer& optimizer, const std::string& class_name) {
  const auto* wrapper = optimizer.get_if<LossScaleOptimizer>();
  return optimizer->class_name() == class_name ||
         (wrapper != nullptr && wrapper->inner_optimizer()->class_name() == class_name);
}

bool is_before_first_step(const std::vector<Tensor>& values, const std::vector<Weight>& variables) {
  return std::cmp_equal(values.size(),
                        std::count_if(variables.begin(), variables.end(), comes_first)) &&
         values[0].size() == 1 && values[0].item() == 0;
}

/// Going back to the start means the slots' first values too.
std::vector<Tensor> with_fresh_slots(const std::vector<Tensor>& values, const Model& model) {
  const AnyOptimizer fresh = model.optimizer().recreate();
  fresh->build(model.trainable_weights());
  const std::vector<Weight> variables = fresh->variables();
  std::vector<Tensor> all(variables.begin(), variables.end());
  for (std::size_t index = 0, next = 0; index < all.size(); ++index) {
    if (comes_first(variables[index])) all[index] = values.at(next++);
  }
  return all;
}

/// Up to Keras 3.9, averages and accumulators alternate, and Nadam's product precedes its slots.
std::vector<Tensor> from_early_order(const std::vector<Tensor>& values,
                                     const std::vector<Weight>& variables) {
  const auto first_of = [&](const char* slot) -> std::size_t {
    const auto is_slot = [&](const Weight& one) { return one.name().ends_with(text("_{}", slot)); };
    return std::find_if(variables.begin(), variables.end(), is_slot) - variables.begin();
  };
  std::vector<std::size_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  const std::size_t averages = first_of(kAverageSlot), accumulators = first_of(kAccumulatorSlot);
  if (averages < accumulators && 2 * accumulators - averages <= places.size()) {
    for (std::size_t i = 0; averages + i < accumulators; ++i) {
      places[averages + 2 * i] = averages + i;
      places[averages + 2 * i + 1] = accumulators + i;
    }
  }
  const std::size_t momenta = first_of("momentum");
  if (variables.back().name() == "momentum_product" && momenta < places.size())
    std::rotate(places.begin() + momenta, places.end() - 1, places.end());
  std::vector<Tensor> ordered(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) ordered[places[i]] = values[i];
  return ordered;
}

bool have_shapes_of(const std::vector<Tensor>& values, const std::vector<Weight>& variables) {
  return std::equal(values.begin(), values.end(), variables.begin(),
                    [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); });
}

OptimizerMatch misfit(std::string reason) { return {{}, std::move(reason)}; }

}  // namespace

OptimizerMatch match_optimizer_state(const Model& model, std::vector<Tensor> values,
                                     const std::string& saved_as, bool is_early) {
  const AnyOptimizer optimizer = model.optimizer();
  // Counts and shapes cannot tell RMSprop's velocities from SGD's momenta.
  const std::string saved_class = saved_as == optimizer->name() ? "" : class_behind(saved_as);
  if (!saved_class.empty() && !is_of_class(optimizer, saved_class)) {
    return misfit(
        text("it belongs to {}, and the model has {}", saved_class, optimizer->class_name()));
  }

  if (!is_before_first_step(values, optimizer->variables())) {
    if (model.built()) optimizer->build(model.trainable_weights());
  } else if (optimizer->variables().size() > values.size()) {
    values = with_fresh_slots(values, model);
    is_early = false;
  }

  const std::vector<Weight> variables = optimizer->variables();
  if (values.size() != variables.size()) {
    return misfit(
        text("it has {} variables, and this {} has {}. Its options or the set of frozen "
             "layers differ",
             values.size(), optimizer->class_name(), variables.size()));
  }
  if (is_early || !have_shapes_of(values, variables)) {
    std::vector<Tensor> ordered = from_early_order(values, variables);
    if (have_shapes_of(ordered, variables)) values = std::move(ordered);
  }
  OptimizerMatch match;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Weight& variable = variables[index];
    if (values[index].shape() != variable.shape()) {
      return misfit(text("its variable {} has shape {}, and {} has shape {}", index,
                         values[index].shape(), variable.path(), variable.shape()));
    }
    match.variables.push_back(
        {variable, cast(values[index], variable.dtype()).to(variable.device())});
  }
  return match;
}

}  // namespace cornu::internal
