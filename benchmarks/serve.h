#pragma once

#include <string>
#include <vector>

#include "workloads.h"

namespace cornu::bench {

/// Answers the requests that compare/worker.py describes, until standard input ends.
void serve(const std::vector<Workload>& workloads);

/// Writes a line to standard output, at once.
void print_line(const std::string& line);

/// Makes the model and the data, with the same random numbers each time.
Call prepared(const Workload& workload);

}  // namespace cornu::bench
