#include "files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace cornu::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_to_write(const std::string& path, const std::string& cause) {
  throw FileError("Cannot write \"" + path + "\": " + cause + ".");
}

std::string last_system_error() { return std::generic_category().message(errno); }

void check_suffix(const std::string& flag, const std::string& path,
                  const std::vector<std::string>& suffixes) {
  std::string choices;
  for (const std::string& suffix : suffixes) {
    if (path.ends_with(suffix)) return;
    choices += (choices.empty() ? "" : " or ") + suffix;
  }
  refuse_to_write(path, "the name given as " + flag + " must end in " + choices);
}

fs::path resolve(const std::string& path) {
  std::error_code error;
  fs::path file = fs::weakly_canonical(fs::absolute(path), error);
  if (error) refuse_to_write(path, error.message());
  return file;
}

void check_writable(const std::string& path, const fs::path& file) {
  if (fs::is_directory(file)) refuse_to_write(path, "it is a folder");
  if (!fs::is_directory(file.parent_path())) {
    refuse_to_write(path, "there is no folder \"" + file.parent_path().string() + "\"");
  }
  if (fs::exists(file) && access(file.c_str(), W_OK) != 0) {
    refuse_to_write(path, last_system_error());
  }
  // Permissions do not tell of quotas, or of what root may do. Only making a file does.
  std::string probe = file.parent_path() / ".cornu-XXXXXX";
  const int descriptor = mkstemp(probe.data());
  if (descriptor < 0 || close(descriptor) != 0 || unlink(probe.c_str()) != 0) {
    refuse_to_write(path, last_system_error());
  }
}

}  // namespace

Tensor read_array(const std::string& path) {
  if (path.ends_with(".csv") || path.ends_with(".CSV")) {
    throw UnsupportedError("Cannot read \"" + path +
                           "\": arrays must be .npy files, not CSV. numpy.save writes them.");
  }
  return load_npy(path);
}

Tensors read_arrays(const std::vector<std::string>& paths) {
  Tensors arrays;
  for (const std::string& path : paths) arrays.push_back(read_array(path));
  return arrays;
}

void check_destinations(const std::string& flag, const std::vector<std::string>& paths,
                        const std::vector<std::string>& suffixes) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    check_suffix(flag, path, suffixes);
    const fs::path file = resolve(path);
    if (std::find(files.begin(), files.end(), file) != files.end()) {
      refuse_to_write(path, "it is given twice as " + flag);
    }
    check_writable(path, file);
    files.push_back(file);
  }
}

void check_model_destination(const std::string& flag, const std::string& path) {
  check_destinations(flag, {path}, {".keras", ".h5", ".weights.h5", ".hdf5"});
}

void write_model(const std::string& path, const Model& model) {
  if (path.ends_with(".weights.h5")) {
    model.save_weights(path);
  } else {
    model.save(path);
  }
}

}  // namespace cornu::cli
