#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <cornu/models/training/history.h>

namespace cornu::internal {

double steady_seconds();

/// Where progress is shown, and the clock that times it.
struct Console {
  std::ostream* stream = nullptr;
  bool is_terminal = false;
  std::function<std::size_t()> columns;
  std::function<double()> seconds;

  static Console standard_error();
};

/// Writes a line at the end of each epoch. Until then, a terminal shows a bar in its place.
class Progress {
 public:
  /// `epochs` is the number of the last, or nothing for an evaluation.
  Progress(Console console, std::optional<std::int64_t> epochs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Ends a bar's line, so that the error which cut the epoch short gets a line of its own.
  ~Progress();

  /// `steps_done` is not 0 in an epoch that is resumed.
  void on_epoch_begin(std::int64_t epoch, std::optional<std::int64_t> steps,
                      std::int64_t steps_done = 0);
  /// `logs` waits for the device, so it is called only to draw.
  void on_batch_end(std::int64_t steps_done, const std::function<Logs()>& logs);
  void on_epoch_end(const Logs& logs);
  /// Writes a line in the place of the bar, which the next step draws again.
  void say(std::string_view line);

 private:
  std::int64_t steps_timed() const { return steps_done_ - steps_before_; }
  void erase_bar();
  std::string position() const;
  void write(const std::string& text) const;

  Console console_;
  std::optional<std::int64_t> epochs_;
  std::string title_;
  std::optional<std::int64_t> steps_;
  std::int64_t steps_done_ = 0;
  std::int64_t steps_before_ = 0;
  double began_ = 0;
  double first_step_ended_ = 0;
  double last_step_ended_ = 0;
  std::optional<double> bar_drawn_;
};

/// What `verbose` asks for, on standard error: null for 0.
std::unique_ptr<Progress> progress_for(int verbose, std::optional<std::int64_t> epochs);

}  // namespace cornu::internal
