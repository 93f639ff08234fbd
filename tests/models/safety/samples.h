#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include <cornu/models/model.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/load_limits.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// Two Dense layers on three features, after a step of Adam.
Model trained_model();
std::string bytes_of(const Model& model, std::string_view suffix);
Model load_bytes(const std::string& bytes);

std::string zipped(const std::vector<internal::ArchiveMember>& members);
/// `archive` with all its members deflated.
std::string deflated(const std::string& archive);
/// A `.keras` file with no weights, whose config is written with single quotes.
std::string archive_of(std::string config, std::vector<internal::ArchiveMember> more = {});

/// Puts the limits back after each test.
class Safety : public ::testing::Test {
 protected:
  ~Safety() override { set_load_limits({}); }

  ScratchFolder folder;
};

}  // namespace cornu::test
