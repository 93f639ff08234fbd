#include <cornu/models/training/internal/compilation.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/losses/internal/requested_name.h>

namespace cornu::internal {

namespace {

using Names = std::vector<std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string outputs_phrase(const Names& outputs) {
  if (outputs.size() == 1) return "the model's one output";
  return text("each of the model's {} outputs{}", outputs.size(),
              outputs.front().empty() ? "" : " (" + join(outputs) + ")");
}

std::string label_of(const std::vector<Compilation::Output>& outputs, std::size_t index) {
  const std::string& name = outputs[index].name;
  return name.empty() ? text("Output {}", index) : text("The output \"{}\"", name);
}

/// The named `values` in the order of `outputs`, with `absent` for an output that is left out.
template <class T>
std::vector<T> by_name(const std::vector<T>& values, const Names& names, const Names& outputs,
                       std::string_view role, const T& absent) {
  if (names.size() != values.size()) fail("{} must name all of its entries, or none.", role);
  std::vector<T> placed(outputs.size(), absent);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!contains(outputs, names[i])) {
      fail("{} names the output \"{}\", which the model lacks. {}", role, names[i],
           outputs.front().empty() ? "Its outputs have no names, so list them by position."
                                   : suggestion(names[i], outputs));
    }
    if (std::count(names.begin(), names.end(), names[i]) > 1) {
      fail("{} names the output \"{}\" twice.", role, names[i]);
    }
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      if (outputs[output] == names[i]) placed[output] = values[i];
    }
  }
  return placed;
}

/// A value for each output. If `one_serves_all`, a single one is repeated.
template <class T, class Values>
std::vector<T> spread(const Values& values, const Names& outputs, std::string_view role,
                      bool one_serves_all, const T& absent = {}) {
  if (!values.names().empty()) return by_name<T>(values, values.names(), outputs, role, absent);
  if (values.size() == outputs.size()) return values;
  if (values.empty()) return std::vector<T>(outputs.size(), absent);
  if (values.size() == 1 && one_serves_all) return std::vector<T>(outputs.size(), values.front());
  fail("{} must hold an entry for {}, or name them, but holds {}.", role, outputs_phrase(outputs),
       values.size());
}

std::vector<Metrics> spread_metrics(const PerOutput<Metrics>& given, const Names& outputs,
                                    std::string_view role) {
  if (outputs.size() > 1 || !given.names().empty()) {
    return spread<Metrics>(given, outputs, role, false);
  }
  Metrics all;
  for (const Metrics& group : given) all.insert(all.end(), group.begin(), group.end());
  return std::vector<Metrics>(1, all);
}

/// Adds `stem` to `taken`, with a number if it is there already.
std::string claim(Names& taken, const std::string& stem) {
  std::string name = stem;
  spend(Cost::glances, taken.size());
  for (int repeat = 1; contains(taken, name); ++repeat) {
    spend(Cost::glances, taken.size());
    name = text("{}_{}", stem, repeat);
  }
  return taken.emplace_back(std::move(name));
}

std::vector<Compilation::Output> outputs_for(const CompileOptions& options, const Names& names,
                                             Names& taken) {
  const auto losses = spread<AnyLoss>(options.loss, names, "loss", true);
  const auto weights = spread<double>(options.loss_weights, names, "loss_weights", false, 1.0);
  const bool several = std::count_if(losses.begin(), losses.end(),
                                     [](const AnyLoss& loss) { return loss.has_value(); }) > 1;
  std::vector<Compilation::Output> outputs;
  for (std::size_t i = 0; i < names.size(); ++i) {
    outputs.push_back({names[i], losses[i], weights[i], {}});
    if (!several || !losses[i].has_value()) continue;
    std::string stem = names[i].empty() ? RequestedName::of(*losses[i]) : names[i];
    if (stem.empty()) stem = losses[i]->name();
    outputs.back().logged_as = claim(taken, stem + "_loss");
  }
  return outputs;
}

/// Keras's names: the output's comes first, a weighted metric whose name is taken gets a prefix,
/// and any repeat a number.
std::vector<Compilation::LoggedMetric> metrics_for(const CompileOptions& options,
                                                   const Names& names, Names& taken) {
  std::vector<Compilation::LoggedMetric> logged;
  for (const bool weighted : {false, true}) {
    const std::vector<Metrics> groups =
        weighted ? spread_metrics(options.weighted_metrics, names, "weighted_metrics")
                 : spread_metrics(options.metrics, names, "metrics");
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::string prefix = names.size() == 1 || names[i].empty() ? "" : names[i] + "_";
      for (const AnyMetric& metric : groups[i]) {
        std::string stem = prefix + metric->name();
        if (weighted && contains(taken, stem)) stem = text("{}weighted_{}", prefix, metric->name());
        // A name stands for a new metric each time it is used, so no two share their totals.
        const std::string& requested = RequestedName::of(*metric);
        logged.push_back(
            {claim(taken, stem), requested.empty() ? metric : AnyMetric(requested), i, weighted});
      }
    }
  }
  return logged;
}

}  // namespace

void Compilation::bind(const Names& names) {
  Names taken{"loss"};
  std::vector<Output> bound = outputs_for(options, names, taken);
  metrics = metrics_for(options, names, taken);
  outputs = std::move(bound);
}

void Compilation::bind_to(const Tensors& y_pred) {
  if (y_pred.empty()) fail("y_pred must hold the model's outputs, but holds none.");
  if (outputs.empty()) bind(y_pred.names().empty() ? Names(y_pred.size()) : y_pred.names());
  if (y_pred.size() != outputs.size()) {
    fail("y_pred must hold the model's {} outputs, but holds {}.", outputs.size(), y_pred.size());
  }
}

Compilation::Targets Compilation::targets_of(const Batch& batch) const {
  Names names;
  std::vector<std::size_t> with_loss;
  for (const Output& output : outputs) {
    if (output.loss.has_value()) with_loss.push_back(names.size());
    names.push_back(output.name);
  }
  const auto aligned = [&](const Tensors& given, std::string_view role, bool one_serves_all) {
    const bool only_those_with_a_loss = given.names().empty() && given.size() == with_loss.size() &&
                                        !(one_serves_all && given.size() == 1);
    if (!only_those_with_a_loss) return Tensors(spread<Tensor>(given, names, role, one_serves_all));
    Tensors placed;
    placed.resize(names.size());
    for (std::size_t i = 0; i < given.size(); ++i) placed[with_loss[i]] = given[i];
    return placed;
  };
  Targets targets{aligned(batch.y, "y", false),
                  aligned(batch.sample_weight, "sample_weight", true)};

  const auto require_target = [&](std::size_t output, std::string_view user) {
    if (targets.y[output].defined()) return;
    fail("{} has a {}, so it needs targets, but its y is undefined.", label_of(outputs, output),
         user);
  };
  for (const std::size_t output : with_loss) require_target(output, "loss");
  for (const LoggedMetric& logged : metrics) require_target(logged.output, "metric");
  return targets;
}

void Compilation::blame(std::size_t output, Error& error) const {
  if (outputs.size() > 1) error.add_context(label_of(outputs, output));
}

void Compilation::reset_logs() {
  for (const LoggedMetric& logged : metrics) logged.metric->reset_state();
  means.clear();
}

Logs Compilation::logs() const {
  Logs logs;
  for (const bool total : {true, false}) {
    for (const Mean& mean : means) {
      if ((mean.name == "loss") != total) continue;
      logs.set(mean.name, mean.weight == 0 ? 0 : mean.total.item() / mean.weight);
    }
  }
  for (const LoggedMetric& logged : metrics) {
    const std::vector<double> values = logged.metric->result().to_vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      logs.set(values.size() == 1 ? logged.name : text("{}[{}]", logged.name, i), values[i]);
    }
  }
  return logs;
}

Names Compilation::log_names() const {
  Names names{"loss"};
  for (const Output& output : outputs) {
    if (!output.logged_as.empty()) names.push_back(output.logged_as);
  }
  for (const LoggedMetric& logged : metrics) names.push_back(logged.name);
  return names;
}

Compilation& compilation_of(const Model& model, std::string_view verb) {
  Compilation* compilation = ModelAccess::state(model).compilation.get();
  if (compilation == nullptr) {
    fail<StateError>(
        "The model \"{}\" must be compiled before {}, as in "
        "model.compile({{.optimizer = \"adam\", .loss = \"mse\"}}).",
        model.name(), verb);
  }
  return *compilation;
}

}  // namespace cornu::internal
