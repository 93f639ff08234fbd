#include <cornu/models/callbacks/checkpoints.h>

#include <fmt/args.h>
#include <fmt/format.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/internal/monitor.h>
#include <cornu/models/callbacks/internal/output_files.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/backup.h>

namespace cornu {

using namespace internal;

namespace {

/// Python's format and fmt's agree on all that a file's name needs.
std::string filled_in(const std::string& pattern, std::int64_t epoch,
                      std::optional<std::int64_t> batch, const Logs& logs) {
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  values.push_back(fmt::arg("epoch", epoch + 1));
  if (batch) values.push_back(fmt::arg("batch", *batch + 1));
  for (const auto& [name, value] : logs) values.push_back(fmt::arg(name.c_str(), value));
  try {
    return fmt::vformat(pattern, values);
  } catch (const fmt::format_error& error) {
    fail("ModelCheckpoint cannot fill in \"{}\": {}. It may use epoch, {}{}.", pattern,
         error.what(), batch ? "batch, " : "", join(logs.names()));
  }
}

}  // namespace

ModelCheckpoint::ModelCheckpoint(const FilePath& filepath, ModelCheckpointOptions options)
    : filepath_(filepath.string()), options_(std::move(options)) {
  Monitor::check_mode(options_.mode);
  const bool names_weights = filepath_.ends_with(".weights.h5");
  const bool names_model =
      !names_weights && (filepath_.ends_with(".keras") || filepath_.ends_with(".h5"));
  if (options_.save_weights_only ? !names_weights : !names_model) {
    fail("ModelCheckpoint needs a name that ends in {}, but got \"{}\".",
         options_.save_weights_only ? ".weights.h5, as save_weights_only is set"
                                    : ".keras or .h5, or else save_weights_only",
         filepath_);
  }
  state_->best = options_.initial_value_threshold;
}

void ModelCheckpoint::on_train_begin() const {
  const bool by_epoch = !options_.save_freq.batches();
  if (options_.save_best_only)
    Monitor{*this, options_.monitor, options_.mode}.check_ahead(by_epoch);
  if (const auto names = foreseen_logs(*this, by_epoch)) {
    Logs logs;
    for (const std::string& name : *names) logs.set(name, 0);
    filled_in(filepath_, 0, options_.save_freq.batches(), logs);
  }
  const std::size_t field = filepath_.find('{');
  require_writable(field == std::string::npos ? filepath_ : filepath_.substr(0, field) + "0.keras");
  if (options_.save_weights_only || !model().built()) return;
  try {
    static_cast<void>(model().to_json());
  } catch (Error& error) {
    error.add_context("ModelCheckpoint could save only the weights of this model");
    throw;
  }
}

void ModelCheckpoint::on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const {
  const std::optional<std::int64_t> period = options_.save_freq.batches();
  if (!period || ++state_->batches_unsaved < *period) return;
  state_->batches_unsaved = 0;
  save(batch, logs);
}

void ModelCheckpoint::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) const {
  if (!options_.save_freq.batches()) save(std::nullopt, logs);
}

void ModelCheckpoint::save(std::optional<std::int64_t> batch, const Logs& logs) const {
  const std::int64_t epoch = current_epoch();
  std::optional<double> value = best();
  if (options_.save_best_only) {
    const Monitor monitor{*this, options_.monitor, options_.mode};
    value = monitor.read(logs);
    if (!value) return;
    if (!monitor.improves(*value, best())) {
      if (options_.verbose > 0) print(text("Epoch {}: {} is no better.", epoch + 1, monitor.name));
      return;
    }
  }
  const std::string path = filled_in(filepath_, epoch, batch, logs);
  make_folder_for(path);
  if (options_.save_weights_only) {
    model().save_weights(path);
  } else {
    model().save(path);
  }
  state_->best = value;
  if (options_.verbose > 0) print(text("Epoch {}: saved \"{}\".", epoch + 1, path));
}

CallbackState ModelCheckpoint::save_state() const {
  return {Config::map(
      {{"best", MaybeNumber::write(best())}, {"batches_unsaved", state_->batches_unsaved}})};
}

void ModelCheckpoint::load_state(const CallbackState& state) const {
  *state_ = {MaybeNumber::read(state.values.at("best")),
             state.values.at("batches_unsaved").as_integer()};
}

BackupAndRestore::BackupAndRestore(const FilePath& backup_dir,
                                   const BackupAndRestoreOptions& options)
    : backup_dir_(backup_dir.string()), options_(options) {
  if (backup_dir_.empty()) fail("backup_dir must name a folder, but is empty.");
}

void BackupAndRestore::remove() const { remove_backup(backup_dir_); }

}  // namespace cornu
