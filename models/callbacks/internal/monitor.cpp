#include <cornu/models/callbacks/internal/monitor.h>

#include <algorithm>
#include <cmath>

#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/callbacks/learning_rate_control.h>
#include <cornu/models/callbacks/loggers.h>
#include <cornu/models/callbacks/stopping.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/fit_loop.h>
#include <cornu/models/training/internal/preflight.h>

namespace cornu::internal {

namespace {

constexpr std::string_view kValidation = "val_";

template <class... Classes>
bool is_one_of(const AnyCallback& callback) {
  return ((callback.get_if<Classes>() != nullptr) || ...);
}

[[noreturn]] void refuse(const Monitor& monitor, const std::vector<std::string>& known) {
  const bool lacks_data =
      monitor.name.starts_with(kValidation) && !CallbackList::loop_of(monitor.owner).validates();
  fail("{} monitors \"{}\", which is not among the logs: {}.{}", monitor.owner.class_name(),
       monitor.name, join(known),
       lacks_data ? " Give fit validation_data or validation_split." : "");
}

/// "val_f1_score[2]" gives "f1_score".
std::string_view stem_of(std::string_view name) {
  if (name.starts_with(kValidation)) name.remove_prefix(kValidation.size());
  return name.substr(0, name.find('['));
}

}  // namespace

std::optional<std::vector<std::string>> foreseen_logs(const Callback& callback, bool at_epoch_end) {
  const Model& model = *CallbackList::context_of(callback).model;
  if (!has_default_steps(model)) return std::nullopt;
  std::vector<std::string> names = compilation_of(model, "fit").log_names();
  if (!at_epoch_end) return names;
  const FitLoop& loop = CallbackList::loop_of(callback);
  for (std::size_t i = 0, count = names.size(); loop.validates() && i < count; ++i) {
    names.push_back("val_" + names[i]);
  }
  for (const AnyCallback& earlier : loop.callbacks()) {
    if (is_one_of<ReduceLROnPlateau, LearningRateScheduler>(earlier)) {
      if (names.back() != "learning_rate") names.emplace_back("learning_rate");
    } else if (!is_one_of<EarlyStopping, TerminateOnNaN, ModelCheckpoint, BackupAndRestore,
                          CSVLogger, TensorBoard>(earlier)) {
      return std::nullopt;
    }
    if (&*earlier == &callback) break;
  }
  return names;
}

void Monitor::check_mode(const std::string& mode) {
  if (mode == "auto" || mode == "min" || mode == "max") return;
  fail(R"(mode must be "auto", "min" or "max", but is "{}".)", mode);
}

void Monitor::check_ahead(bool at_epoch_end) const {
  const auto known = foreseen_logs(owner, at_epoch_end);
  if (!known) return;
  if (std::count(known->begin(), known->end(), name.substr(0, name.find('['))) == 0 &&
      std::count(known->begin(), known->end(), name) == 0) {
    refuse(*this, *known);
  }
  higher_is_better();
}

std::optional<double> Monitor::read(const Logs& logs) const {
  if (logs.contains(name)) return logs[name];
  if (name.starts_with(kValidation) && CallbackList::loop_of(owner).skipped_validation()) {
    return std::nullopt;
  }
  refuse(*this, logs.names());
}

bool Monitor::higher_is_better() const {
  if (mode != "auto") return mode == "max";
  const std::string_view stem = stem_of(name);
  const Model& model = *CallbackList::context_of(owner).model;
  for (const Compilation::LoggedMetric& logged : compilation_of(model, "fit").metrics) {
    const MetricDirection direction = logged.metric->direction();
    if (logged.name == stem && direction != MetricDirection::unknown) {
      return direction == MetricDirection::up;
    }
  }
  if (stem == "loss" || stem.ends_with("_loss")) return false;
  fail(R"({} cannot tell whether "{}" should rise or fall. Set mode to "max" or "min".)",
       owner.class_name(), name);
}

bool Monitor::improves(double value, std::optional<double> best) const {
  const bool higher = higher_is_better();
  if (!best) return !std::isnan(value);
  return higher ? value - std::abs(min_delta) > *best : value + std::abs(min_delta) < *best;
}

}  // namespace cornu::internal
