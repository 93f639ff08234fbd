#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/tests/support/files.h>

namespace cornu::test {

/// How a program ended, and what it printed.
struct Outcome {
  int status = 0;  ///< As in a shell: 128 more than the signal, if one ended it.
  std::string out;
  std::string err;
};

/// Runs `program` in `folder` with nothing to read, and waits for it.
Outcome run_program(const std::string& program, std::vector<std::string> arguments,
                    const std::string& folder = ".");

::testing::AssertionResult succeeded(const Outcome& outcome);
/// Whether it ended with `status`, no result, and a message that holds every one of `fragments`.
::testing::AssertionResult refused(const Outcome& outcome, int status,
                                   std::initializer_list<std::string_view> fragments);

}  // namespace cornu::test
