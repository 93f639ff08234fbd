// A History as an SVG image: a panel for each measure, with its validation twin.

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/training/history.h>

namespace cornu {

using internal::fail;
using internal::text;

namespace {

constexpr std::size_t kColumns = 2;
constexpr double kPanelWidth = 440, kPanelHeight = 290, kTitleHeight = 36;
// The edges of the plot, within its panel.
constexpr double kLeft = 70, kRight = 420, kTop = 50, kBottom = 245;
constexpr std::size_t kMostMarkers = 40;

struct Style {
  std::string_view colour;
  std::string_view dashes;
};
constexpr Style kTraining{"#0072b2", "none"}, kValidation{"#d55e00", "6 3"};

std::string escaped(std::string_view words) {
  std::string result;
  for (const char letter : internal::plain_text(words)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? text("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

std::string label(double x, double y, std::string_view words, std::string_view attributes) {
  return text("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, escaped(words));
}

/// A range of values with round ticks, and the stretch of the image that shows it.
class Axis {
 public:
  Axis(double low, double high, double from, double to, bool whole) : from_(from), to_(to) {
    if (high - low <= 1e-6 * std::abs(high)) {
      const double margin = whole || high == 0 ? 1 : std::abs(high) / 10;
      low -= margin;
      high += margin;
    }
    const double rough = std::max((high - low) / 6, whole ? 1.0 : 1e-300);
    const double power = std::pow(10.0, std::floor(std::log10(rough)));
    for (const double factor : {10.0, 5.0, 2.0, 1.0}) {
      if (factor * power >= rough) step_ = factor * power;
    }
    low_ = whole ? low : std::floor(low / step_) * step_;
    high_ = whole ? high : std::ceil(high / step_) * step_;
  }

  double place(double value) const {
    return from_ + (value - low_) / (high_ - low_) * (to_ - from_);
  }
  std::vector<double> ticks() const {
    std::vector<double> values;
    const auto last = std::llround(std::floor(high_ / step_ + 1e-6));
    for (auto i = std::llround(std::ceil(low_ / step_ - 1e-6)); i <= last; ++i) {
      values.push_back(static_cast<double>(i) * step_);
    }
    return values;
  }

 private:
  double from_, to_;
  double low_ = 0, high_ = 1, step_ = 1;
};

bool is_drawable(double value) { return std::abs(value) < 1e300; }

/// A value that is not finite leaves a gap.
std::string curve(const History& history, const std::string& name, const Axis& across,
                  const Axis& up, const Style& style) {
  std::string path, markers;
  bool joined = false;
  for (std::size_t i = 0; i < history.epochs().size(); ++i) {
    if (!history.logs()[i].contains(name)) continue;
    const double value = history.logs()[i][name];
    if (is_drawable(value)) {
      const double x = across.place(static_cast<double>(history.epochs()[i] + 1));
      path += text("{}{:.1f} {:.1f}", joined ? "L" : "M", x, up.place(value));
      if (history[name].size() <= kMostMarkers || !joined) {
        markers += text("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.5\" fill=\"{}\"/>\n", x,
                        up.place(value), style.colour);
      }
    }
    joined = is_drawable(value);
  }
  return text(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\" stroke-dasharray=\"{}\"/>\n{}",
      path, style.colour, style.dashes, markers);
}

std::string panel(const History& history, const std::string& name) {
  std::vector<std::string> names{name};
  if (history.contains("val_" + name)) names.push_back("val_" + name);
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const std::string& drawn : names) {
    for (const double value : history[drawn]) {
      if (!is_drawable(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (low > high) low = high = 0;
  const auto [first, last] = std::minmax_element(history.epochs().begin(), history.epochs().end());
  const Axis across(static_cast<double>(*first + 1), static_cast<double>(*last + 1), kLeft, kRight,
                    true);
  const Axis up(low, high, kBottom, kTop, false);

  std::string svg = label(kLeft, 22, name, R"(font-size="14" font-weight="bold")");
  for (const double tick : up.ticks()) {
    svg += text("<path d=\"M{} {:.1f}H{}\" stroke=\"#e0e0e0\"/>\n", kLeft, up.place(tick), kRight);
    svg += label(kLeft - 8, up.place(tick) + 4, text("{:.8g}", tick), R"(text-anchor="end")");
  }
  constexpr std::string_view kCentred = R"(text-anchor="middle")";
  for (const double tick : across.ticks()) {
    svg += label(across.place(tick), kBottom + 18, text("{:.0f}", tick), kCentred);
  }
  svg += label((kLeft + kRight) / 2, kBottom + 36, "epoch", kCentred);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Style& style = names[i].starts_with("val_") ? kValidation : kTraining;
    svg += curve(history, names[i], across, up, style);
    if (names.size() == 1) continue;
    const double x = kLeft + 100 * static_cast<double>(i);
    svg +=
        text("<path d=\"M{} 36h22\" stroke=\"{}\" stroke-width=\"2\" stroke-dasharray=\"{}\"/>\n",
             x, style.colour, style.dashes);
    svg += label(x + 28, 40, i == 0 ? "training" : "validation", "");
  }
  return svg;
}

}  // namespace

std::string History::to_svg(const HistoryPlotOptions& options) const {
  if (names_.empty()) fail<StateError>("This History has no logs to plot, as no epoch ran.");
  std::vector<std::string> shown = options.names;
  for (const std::string& name : names_) {
    const bool is_twin = name.starts_with("val_") && contains(name.substr(4));
    if (options.names.empty() && !is_twin) shown.push_back(name);
  }
  const auto count = [](std::size_t number) { return static_cast<double>(number); };
  const double top = options.title.empty() ? 0 : kTitleHeight;
  const double width = kPanelWidth * count(std::min(shown.size(), kColumns));
  const double height = top + kPanelHeight * count((shown.size() + kColumns - 1) / kColumns);
  std::string svg = text(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#333\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n",
      width, height);
  if (top > 0) svg += label(width / 2, 26, options.title, R"(font-size="17" text-anchor="middle")");
  for (std::size_t i = 0; i < shown.size(); ++i) {
    svg += text("<g transform=\"translate({} {})\">\n{}</g>\n", kPanelWidth * count(i % kColumns),
                top + kPanelHeight * count(i / kColumns), panel(*this, shown[i]));
  }
  return svg + "</svg>\n";
}

void History::plot(const FilePath& path, const HistoryPlotOptions& options) const {
  const std::string svg = to_svg(options);
  internal::while_saving(path.string(), [&] {
    if (!path.string().ends_with(".svg")) fail("the name must end in .svg.");
    internal::write_once([&] {
      internal::AtomicFile file(path.string());
      file.write(svg);
      file.commit();
    });
  });
}

}  // namespace cornu
