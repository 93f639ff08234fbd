#include "files.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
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

bool names_table(std::string path) {
  for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return path.ends_with(".csv") || path.ends_with(".tsv") || path.ends_with(".txt");
}

/// Names, or positions from 1, with commas between them.
std::vector<CsvColumn> columns_in(const std::string& list) {
  std::vector<CsvColumn> columns;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    unsigned position = 0;
    const char* end = item.data() + item.size();
    const bool is_position = std::from_chars(item.data(), end, position).ptr == end && position > 0;
    columns.push_back(is_position ? CsvColumn(position - 1) : CsvColumn(item));
  }
  return columns;
}

/// A table's rows in the shape of `like`, which may have one open size after that of the batch. If
/// they do not fit, they are left for the model to judge.
Tensor shaped(const Tensor& table, const Shape& like) {
  if (like.rank() == 0) return table;
  const Shape sample = like.without(0);
  std::int64_t fixed = 1;
  for (const std::int64_t size : sample) fixed *= size == kAnySize ? 1 : size;
  const auto open = std::count(sample.begin(), sample.end(), kAnySize);
  const std::int64_t columns = table.shape().back();
  const bool fits = open == 0 ? columns == fixed : open == 1 && fixed > 0 && columns % fixed == 0;
  return fits ? reshape(table, like.with(0, table.shape().front())) : table;
}

Tensor read_array(const std::string& argument, DType dtype, const Shape& like) {
  const std::string path = file_of_array(argument);
  if (!names_table(path)) return load_npy(path);
  const std::string columns = path == argument ? "" : argument.substr(path.size() + 1);
  return shaped(load_csv(path, {.columns = columns_in(columns), .dtype = dtype}), like);
}

}  // namespace

Tensors read_samples_for(const std::vector<std::string>& paths, const Tensors& inputs) {
  Tensors arrays;
  for (const std::string& path : paths) {
    const Tensor input = inputs.empty() ? Tensor() : inputs.at(arrays.size());
    arrays.push_back(input.defined() ? read_array(path, input.dtype(), input.shape())
                                     : read_array(path, DType::float32, {}));
  }
  return arrays;
}

Tensors read_targets(const std::vector<std::string>& paths, const Tensors& outputs,
                     const Tensors& x) {
  Tensors arrays;
  for (const std::string& path : paths) {
    const Tensor output = outputs.size() == paths.size() ? outputs[arrays.size()] : Tensor();
    Shape like = output.defined() ? output.shape() : Shape();
    // With the steps left open, a label for each could pass for fewer steps of whole vectors.
    if (like.rank() > 2 && like[1] == kAnySize && x.front().rank() > 1)
      like[1] = x.front().shape()[1];
    const bool wide = output.defined() && output.dtype() == DType::float64;
    arrays.push_back(read_array(path, wide ? DType::float64 : DType::float32, like));
  }
  return arrays;
}

Tensors read_weights(const std::vector<std::string>& paths) {
  Tensors arrays;
  for (const std::string& path : paths)
    arrays.push_back(read_array(path, DType::float32, {kAnySize}));
  return arrays;
}

void write_array(const std::string& path, const Tensor& array) {
  if (names_table(path)) {
    save_csv(path, array);
  } else {
    save_npy(path, array);
  }
}

void write_text(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) refuse_to_write(path, last_system_error());
}

std::string file_of_array(const std::string& argument) {
  if (names_table(argument)) return argument;
  for (std::size_t colon = argument.find(':'); colon != std::string::npos;
       colon = argument.find(':', colon + 1)) {
    if (names_table(argument.substr(0, colon))) return argument.substr(0, colon);
  }
  return argument;
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  // It is empty for a path that cannot be followed, which whatever opens it will report.
  const fs::path file = fs::weakly_canonical(fs::absolute(a), error);
  return !file.empty() && file == fs::weakly_canonical(fs::absolute(b), error);
}

void check_destinations(const std::string& flag, const std::vector<std::string>& paths,
                        const std::vector<std::string>& suffixes) {
  for (const std::string& path : paths) {
    check_suffix(flag, path, suffixes);
    check_writable(path, resolve(path));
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
