#include "serve.h"

#include <unistd.h>

#include <iostream>
#include <map>
#include <sstream>

#include <cornu/cornu.h>

#include "parts.h"

namespace cornu::bench {
namespace {

class Server {
 public:
  explicit Server(const std::vector<Workload>& workloads) : workloads_(workloads) {}

  std::string answer(const std::string& request, const std::string& argument) {
    if (request == "prepare") return prepare(argument);
    if (request == "time") return time(argument);
    if (request == "forget") {
      calls_.clear();
      release_cached_memory();
    } else if (request == "save") {
      small_model(LSTM(64), 100).save(argument);
    } else if (request == "predict") {
      load_model(argument).predict(ones({1, 100, 32}));
    } else {
      throw ValueError("There is no request \"" + request + "\".");
    }
    return "{}";
  }

 private:
  std::string prepare(const std::string& name) {
    for (const Workload& workload : workloads_) {
      if (workload.name != name) continue;
      calls_[name] = prepared(workload);
      return R"({"forms": ["default"]})";
    }
    return R"({"forms": []})";
  }

  std::string time(const std::string& argument) const {
    std::istringstream words(argument);
    std::string name;
    double seconds = 0;
    if (!(words >> name >> seconds) || !calls_.contains(name)) {
      throw ValueError("time needs a prepared workload and seconds, but got \"" + argument + "\".");
    }
    const double ms = quantile(repeat_ms(calls_.at(name), Seconds(seconds)), 0.5);
    return R"({"ms": )" + std::to_string(ms) + "}";
  }

  const std::vector<Workload>& workloads_;
  std::map<std::string, Call> calls_;
};

}  // namespace

void serve(const std::vector<Workload>& workloads) {
  print_line(R"({"pid": )" + std::to_string(getpid()) + R"(, "threads": )" +
             std::to_string(num_threads()) + "}");
  Server server(workloads);
  for (std::string line; std::getline(std::cin, line);) {
    const std::size_t space = line.find(' ');
    const std::string argument = space == std::string::npos ? "" : line.substr(space + 1);
    print_line(server.answer(line.substr(0, space), argument));
  }
}

void print_line(const std::string& line) {
  if (!(std::cout << line << '\n' << std::flush)) {
    throw FileError("Cannot write to standard output.");
  }
}

Call prepared(const Workload& workload) {
  // On a GPU a seed would replace the dropout that users get by default, which is cuDNN's.
  if (default_device() == Device()) set_random_seed(0);
  return workload.prepare();
}

}  // namespace cornu::bench
