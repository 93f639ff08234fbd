// Times recurrent layers over a grid of sizes: the path that the rule chooses, against oneDNN's.

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "point.h"

namespace cornu::sweep {
namespace {

constexpr const char* kUsage = R"(usage: cornu-sweep [--json] [OPTION VALUE]...

Times the automatic path of one recurrent layer against the onednn path, in turn, at each point of
a grid. The lead is oneDNN's time over the automatic path's. Points that lose or look like a cliff
are timed again for longer. Lists have commas between their items. Training is the forward and the
backward pass, with new weights each time. To let oneDNN's threads spin between steps, as they do
outside cornu, set GOMP_SPINCOUNT=30000.

  --gflop   leaves out points with more work than this, unless they have one step
  --ms      repeats a point for so long, and twice at least

The options, with their defaults:
)";

using Options = std::map<std::string, std::string>;

Options default_options() {
  return {{"--cells", "lstm,gru,simple_rnn"},
          {"--modes", "inference,training"},
          {"--threads", "1,2"},
          {"--units", "8,17,53,128,255,512,1024"},
          {"--batch", "1,3,16,65,512"},
          {"--steps", "1,10,100,2000"},
          {"--gflop", "2"},
          {"--ms", "8"}};
}

void print_usage(std::FILE* stream) {
  std::fputs(kUsage, stream);
  for (const auto& [name, value] : default_options()) {
    std::fprintf(stream, "  %-9s %s\n", name.c_str(), value.c_str());
  }
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list + ",");
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

std::vector<std::string> words(const Options& options, const std::string& name) {
  const std::string choices = default_options().at(name);
  const std::vector<std::string> known = items_of(choices);
  std::vector<std::string> items = items_of(options.at(name));
  const auto is_known = [&](const std::string& item) {
    return std::find(known.begin(), known.end(), item) != known.end();
  };
  if (!std::all_of(items.begin(), items.end(), is_known)) {
    throw std::invalid_argument(name + " takes some of " + choices + ", not " + options.at(name));
  }
  return items;
}

std::int64_t number(const std::string& name, const std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 1 || value > 20'000) {
    throw std::invalid_argument(name + " takes whole numbers from 1 to 20000, not \"" + text + '"');
  }
  return value;
}

/// Each of `points` with each of the option's numbers on `axis`.
std::vector<Point> spread(const std::vector<Point>& points, std::int64_t Point::*axis,
                          const Options& options, const std::string& name) {
  const std::vector<std::string> items = items_of(options.at(name));
  std::vector<Point> result;
  result.reserve(points.size() * items.size());
  for (const Point& point : points) {
    for (const std::string& item : items) result.emplace_back(point).*axis = number(name, item);
  }
  return result;
}

std::vector<Point> grid(const Options& options) {
  std::vector<Point> points;
  for (const std::string& cell : words(options, "--cells")) {
    for (const std::string& mode : words(options, "--modes")) points.push_back({cell, mode});
  }
  points = spread(points, &Point::threads, options, "--threads");
  points = spread(points, &Point::units, options, "--units");
  points = spread(points, &Point::batch, options, "--batch");
  points = spread(points, &Point::steps, options, "--steps");
  // With few units the time goes to memory and gates, and not to products.
  constexpr double kFlopsOfAState = 2000;
  const double most = 1e9 * static_cast<double>(number("--gflop", options.at("--gflop")));
  std::erase_if(points, [&](const Point& point) {
    const auto states = static_cast<double>(point.batch * point.steps * point.units);
    return point.steps > 1 && std::max(point.flops(), states * kFlopsOfAState) > most;
  });
  return points;
}

void print_row(const Timing& timing) {
  const Point& point = timing.point;
  std::printf("%-10s %-9s %7ld %5ld %5ld %5ld  %-6s %10.4f %7.1f", point.cell.c_str(),
              point.mode.c_str(), long{point.threads}, long{point.units}, long{point.batch},
              long{point.steps}, timing.path.c_str(), timing.seconds * 1e3, timing.gflops());
  if (timing.onednn_seconds) {
    std::printf(" %10.4f %5.2f", *timing.onednn_seconds * 1e3, timing.lead());
  } else {
    std::printf(" %10s %5s", "-", "-");
  }
}

void print_table(std::vector<Timing> timings, const std::vector<Cliff>& cliffs) {
  std::puts(
      "cell       mode      threads units batch steps  path           ms GFLOP/s  oneDNN ms  lead");
  for (const Timing& timing : timings) {
    print_row(timing);
    std::puts("");
  }
  std::printf("\nCliffs: %zu\n", cliffs.size());
  for (const Cliff& cliff : cliffs) {
    print_row(timings[cliff.index]);
    std::printf("  %.2f of the rate beside it in %s\n", cliff.share, cliff.axis.c_str());
  }
  std::erase_if(timings, [](const Timing& timing) { return !timing.onednn_seconds; });
  if (timings.empty()) return;
  std::sort(timings.begin(), timings.end(),
            [](const Timing& a, const Timing& b) { return a.lead() < b.lead(); });
  std::printf("\nThe median lead of %zu points is %.2f. The least:\n", timings.size(),
              timings[timings.size() / 2].lead());
  for (std::size_t i = 0; i < std::min<std::size_t>(timings.size(), 12); ++i) {
    print_row(timings[i]);
    std::puts("");
  }
}

/// One line for each point.
void print_json(const std::vector<Timing>& timings, const std::vector<Cliff>& cliffs) {
  for (std::size_t index = 0; index < timings.size(); ++index) {
    const Timing& timing = timings[index];
    const Point& point = timing.point;
    std::printf(R"({"cell": "%s", "mode": "%s", "threads": %ld, "units": %ld, "batch": %ld, )"
                R"("steps": %ld, "path": "%s", "ms": %.6g, "gflops": %.4g, )",
                point.cell.c_str(), point.mode.c_str(), long{point.threads}, long{point.units},
                long{point.batch}, long{point.steps}, timing.path.c_str(), timing.seconds * 1e3,
                timing.gflops());
    if (timing.onednn_seconds) {
      std::printf(R"("onednn_ms": %.6g, "lead": %.4g, )", *timing.onednn_seconds * 1e3,
                  timing.lead());
    }
    const bool is_cliff = std::any_of(cliffs.begin(), cliffs.end(),
                                      [&](const Cliff& cliff) { return cliff.index == index; });
    std::printf("\"cliff\": %s}\n", is_cliff ? "true" : "false");
  }
}

std::vector<Timing> time_grid(const std::vector<Point>& points, double seconds) {
  std::vector<Timing> timings;
  timings.reserve(points.size());
  for (const Point& point : points) timings.push_back(measure(point, seconds, 2));
  // A short timing may have met a busy moment of the machine.
  const std::vector<Cliff> cliffs = find_cliffs(timings);
  for (std::size_t index = 0; index < timings.size(); ++index) {
    const auto is_here = [&](const Cliff& cliff) { return cliff.index == index; };
    if (timings[index].lead() < 1 || std::any_of(cliffs.begin(), cliffs.end(), is_here)) {
      timings[index] = measure(points[index], 5 * seconds, 5);
    }
  }
  return timings;
}

int run(const std::vector<std::string>& arguments) {
  Options options = default_options();
  bool json = false;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--help" || *word == "-h") {
      print_usage(stdout);
      return 0;
    }
    if (*word == "--json") {
      json = true;
      continue;
    }
    const auto option = options.find(*word);
    if (option == options.end()) throw std::invalid_argument("there is no option " + *word);
    if (++word == arguments.end()) throw std::invalid_argument(option->first + " needs a value");
    option->second = *word;
  }
  const double seconds = 1e-3 * static_cast<double>(number("--ms", options.at("--ms")));
  const std::vector<Timing> timings = time_grid(grid(options), seconds);
  if (json) {
    print_json(timings, find_cliffs(timings));
  } else {
    print_table(timings, find_cliffs(timings));
  }
  if (std::fflush(stdout) != 0) throw std::runtime_error("Cannot write to standard output.");
  return 0;
}

}  // namespace
}  // namespace cornu::sweep

int main(int argc, char** argv) try {
  return cornu::sweep::run({argv + 1, argv + argc});
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "cornu-sweep: %s.\n", error.what());
  cornu::sweep::print_usage(stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cornu-sweep: %s\n", error.what());
  return 1;
}
