#pragma once

// What callbacks do with files. Each failure is a FileError that names the file.

#include <cstdint>
#include <string>
#include <string_view>

namespace cornu::internal {

// On any rank but 0 of a distributed run, these four do nothing.

void make_folder_for(const std::string& file);
/// Makes the file's folder, and throws unless the file could be saved. The file is left as it is.
void require_writable(const std::string& file);
/// Makes the file if need be.
void append_to(const std::string& file, std::string_view bytes);
/// Drops what a regular file holds beyond `size`, and returns the size that is left.
std::uint64_t cut_to(const std::string& file, std::uint64_t size);

bool path_exists(const std::string& path);
void move_file(const std::string& from, const std::string& to);
/// A file that is not there is no error.
void remove_file(const std::string& file);
/// Removes the half-written files that killed processes left in `folder`.
void remove_abandoned_files(const std::string& folder);
void remove_folder_if_empty(const std::string& folder);

}  // namespace cornu::internal
