#pragma once

#include <gtest/gtest.h>

#include <cornu/backends/cpu/parallel.h>

/// Ends the test here, as skipped, in a build that has no oneDNN.
#define SKIP_WITHOUT_ONEDNN() \
  if (!::cornu::internal::cpu::may_use_onednn()) GTEST_SKIP() << "this build has no oneDNN"
