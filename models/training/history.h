#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/models/file_path.h>

namespace cornu {

/// Numbers by name: "loss", then the metrics. `for (const auto& [name, value] : logs)` visits them.
class Logs {
 public:
  /// A name and its value.
  using Entry = std::pair<std::string, double>;

  /// An unknown name is an error that lists the known ones.
  double operator[](std::string_view name) const;
  bool contains(std::string_view name) const;
  std::vector<std::string> names() const;
  /// Adds a value, or replaces the one of that name.
  void set(std::string_view name, double value);

  std::size_t size() const { return entries_.size(); }
  std::vector<Entry>::const_iterator begin() const { return entries_.begin(); }
  std::vector<Entry>::const_iterator end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

///@{
/// "loss: 0.6931 - accuracy: 0.5000"
std::string to_string(const Logs& logs);
std::ostream& operator<<(std::ostream& stream, const Logs& logs);
///@}

/// Options of `History::plot` and `History::to_svg`.
struct HistoryPlotOptions {
  /// What to draw, each with its "val_" twin in a panel of its own. By default everything.
  std::vector<std::string> names = {};
  std::string title = {};
};

/// What `fit` measured, epoch by epoch. Names that begin with "val_" come from validation.
class History {
 public:
  // A temporary gives copies, so that `for (double loss : model.fit(x, y)["loss"])` is safe.

  ///@{
  /// A value for each epoch that measured it. An unknown name is an error that lists the known
  /// ones.
  const std::vector<double>& operator[](std::string_view name) const&;
  std::vector<double> operator[](std::string_view name) const&& { return (*this)[name]; }
  ///@}
  /// Whether any epoch measured it.
  bool contains(std::string_view name) const;
  ///@{
  /// What was measured, in the order in which it first was.
  const std::vector<std::string>& names() const& { return names_; }
  std::vector<std::string> names() const&& { return names_; }
  ///@}
  ///@{
  /// The numbers of the epochs that ran, counted from 0.
  const std::vector<std::int64_t>& epochs() const& { return epochs_; }
  std::vector<std::int64_t> epochs() const&& { return epochs_; }
  ///@}
  ///@{
  /// All that was measured in each of `epochs`.
  const std::vector<Logs>& logs() const& { return logs_; }
  std::vector<Logs> logs() const&& { return logs_; }
  ///@}

  /// The curves, as an SVG image.
  std::string to_svg(const HistoryPlotOptions& options = {}) const;
  /// Writes that image to a file whose name ends in ".svg".
  void plot(const FilePath& path, const HistoryPlotOptions& options = {}) const;

  /// Adds an epoch, for a training loop of your own.
  void append(std::int64_t epoch, const Logs& logs);

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<double>> series_;
  std::vector<std::int64_t> epochs_;
  std::vector<Logs> logs_;
};

}  // namespace cornu
