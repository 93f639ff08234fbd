// Times workloads as peers.py does, and prints the median milliseconds of a call.

#include <algorithm>
#include <cstdio>
#include <string>

#include <cornu/cornu.h>

#include "workloads.h"

namespace cornu::bench {
namespace {

constexpr int kWarmUpCalls = 3;
constexpr std::size_t kFewestCalls = 5;

double median_ms(const Workload& workload) {
  const Call call = workload.prepare();
  for (int i = 0; i < kWarmUpCalls; ++i) call();
  std::vector<double> times;
  const Clock::time_point stop = Clock::now() + workload.duration;
  while (times.size() < kFewestCalls || Clock::now() < stop) {
    times.push_back(std::chrono::duration<double, std::milli>(call()).count());
  }
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

void print_usage(std::FILE* stream) {
  const auto list = [=](const char* heading, const std::vector<Workload>& workloads) {
    std::fprintf(stream, "\n%s\n", heading);
    for (const Workload& workload : workloads) {
      std::fprintf(stream, "  %-28s %s\n", workload.name.c_str(), workload.description.c_str());
    }
  };
  std::fputs("usage: cornu-bench [--json] [--device cpu|cuda|cuda:N] [--small] [WORKLOAD...]\n",
             stream);
  list("By default, all of these, on the CPU:", all_workloads());
  list("When named, those of the GPU's targets. --small runs only these, shrunk:",
       target_workloads(false));
}

int refuse(const std::string& complaint) {
  std::fprintf(stderr, "cornu-bench: %s.\n", complaint.c_str());
  print_usage(stderr);
  return 2;
}

void measure(const Workload& workload, bool json) {
  // On a GPU a seed would replace the dropout that users get by default, which is cuDNN's.
  if (default_device() == Device()) set_random_seed(0);
  const double ms = median_ms(workload);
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

int run(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  std::string device = "cpu";
  bool json = false, small = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--json") {
      json = true;
    } else if (*word == "--small") {
      small = true;
    } else if (*word == "--device") {
      if (++word == words.end()) return refuse("--device needs a device's name");
      device = *word;
    } else if (*word == "--help" || *word == "-h") {
      print_usage(stdout);
      return 0;
    } else if (word->starts_with('-')) {
      return refuse("there is no option \"" + *word + "\"");
    } else {
      names.push_back(*word);
    }
  }

  const std::vector<Workload> usual = small ? target_workloads(true) : all_workloads();
  std::vector<Workload> known = target_workloads(small), chosen;
  if (!small) known.insert(known.end(), usual.begin(), usual.end());
  for (const std::string& name : names) {
    const auto named = std::find_if(known.begin(), known.end(), [&](const Workload& workload) {
      return workload.name == name;
    });
    if (named == known.end()) {
      return refuse(std::string("there is no ") + (small ? "small " : "") + "workload \"" + name +
                    "\"");
    }
    chosen.push_back(*named);
  }
  set_default_device(device);
  for (const Workload& workload : chosen.empty() ? usual : chosen) measure(workload, json);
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
