#include <cornu/models/saving/internal/optimizer_state.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {
namespace {

/// The step count and the learning rate: all that an optimizer has before it is built.
constexpr std::size_t kLeadingScalars = 2;

/// The class that a name such as "adam_3" stands for. Empty for one that a user made up.
std::string class_behind(std::string name) {
  name.erase(name.find_last_not_of("0123456789_") + 1);
  try {
    return AnyOptimizer(name)->class_name();
  } catch (const Error&) {
    return {};
  }
}

bool is_before_first_step(const std::vector<Tensor>& values) {
  return values.size() == kLeadingScalars && values[0].size() == 1 && values[0].item() == 0;
}

OptimizerMatch misfit(std::string reason) { return {{}, std::move(reason)}; }

}  // namespace

OptimizerMatch match_optimizer_state(const Model& model, std::vector<Tensor> values,
                                     const std::string& saved_as) {
  const AnyOptimizer optimizer = model.optimizer();
  // Counts and shapes cannot tell RMSprop's velocities from SGD's momenta.
  const std::string saved_class = saved_as == optimizer->name() ? "" : class_behind(saved_as);
  if (!saved_class.empty() && saved_class != optimizer->class_name()) {
    return misfit(
        text("it belongs to {}, and the model has {}", saved_class, optimizer->class_name()));
  }

  if (!is_before_first_step(values)) {
    if (model.built()) optimizer->build(model.trainable_weights());
  } else if (optimizer->variables().size() > kLeadingScalars) {
    // Going back to the start means the slots' first values too.
    const AnyOptimizer fresh = optimizer.recreate();
    fresh->build(model.trainable_weights());
    const std::vector<Weight> initial = fresh->variables();
    values.insert(values.end(), initial.begin() + kLeadingScalars, initial.end());
  }

  const std::vector<Weight> variables = optimizer->variables();
  if (values.size() != variables.size()) {
    return misfit(
        text("it has {} variables, and this {} has {}. Its options or the set of frozen "
             "layers differ",
             values.size(), optimizer->class_name(), variables.size()));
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
