// Times workloads as peers.py does, and prints the median milliseconds of a call.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

#include <cornu/cornu.h>

#include "parts.h"
#include "serve.h"
#include "studies.h"
#include "workloads.h"

namespace cornu::bench {
namespace {

constexpr int kWarmUpCalls = 3;
constexpr std::size_t kFewestCalls = 5;
constexpr Seconds kStudyDuration{3};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Arguments {
  std::vector<std::string> names;
  std::string device = "cpu";
  std::optional<Seconds> duration;
  bool json = false, small = false, serves = false, wants_help = false;
};

void print_usage(std::FILE* stream) {
  const auto list = [=](const char* heading, const auto& entries) {
    std::fprintf(stream, "\n%s\n", heading);
    for (const auto& entry : entries) {
      std::fprintf(stream, "  %-28s %s\n", entry.name.c_str(), entry.description.c_str());
    }
  };
  std::fputs(
      "usage: cornu-bench [--json] [--device cpu|cuda|cuda:N] [--seconds S] [--small] [NAME...]\n"
      "       cornu-bench --serve   (for scripts/compare)\n",
      stream);
  list("By default, all of these workloads, on the CPU:", usual_workloads());
  list("When named, their variants:", variant_workloads());
  list("When named, studies, which give other figures than a time:", all_studies());
  list("When named, those of the GPU's targets. --small runs only these, shrunk:",
       target_workloads(false));
}

Seconds seconds_in(const std::string& word) {
  char* end = nullptr;
  const double seconds = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0' || !(seconds >= 0 && seconds <= 3600)) {
    throw UsageError("--seconds needs a number from 0 to 3600, but got \"" + word + "\"");
  }
  return Seconds(seconds);
}

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto value = [&](const char* complaint) {
      if (++word == words.end()) throw UsageError(complaint);
      return *word;
    };
    if (*word == "--json") {
      arguments.json = true;
    } else if (*word == "--small") {
      arguments.small = true;
    } else if (*word == "--serve") {
      arguments.serves = true;
    } else if (*word == "--device") {
      arguments.device = value("--device needs a device's name");
    } else if (*word == "--seconds") {
      arguments.duration = seconds_in(value("--seconds needs a number"));
    } else if (*word == "--help" || *word == "-h") {
      arguments.wants_help = true;
    } else if (word->starts_with('-')) {
      throw UsageError("there is no option \"" + *word + "\"");
    } else {
      arguments.names.push_back(*word);
    }
  }
  if (arguments.serves && words.size() > 1) throw UsageError("--serve takes nothing else");
  return arguments;
}

void measure(const Workload& workload, const Arguments& arguments) {
  const Call call = prepared(workload);
  for (int i = 0; i < kWarmUpCalls; ++i) call();
  const Seconds duration = arguments.duration.value_or(workload.duration);
  const double ms = quantile(repeat_ms(call, duration, kFewestCalls), 0.5);
  std::ostringstream line;
  if (arguments.json) {
    line << R"({"peer": "cornu", "workload": ")" << workload.name << R"(", "ms": )"
         << std::to_string(ms) << '}';
  } else {
    line << std::left << std::setw(29) << workload.name << std::right << std::setw(10) << std::fixed
         << std::setprecision(4) << ms << " ms  " << workload.description;
  }
  print_line(line.str());
}

void measure(const Study& study, const Arguments& arguments) {
  std::ostringstream line;
  line << (arguments.json ? R"({"study": ")" + study.name + '"' : study.name);
  for (const auto& [name, value] : study.run(arguments.duration.value_or(kStudyDuration))) {
    line << (arguments.json ? ", \"" + name + "\": " : "\n  " + name + ' ') << value;
  }
  print_line(line.str() + (arguments.json ? "}" : ""));
}

template <class Entry>
const Entry* named(const std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.name == name; });
  return found == entries.end() ? nullptr : &*found;
}

std::vector<Workload> known_workloads(bool small) {
  std::vector<Workload> known = target_workloads(small);
  if (small) return known;
  for (const std::vector<Workload>& more : {usual_workloads(), variant_workloads()}) {
    known.insert(known.end(), more.begin(), more.end());
  }
  return known;
}

void run(Arguments arguments) {
  if (arguments.wants_help) return print_usage(stdout);
  const std::vector<Workload> workloads = known_workloads(arguments.small);
  const std::vector<Study> studies = arguments.small ? std::vector<Study>() : all_studies();
  if (arguments.names.empty()) {
    for (const Workload& workload : arguments.small ? workloads : usual_workloads()) {
      arguments.names.push_back(workload.name);
    }
  }
  for (const std::string& name : arguments.names) {
    if (named(workloads, name) != nullptr || named(studies, name) != nullptr) continue;
    throw UsageError(std::string("there is no ") + (arguments.small ? "small " : "") +
                     "workload \"" + name + "\"");
  }
  set_default_device(arguments.device);
  if (arguments.serves) return serve(workloads);
  for (const std::string& name : arguments.names) {
    if (const Study* study = named(studies, name)) {
      measure(*study, arguments);
    } else {
      measure(*named(workloads, name), arguments);
    }
    // So that no time depends on what ran before.
    release_cached_memory();
  }
}

}  // namespace
}  // namespace cornu::bench

int main(int argc, char** argv) try {
  cornu::bench::run(cornu::bench::parse({argv + 1, argv + argc}));
  return 0;
} catch (const cornu::bench::UsageError& error) {
  std::fprintf(stderr, "cornu-bench: %s.\n", error.what());
  cornu::bench::print_usage(stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cornu-bench: %s\n", error.what());
  return 1;
}
