// Times workloads as peers.py does, and prints the median milliseconds of a call.

#include <algorithm>
#include <cstdio>
#include <string_view>

#include <cornu/cornu.h>

#include "workloads.h"

namespace cornu::bench {
namespace {

constexpr int kWarmUpCalls = 3;
constexpr std::size_t kFewestCalls = 5;
constexpr std::chrono::seconds kTimeEach{3};

double median_ms(const Call& call) {
  for (int i = 0; i < kWarmUpCalls; ++i) call();
  std::vector<double> times;
  const Clock::time_point stop = Clock::now() + kTimeEach;
  while (times.size() < kFewestCalls || Clock::now() < stop) {
    times.push_back(std::chrono::duration<double, std::milli>(call()).count());
  }
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

void print_usage(std::FILE* stream, const std::vector<Workload>& workloads) {
  std::fputs("usage: cornu-bench [--json] [WORKLOAD...]\n\nBy default, all of these:\n", stream);
  for (const Workload& workload : workloads) {
    std::fprintf(stream, "  %-28s %s\n", workload.name.c_str(), workload.description.c_str());
  }
}

void measure(const Workload& workload, bool json) {
  set_random_seed(0);
  const double ms = median_ms(workload.prepare());
  const char* name = workload.name.c_str();
  if (json) {
    std::printf("{\"peer\": \"cornu\", \"workload\": \"%s\", \"ms\": %.4f}\n", name, ms);
  } else {
    std::printf("%-28s %10.4f ms  %s\n", name, ms, workload.description.c_str());
  }
  if (std::fflush(stdout) != 0) throw FileError("Cannot write to standard output.");
  // So that no time depends on what ran before.
  release_cached_memory();
}

int run(const std::vector<std::string_view>& words) {
  const std::vector<Workload> all = all_workloads();
  std::vector<Workload> chosen;
  bool json = false;
  for (const std::string_view word : words) {
    const auto named = std::find_if(
        all.begin(), all.end(), [&](const Workload& workload) { return workload.name == word; });
    if (named != all.end()) {
      chosen.push_back(*named);
    } else if (word == "--json") {
      json = true;
    } else if (word == "--help" || word == "-h") {
      print_usage(stdout, all);
      return 0;
    } else {
      std::fprintf(stderr, "cornu-bench: there is no %s \"%s\".\n",
                   word.starts_with('-') ? "option" : "workload", std::string(word).c_str());
      print_usage(stderr, all);
      return 2;
    }
  }
  for (const Workload& workload : chosen.empty() ? all : chosen) measure(workload, json);
  return 0;
}

}  // namespace
}  // namespace cornu::bench

int main(int argc, char** argv) try {
  return cornu::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "cornu-bench: %s\n", error.what());
  return 1;
}
