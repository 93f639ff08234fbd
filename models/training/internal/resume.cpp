// The part of FitLoop that backs a run up, and takes it up again.

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/log.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/training/internal/backup.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/fit_loop.h>
#include <cornu/models/training/internal/preflight.h>
#include <cornu/models/training/internal/ranks.h>

namespace cornu::internal {

namespace {

using NamesCodec = ConfigCodec<std::vector<std::string>>;

Config shapes_of(const std::vector<Weight>& weights) {
  Config shapes = Config::list();
  for (const Weight& weight : weights)
    shapes.push_back(text("{} {}", weight.dtype(), weight.shape()));
  return shapes;
}

/// Those of a step of the user's own, for which a .keras file has no place.
std::vector<Weight> other_optimizer_variables(const Model& model) {
  std::vector<Weight> others;
  const AnyOptimizer compiled = model.optimizer();
  for (const AnyOptimizer& optimizer : model.optimizers()) {
    const std::vector<Weight> own = optimizer->variables();
    if (compiled.has_value() && own.front().is(compiled->variables().front())) continue;
    if (!optimizer->built()) {
      fail<StateError>(
          "BackupAndRestore needs to know the state of the optimizer \"{}\". Call its build, with "
          "the weights that it trains, before fit.",
          optimizer->name());
    }
    others.insert(others.end(), own.begin(), own.end());
  }
  return others;
}

std::vector<CarriedStates*> carried_states_of(const Model& model) {
  std::vector<CarriedStates*> states;
  for_each_layer(model, [&](const Layer& layer) {
    const auto* rnn = dynamic_cast<const RNN*>(&layer);
    if (rnn != nullptr && rnn->stateful()) states.push_back(&RecurrentAccess::state(*rnn).carried);
  });
  return states;
}

Config write_history(const History& history) {
  Config epochs = Config::list();
  for (std::size_t i = 0; i < history.epochs().size(); ++i) {
    // As lists, which keep their order in any JSON.
    Config values = Config::list();
    for (const auto& [name, value] : history.logs()[i])
      values.push_back(Config::list({name, value}));
    epochs.push_back(Config::map({{"epoch", history.epochs()[i]}, {"logs", values}}));
  }
  return epochs;
}

History read_history(const Config& epochs) {
  History history;
  for (const Config& epoch : epochs.as_list()) {
    Logs logs;
    for (const Config& entry : epoch.at("logs").as_list()) {
      const std::vector<Config>& pair = entry.as_list();
      if (pair.size() != 2) fail("a log must be a name and a value, but is {}.", entry);
      logs.set(pair[0].as_string(), pair[1].as_double());
    }
    history.append(epoch.at("epoch").as_integer(), logs);
  }
  return history;
}

/// The totals behind the logs of an epoch that is under way.
Config write_totals(const Compilation& compilation, TrainingState& state) {
  std::vector<std::string> outputs;
  outputs.reserve(compilation.outputs.size());
  for (const Compilation::Output& output : compilation.outputs) outputs.push_back(output.name);
  Config means = Config::list(), metrics = Config::map();
  for (const auto& [name, total, weight] : compilation.means) {
    means.push_back(Config::map({{"name", name}, {"total", state.put(total)}, {"weight", weight}}));
  }
  for (const Compilation::LoggedMetric& logged : compilation.metrics) {
    metrics.set(logged.name, state.put(logged.metric->variables()));
  }
  return Config::map(
      {{"outputs", NamesCodec::write(outputs)}, {"means", means}, {"metrics", metrics}});
}

void read_totals(const Config& totals, const TrainingState& state, const Model& model) {
  Compilation& compilation = compilation_of(model, "fit");
  const std::vector<std::string> outputs = NamesCodec::read(totals.at("outputs"));
  if (compilation.outputs.empty() && !outputs.empty()) compilation.bind(outputs);
  compilation.reset_logs();
  for (const Config& mean : totals.at("means").as_list()) {
    const auto [total] = state.get(mean.at("total")).unpack<1>();
    compilation.means.push_back(
        {mean.at("name").as_string(), total.to(model.device()), mean.at("weight").as_double()});
  }
  for (const Compilation::LoggedMetric& logged : compilation.metrics) {
    const Config* saved = totals.at("metrics").find(logged.name);
    if (saved != nullptr) logged.metric->set_variables(state.get(*saved));
  }
}

/// "EarlyStopping 0", "EarlyStopping 1": other callbacks may come and go between two runs.
std::vector<std::string> keys_for(const std::vector<AnyCallback>& callbacks) {
  std::vector<std::string> classes, keys;
  for (const AnyCallback& callback : callbacks) {
    const std::string name = callback->class_name();
    keys.push_back(text("{} {}", name, std::count(classes.begin(), classes.end(), name)));
    classes.push_back(name);
  }
  return keys;
}

}  // namespace

/// What two runs must agree on, for one to go on from the other.
Config FitLoop::outline() const {
  Config outline = training_.outline();
  const AnyOptimizer optimizer = model_.optimizer();
  outline.set("weights", shapes_of(model_.weights()));
  outline.set("stateful layers", carried_states_of(model_).size());
  outline.set("optimizer", optimizer.has_value() ? optimizer->class_name() : "none");
  if (optimizer.has_value()) outline.set("optimizer's state", shapes_of(optimizer->variables()));
  outline.set("other optimizers", shapes_of(other_optimizer_variables(model_)));
  return outline;
}

void FitLoop::back_up() {
  const bool stopping = request() == StopRequest::stop;
  batches_unsaved_ = 0;
  if (!is_chief()) return;
  const Compilation& compilation = compilation_of(model_, "fit");
  TrainingState state;
  Config carried = Config::list(), remembered = Config::map();
  for (const CarriedStates* states : carried_states_of(model_)) {
    carried.push_back(state.put(states->copies()));
  }
  const std::vector<std::string> keys = keys_for(callbacks());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto [values, tensors] = callbacks()[i]->save_state();
    if (values.is_null() && tensors.empty()) continue;
    remembered.set(keys[i], Config::map({{"values", values}, {"tensors", state.put(tensors)}}));
  }
  state.tree = Config::map({{"outline", outline()},
                            {"epoch", epoch_},
                            {"step", step_},
                            {"stopping", stopping},
                            {"history", write_history(history_)},
                            {"totals", step_ > 0 ? write_totals(compilation, state) : Config()},
                            {"data", training_.position()},
                            {"validation_data", validation_ ? validation_->position() : Config()},
                            {"random", journal_->save()},
                            {"recurrent_states", carried},
                            {"other_optimizers", state.put(other_optimizer_variables(model_))},
                            {"callbacks", remembered}});
  write_backup(*backup_, model_, state);
}

void FitLoop::resume(const LoadedBackup& backup) {
  const TrainingState& state = backup.state;
  const Config& tree = state.tree;
  Job* job = working_job();
  const std::int64_t batch_size = training_.batch_size();
  const std::int64_t rows = job != nullptr ? Shard::of(*job, batch_size).rows : batch_size;
  const Tensors first_batch = slice_samples(training_.preview().x, 0, rows);
  training_.seek(tree.at("data"));
  // Its first batch has been read ahead, which holds only for the first validation of a run.
  const Config& held_out = tree.at("validation_data");
  if (validation_ && !held_out.is_null()) validation_->seek(held_out);
  // The journal meets the layers' streams now, as there may be no step left to meet them in.
  // Whatever else this call changes is overwritten below.
  if (has_default_steps(model_)) model_.outputs(first_batch, {.training = true});

  for (const auto& [weight, value] : backup.weights) weight.assign(value);
  const std::vector<Weight> variables = other_optimizer_variables(model_);
  const Tensors values = state.get(tree.at("other_optimizers"));
  const std::vector<CarriedStates*> carried = carried_states_of(model_);
  const std::vector<Config>& saved = tree.at("recurrent_states").as_list();
  if (values.size() != variables.size() || saved.size() != carried.size()) {
    fail<FileError>("its training state is not whole.");
  }
  for (std::size_t i = 0; i < variables.size(); ++i) variables[i].assign(values[i]);
  for (std::size_t i = 0; i < carried.size(); ++i) {
    const Tensors states = state.get(saved[i]);
    carried[i]->reset();
    if (!states.empty()) carried[i]->keep(states);
    carried[i]->move_to(model_.device());
  }

  epoch_ = tree.at("epoch").as_integer();
  step_ = tree.at("step").as_integer();
  if (epoch_ < 0 || step_ < 0) fail<FileError>("it is at step {} of epoch {}.", step_, epoch_);
  history_ = read_history(tree.at("history"));
  if (step_ > 0) read_totals(tree.at("totals"), state, model_);
  if (tree.at("stopping").as_bool()) model_.stop_training();
  const std::vector<std::string> keys = keys_for(callbacks());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const Config* kept = tree.at("callbacks").find(keys[i])) {
      callbacks()[i]->load_state({kept->at("values"), state.get(kept->at("tensors"))});
    }
  }
  journal_->restore(tree.at("random"));
}

void FitLoop::resume_or_begin() {
  if (!model_.built()) {
    fail<StateError>("BackupAndRestore needs the weights of \"{}\". Call it on a batch before fit.",
                     model_.name());
  }
  if (model_.optimizer().has_value()) model_.optimizer()->build(model_.trainable_weights());
  const std::optional<LoadedBackup> backup = read_backup(*backup_, model_, outline());
  if (!backup) {
    // This finds a folder that cannot be written, and keeps weights that were drawn with no seed.
    back_up();
    return;
  }
  while_loading(backup->path, [&] { resume(*backup); });
  if (progress_) {
    progress_->say(
        text("Resuming from \"{}\", after {} epochs and {} steps.", backup->path, epoch_, step_));
  }
}

}  // namespace cornu::internal
