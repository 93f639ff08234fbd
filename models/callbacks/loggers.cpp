#include <cornu/models/callbacks/loggers.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/models/callbacks/internal/event_file.h>
#include <cornu/models/callbacks/internal/output_files.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/progress.h>

namespace cornu {

using namespace internal;

namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kValidation = "val_";

/// As in Keras, validation gets its columns even if the first epoch had none.
Names columns_for(const Logs& logs) {
  Names columns = logs.names();
  std::sort(columns.begin(), columns.end());
  const auto validates = [](const std::string& name) { return name.starts_with(kValidation); };
  if (std::any_of(columns.begin(), columns.end(), validates)) return columns;
  columns.reserve(2 * logs.size());
  for (std::size_t i = 0; i < logs.size(); ++i) columns.push_back("val_" + columns[i]);
  return columns;
}

/// A name may come from a file, and a spreadsheet would run one that begins like a formula.
std::string title_for(const std::string& name) {
  const std::size_t first = name.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && name.find_first_of("=+-@") == first;
  return (is_formula ? "'" : "") + plain_text(name);
}

/// As in Python, so that a column of whole numbers still reads as real.
std::string cell_for(double value) {
  if (std::isnan(value)) return "nan";
  const std::string digits = text("{}", value);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string row_of(Names cells, const std::string& separator) {
  for (std::string& cell : cells) {
    if (cell.find_first_of(separator + "\"\r\n") == std::string::npos) continue;
    std::string quoted = "\"";
    for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
    cell = quoted + '"';
  }
  return join(cells, separator) + "\r\n";
}

}  // namespace

CSVLogger::CSVLogger(const FilePath& filename, CSVLoggerOptions options)
    : filename_(filename.string()), options_(std::move(options)) {
  const std::string& separator = options_.separator;
  if (separator.size() != 1 || separator.find_first_of("\"\r\n") == 0) {
    fail("separator must be one character, and no quote or line break, but is \"{}\".", separator);
  }
}

void CSVLogger::on_train_begin() const {
  append_to(filename_, "");
  *state_ = {};
  state_->kept = static_cast<std::int64_t>(cut_to(filename_, options_.append ? INT64_MAX : 0));
}

void CSVLogger::on_epoch_end(std::int64_t epoch, Logs& logs) const {
  State& state = *state_;
  std::string rows;
  if (state.added.empty()) {
    state.columns = columns_for(logs);
    Names header{"epoch"};
    std::transform(state.columns.begin(), state.columns.end(), std::back_inserter(header),
                   title_for);
    if (state.kept == 0) rows = row_of(header, options_.separator);
  }
  Names cells{std::to_string(epoch)};
  for (const std::string& name : state.columns) {
    cells.push_back(logs.contains(name) ? cell_for(logs[name]) : "NA");
  }
  rows += row_of(cells, options_.separator);
  append_to(filename_, rows);
  state.added += rows;
}

CallbackState CSVLogger::save_state() const {
  return {Config::map({{"kept", state_->kept},
                       {"added", state_->added},
                       {"columns", ConfigCodec<Names>::write(state_->columns)}})};
}

void CSVLogger::load_state(const CallbackState& state) const {
  const Config& values = state.values;
  *state_ = {values.at("kept").as_integer(), values.at("added").as_string(),
             ConfigCodec<Names>::read(values.at("columns"))};
  // The rows that came after the backup are about to be written again.
  cut_to(filename_, state_->kept);
  append_to(filename_, state_->added);
}

TensorBoard::TensorBoard(TensorBoardOptions options) : options_(std::move(options)) {
  if (options_.log_dir.string().empty()) fail("log_dir must name a folder, but is empty.");
}

const std::string& TensorBoard::validation_file() const {
  std::string& file = state_->validation_file;
  if (file.empty()) file = start_event_file(options_.log_dir.string() + "/validation");
  return file;
}

void TensorBoard::start_clock() const {
  state_->timed_from = steady_seconds();
  state_->batches_untimed = state_->batches;
}

void TensorBoard::on_train_begin() const {
  *state_ = {};
  state_->train_file = start_event_file(options_.log_dir.string() + "/train");
}

void TensorBoard::on_epoch_begin(std::int64_t /*epoch*/) const { start_clock(); }

void TensorBoard::on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& logs) const {
  const std::int64_t done = ++state_->batches;
  const std::optional<std::int64_t> period = options_.update_freq.batches();
  if (period && done % *period == 0) add_scalars(state_->train_file, done, logs, "batch_");
}

void TensorBoard::on_epoch_end(std::int64_t epoch, Logs& logs) const {
  Logs training, validation;
  for (const auto& [name, value] : logs) {
    if (name.starts_with(kValidation)) {
      validation.set(name.substr(kValidation.size()), value);
    } else {
      training.set(name, value);
    }
  }
  if (const AnyOptimizer optimizer = model().optimizer(); optimizer.has_value()) {
    training.set("learning_rate", optimizer->learning_rate());
  }
  if (options_.write_steps_per_second) {
    const auto steps = static_cast<double>(state_->batches - state_->batches_untimed);
    training.set("steps_per_second", steps / (steady_seconds() - state_->timed_from));
  }
  add_scalars(state_->train_file, epoch, training, "epoch_");
  if (validation.size() > 0) add_scalars(validation_file(), epoch, validation, "epoch_");
}

void TensorBoard::on_test_end(const Logs& logs) const {
  const AnyOptimizer optimizer = model().optimizer();
  add_scalars(validation_file(), optimizer.has_value() ? optimizer->iterations() : 0, logs,
              "evaluation_", "_vs_iterations");
}

CallbackState TensorBoard::save_state() const { return {state_->batches}; }

void TensorBoard::load_state(const CallbackState& state) const {
  state_->batches = state.values.as_integer();
  start_clock();
}

}  // namespace cornu
