#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>

#include <cornu/models/training/internal/observer.h>

namespace cornu::internal {

/// Where progress is shown, and the clock that times it.
struct Console {
  std::ostream* stream = nullptr;
  bool is_terminal = false;
  std::function<std::size_t()> columns;
  std::function<double()> seconds;

  static Console standard_error();
};

/// Writes a line at the end of each epoch. Until then, a terminal shows a bar in its place.
class Progress final : public Observer {
 public:
  /// `epochs` is the number of the last, or nothing for an evaluation.
  Progress(Console console, std::optional<std::int64_t> epochs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Ends a bar's line, so that the error which cut the epoch short gets a line of its own.
  ~Progress() override;

  void on_epoch_begin(std::int64_t epoch, std::optional<std::int64_t> steps) override;
  void on_batch_end(std::int64_t steps_done, const std::function<Logs()>& logs) override;
  void on_epoch_end(std::int64_t epoch, const Logs& logs) override;

 private:
  std::string position() const;
  void write(const std::string& text) const;

  Console console_;
  std::optional<std::int64_t> epochs_;
  std::string title_;
  std::optional<std::int64_t> steps_;
  std::int64_t steps_done_ = 0;
  double began_ = 0;
  double first_step_ended_ = 0;
  double last_step_ended_ = 0;
  std::optional<double> bar_drawn_;
};

}  // namespace cornu::internal
