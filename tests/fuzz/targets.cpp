#include <cornu/tests/fuzz/targets.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <cornu/framework/logging.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/strings.h>
#include <cornu/models/data/csv.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/data/word_vectors.h>
#include <cornu/models/model.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>
#include <cornu/models/saving/internal/model_config.h>
#include <cornu/models/saving/internal/model_file.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::fuzz {
namespace {

/// The path of a file in memory that now holds `input`.
std::string file_with(std::string_view input) {
  static const int file = memfd_create("fuzz", MFD_CLOEXEC);
  if (ftruncate(file, 0) != 0 || pwrite(file, input.data(), input.size(), 0) != std::ssize(input))
    throw std::runtime_error("The input cannot be written to a file.");
  return "/proc/self/fd/" + std::to_string(file);
}

void read_npy(std::string_view input) {
  const std::string path = file_with(input);
  const Tensor read = load_npy(path), mapped = load_npy(path, {.memory_map = true});
  if (read.dtype() != mapped.dtype() || to_string(read) != to_string(mapped))
    throw std::runtime_error("A mapped array differs from the one that was read.");
}

/// The first byte holds the options.
void read_csv(std::string_view input) {
  const unsigned flags = input.empty() ? 0 : static_cast<unsigned char>(input.front());
  constexpr DType kTypes[] = {DType::float32, DType::string, DType::int32, DType::float64};
  CsvOptions options{.dtype = kTypes[flags & 3], .quoting = (flags & 4) == 0};
  if ((flags & 8) != 0) options.missing_value = 0;
  if ((flags & 16) != 0) options.columns = {"b", -1};
  if ((flags & 32) != 0) options.decimal = ',';
  if ((flags & 128) != 0) options.delimiter = ' ';
  load_csv(file_with(input.substr(input.empty() ? 0 : 1)), options);
}

void read_vectors(std::string_view input) {
  const std::string path = file_with(input);
  const WordVectors all = load_word_vectors(path);
  const WordVectors last = load_word_vectors(path, {.vocabulary = {all.words.back()}});
  if (to_string(last.vectors[0]) != to_string(all.vectors[-1]))
    throw std::runtime_error("A word has another vector when it is read alone.");
}

/// No limit bounds what running a model costs, so only one with small numbers is run.
bool is_small(const Config& config) {
  if (config.is_number()) return !(std::abs(config.as_double()) > 16);
  if (config.is_list())
    return std::all_of(config.as_list().begin(), config.as_list().end(), is_small);
  return !config.is_map() ||
         std::all_of(config.keys().begin(), config.keys().end(),
                     [&](const std::string& key) { return is_small(config.at(key)); });
}

void run_once(const Model& model) {
  Tensors inputs;
  for (const Tensor& symbol : model.input_tensors()) {
    Shape shape = symbol.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == kAnySize) shape[axis] = 2;
    }
    if (shape.count() > 4096) return;
    inputs.push_back(symbol.dtype() == DType::string
                         ? string_tensor(Inputs(shape.count(), "a b"), shape)
                         : ones(shape, symbol.dtype()));
  }
  model.outputs(inputs);
}

/// All that `load_model` does with a config, and what the command then does with the model.
void read_config(std::string_view input) {
  internal::while_loading_model("config", [&] {
    const Config config = internal::read_architecture(input);
    const Config* found = config.find("compile_config");
    const Config training = found != nullptr ? *found : Config();
    const bool runs = is_small(config);
    const Model model =
        runs ? internal::model_from_config(config) : internal::model_without_values(config);
    internal::compile_from_config(model, training, [](std::string_view, const Error&) {});
    model.summary();
    model.to_json();
    if (runs && !model.input_tensors().empty()) run_once(model);
  });
}

void read_model(std::string_view input) { load_model_from_memory(input.data(), input.size()); }

Inputs npy_words() {
  return {"'descr': ",
          "'shape': ",
          "'fortran_order': ",
          "True",
          "False",
          "<f2",
          ">f8",
          "|b1",
          "|u1",
          "<i2",
          ">u4",
          "<u8",
          "|S3",
          "<U2",
          "|O",
          "<c8",
          "(0,)",
          "()",
          "9223372036854775807",
          "L"};
}

Inputs text_words() {
  return {"\r\n",     "\"\"",     "\xEF\xBB\xBF", "\xFF\xFE",
          "\xFE\xFF", "sep=;",    "NA",           "nan",
          "-inf",     "1e39",     "1,234.5",      "1.234,5",
          "true",     "\xC2\xA0", "\xE2\x88\x92", "9223372036854775808"};
}

Inputs container_words() {
  return {"PK\x01\x02", "PK\x03\x04",
          "PK\x05\x06", "PK\x06\x06",
          "PK\x06\x07", "assets/",
          "../",        "TREE",
          "SNOD",       "HEAP",
          "GCOL",       "OHDR",
          "OCHK",       std::string(8, '\xFF')};
}

}  // namespace

const std::vector<Target>& targets() {
  static const std::vector<Target> all = {
      {"npy", read_npy, npy_seeds, npy_words, nullptr},
      {"csv", read_csv, csv_seeds, text_words, nullptr},
      {"vectors", read_vectors, vectors_seeds, text_words, nullptr},
      {"config", read_config, config_seeds, config_words, mutate_config},
      {"archive", read_model, archive_seeds, container_words, mutate_archive},
      {"hdf5", read_model, hdf5_seeds, container_words, mutate_bytes}};
  return all;
}

void prepare() {
  set_default_device("cpu");
  set_num_threads(1);
  set_log_level(LogLevel::off);
  set_load_limits({.expanded_bytes = 16 << 20, .layers = 500, .operations = 20'000});
}

bool accepts(const Target& target, std::string_view input) {
  try {
    target.read(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cornu::fuzz
