#include <cornu/models/training/internal/progress.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {

namespace {

constexpr double kSecondsBetweenDraws = 0.1;
constexpr std::int64_t kBarWidth = 16;
constexpr std::string_view kEraseRest = "\x1b[K";
constexpr std::string_view kSeparator = " - ";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string whole_seconds(double seconds) {
  const auto total = static_cast<std::int64_t>(std::ceil(seconds));
  if (total < 60) return text("{}s", total);
  if (total < 3600) return text("{}m{:02}s", total / 60, total % 60);
  return text("{}h{:02}m", total / 3600, total / 60 % 60);
}

std::string duration(double seconds) {
  if (seconds < 1e-3) return text("{:.0f}us", seconds * 1e6);
  if (seconds < 1) return text("{:.0f}ms", seconds * 1e3);
  return seconds < 60 ? text("{:.1f}s", seconds) : whole_seconds(seconds);
}

/// A line that wraps cannot be drawn over. Whole values are dropped, rather than some digits.
std::string fitted(std::string line, std::size_t columns) {
  const std::size_t room = std::max<std::size_t>(columns, 1) - 1;
  if (line.size() > room) line.resize(std::min(line.rfind(kSeparator, room), room));
  return line;
}

}  // namespace

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Console Console::standard_error() {
  const char* kind = std::getenv("TERM");
  const bool can_erase = !kind || std::string_view(kind) != "dumb";
  return {&std::cerr, isatty(STDERR_FILENO) == 1 && can_erase, terminal_columns, steady_seconds};
}

Progress::Progress(Console console, std::optional<std::int64_t> epochs)
    : console_(std::move(console)), epochs_(epochs) {}

Progress::~Progress() {
  if (bar_drawn_) write("\n");
}

void Progress::on_epoch_begin(std::int64_t epoch, std::optional<std::int64_t> steps,
                              std::int64_t steps_done) {
  title_ = epochs_ ? text("Epoch {}/{}", epoch + 1, *epochs_) : "Evaluation";
  steps_ = steps;
  steps_done_ = steps_done;
  steps_before_ = steps_done;
  began_ = last_step_ended_ = console_.seconds();
}

void Progress::on_batch_end(std::int64_t steps_done, const std::function<Logs()>& logs) {
  steps_done_ = steps_done;
  const double now = last_step_ended_ = console_.seconds();
  if (steps_done == steps_before_ + 1) first_step_ended_ = now;
  if (!console_.is_terminal) return;
  // The last step is always drawn, as the bar stays up during validation.
  if (bar_drawn_ && now - *bar_drawn_ < kSecondsBetweenDraws && steps_done != steps_) return;
  const std::string line = text("{} {}{}{}", title_, position(), kSeparator, logs());
  write(text("\r{}{}", fitted(line, console_.columns()), kEraseRest));
  bar_drawn_ = now;
}

void Progress::on_epoch_end(const Logs& logs) {
  const double per_step =
      (last_step_ended_ - began_) / static_cast<double>(std::max<std::int64_t>(steps_timed(), 1));
  erase_bar();
  write(text("{} - {} - {}/step - {}\n", title_, duration(console_.seconds() - began_),
             duration(per_step), logs));
}

void Progress::say(std::string_view line) {
  erase_bar();
  write(text("{}\n", line));
}

void Progress::erase_bar() {
  if (bar_drawn_) write(text("\r{}", kEraseRest));
  bar_drawn_.reset();
}

std::string Progress::position() const {
  if (!steps_) return text("step {}", steps_done_);
  const std::int64_t total = std::max(*steps_, steps_done_);
  const std::string filled(kBarWidth * steps_done_ / total, '=');
  std::string bar = text("[{:.<{}}] {:>{}}/{}", filled, kBarWidth, steps_done_,
                         std::to_string(total).size(), total);
  // The first step also shuffles and allocates, so it says little about the rest.
  if (steps_timed() < 2) return bar;
  const double pace =
      (last_step_ended_ - first_step_ended_) / static_cast<double>(steps_timed() - 1);
  return text("{} ETA {}", bar, whole_seconds(pace * static_cast<double>(total - steps_done_)));
}

void Progress::write(const std::string& text) const { *console_.stream << text << std::flush; }

std::unique_ptr<Progress> progress_for(int verbose, std::optional<std::int64_t> epochs) {
  if (verbose < 0 || verbose > 2) fail("verbose must be 0, 1 or 2, but is {}.", verbose);
  if (verbose == 0 || !is_chief()) return nullptr;
  Console console = Console::standard_error();
  if (verbose == 2) console.is_terminal = false;
  return std::make_unique<Progress>(std::move(console), epochs);
}

}  // namespace cornu::internal
