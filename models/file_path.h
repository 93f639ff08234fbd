#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace cornu {

/// A file's name: a string, or a `std::filesystem::path`, whose heavy header is not needed here.
class FilePath {
 public:
  FilePath(std::string path) : path_(std::move(path)) {}
  FilePath(std::string_view path) : path_(path) {}
  FilePath(const char* path) : path_(path) {}
  template <class P>
  requires std::same_as<typename P::string_type, std::string> FilePath(const P& path)
      : path_(path.native()) {}

  const std::string& string() const { return path_; }

 private:
  std::string path_;
};

}  // namespace cornu
