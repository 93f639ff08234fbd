#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cornu::test {

std::string read_file(const std::string& path);
/// Returns `path`.
std::string write_file(const std::string& path, std::string_view bytes);
/// The names in a folder, sorted.
std::vector<std::string> list_folder(const std::string& path);

}  // namespace cornu::test
