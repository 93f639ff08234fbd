#include <cornu/models/saving/internal/model_file.h>

#include <ctime>
#include <filesystem>
#include <set>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/assets.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/early_keras3.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>
#include <cornu/models/saving/internal/input_file.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/models/saving/internal/layouts.h>
#include <cornu/models/saving/internal/model_config.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {
namespace {

/// The release whose layout is written.
constexpr char kKerasVersion[] = "3.15.1";
/// It goes up when cornu gives a file a meaning that an older cornu would mistake. Keras ignores
/// the key. It has a hyphen because a key that begins "cornu_" is taken for an option of the model.
constexpr char kFormatKey[] = "cornu-format";
constexpr char kFormat[] = "1";
constexpr char kMetadata[] = "metadata.json";
constexpr char kConfig[] = "config.json";
constexpr char kWeights[] = "model.weights.h5";

std::string optimizer_class(const Config& compile_config) {
  if (!compile_config.is_map()) return {};
  const Config* optimizer = compile_config.find("optimizer");
  if (!optimizer) optimizer = compile_config.find("optimizer_config");
  if (optimizer && optimizer->is_map()) optimizer = optimizer->find("class_name");
  return optimizer && optimizer->is_string() ? optimizer->as_string() : "";
}

Config parse_object(std::string_view json, std::string_view name) {
  Config config = parse_json(json, name);
  if (!config.is_map()) fail<FileError>("{} is not a JSON object.", name);
  return config;
}

void require_known_format(std::string_view format) {
  if (format == kFormat) return;
  fail<UnsupportedError>(
      "it has cornu's format {}, and this release reads format {}. Use a newer cornu.",
      excerpt(format), kFormat);
}

void require_known_format_in(const Config& object) {
  if (const Config* found = object.find(kFormatKey)) require_known_format(found->as_string());
}

/// Brings the configs, as they were read, into today's form.
void settle_configs(ModelFile& file, std::string_view version, std::string_view backend) {
  file.keras2 = keras2_origin(version, backend, file.model_config);
  file.early_keras3 = version.starts_with("3.") && version.find('.', 2) == 3;
  if (file.early_keras3)
    file.model_config = with_masks_of_its_release(file.model_config, version[2] - '0');
  if (file.keras2 && !file.model_config.is_null()) {
    file.model_config = upgrade_model(file.model_config, *file.keras2);
    file.compile_config = upgrade_training(file.compile_config, *file.keras2);
  }
  file.optimizer = optimizer_class(file.compile_config);
}

/// The files of an unzipped model, to be read as an archive's members are. It follows no link.
class FolderReader {
 public:
  explicit FolderReader(const std::string& path) : path_(path) {
    namespace fs = std::filesystem;
    for (const char* name : {kMetadata, kConfig, kWeights, "assets"}) note(fs::path(path) / name);
    std::error_code error;
    const fs::path assets = fs::path(path) / "assets";
    if (!fs::is_directory(fs::symlink_status(assets, error))) return;
    for (fs::recursive_directory_iterator item(assets, error), end; !error && item != end;
         item.increment(error))
      note(item->path());
    if (error) fail<FileError>("its assets cannot be listed: {}.", error.message());
  }

  std::uint64_t size() const { return size_; }
  const std::set<std::string>& names() const { return names_; }
  bool has(const std::string& name) const { return names_.contains(name); }
  std::string read(const std::string& name, Limit limit = &LoadLimits::file_bytes) const {
    if (!has(name)) fail<FileError>("the folder has no {}.", name);
    std::error_code error;
    if (std::filesystem::file_size(path_ + "/" + name, error) == 0) return {};
    const InputFile input(path_ + "/" + name);
    require_within(limit, input.size(), text("{} has {} bytes", excerpt(name), input.size()));
    return input.read(0, input.size());
  }

 private:
  void note(const std::filesystem::path& file) {
    std::error_code error;
    const std::string name = file.lexically_relative(path_).generic_string();
    const std::filesystem::file_status status = std::filesystem::symlink_status(file, error);
    if (is_symlink(status))
      fail<FileError>("{} is a link, which could lead out of the folder. Copy the file there.",
                      excerpt(name));
    if (!is_regular_file(status)) return;
    names_.insert(name);
    require_within(&LoadLimits::members, names_.size(), "the folder has too many members");
    const std::uint64_t bytes = std::filesystem::file_size(file, error);
    if (!error) size_ += bytes;
  }

  std::string path_;
  std::set<std::string> names_;
  std::uint64_t size_ = 0;
};

template <class Members>
ModelFile read_archive(const Members& archive) {
  // Nothing is extracted here, but Keras would be handed the same file.
  for (const std::string& name : archive.names()) {
    if (!stays_inside(name)) fail<FileError>("its member {} leads out of it.", excerpt(name));
  }
  if (!archive.has(kConfig)) {
    const bool arrays = !archive.names().empty() && archive.names().begin()->ends_with(".npy");
    fail<FileError>("it is {}, not a Keras model: it has no {}.",
                    arrays ? "a NumPy .npz archive" : "a ZIP archive", kConfig);
  }
  std::string version;
  if (archive.has(kMetadata)) {
    const Config metadata =
        parse_object(archive.read(kMetadata, &LoadLimits::config_bytes), kMetadata);
    require_known_format_in(metadata);
    if (const Config* found = metadata.find("keras_version")) version = found->as_string();
  }
  if (!archive.has(kWeights) && archive.has("model.weights.npz")) {
    fail<UnsupportedError>("its weights are in .npz form. Save it with weights_format=\"h5\".");
  }
  ModelFile file;
  file.format = ModelFormat::keras;
  file.model_config = parse_object(archive.read(kConfig, &LoadLimits::config_bytes), kConfig);
  if (const Config* found = file.model_config.find("compile_config")) file.compile_config = *found;
  file.model_config.erase("compile_config");
  settle_configs(file, version, "");
  file.hdf5 = archive.read(kWeights);
  for (const std::string& name : archive.names()) {
    if (!name.starts_with(kAssetsFolder) || name.ends_with('/')) continue;
    file.assets.push_back({name, archive.read(name)});
  }
  return file;
}

void read_attributes(ModelFile& file) {
  const Hdf5Reader hdf5(file.hdf5);
  require_known_format(hdf5.string("", kFormatKey).value_or(kFormat));
  const std::string version = hdf5.string("", "keras_version").value_or("");
  const std::string backend = hdf5.string("", "backend").value_or("");
  if (const auto model_config = hdf5.string("", "model_config")) {
    file.format = ModelFormat::h5;
    file.model_config = parse_object(*model_config, "model_config");
    if (const auto training_config = hdf5.string("", "training_config")) {
      file.compile_config = parse_object(*training_config, "training_config");
    }
    settle_configs(file, version, backend);
  } else if (const std::string root = hdf5.has("model_weights") ? "model_weights" : "";
             hdf5.strings(root, "layer_names") || hdf5.strings(root, "layer_names0")) {
    file.format = ModelFormat::h5;
    // Keras 1 wrote no version here.
    settle_configs(file,
                   hdf5.string(root, "keras_version").value_or(version.empty() ? "1" : version),
                   hdf5.string(root, "backend").value_or(backend));
  } else if (hdf5.has("layers") || hdf5.has("vars")) {
    if (!hdf5.string("vars", "name") && has_keras2_groups(hdf5.arrays_below("")))
      file.keras2.emplace();
    file.optimizer = hdf5.string("optimizer/vars", "name").value_or("");
  } else {
    fail<FileError>("it is an HDF5 file, but holds neither a Keras model nor Keras weights.");
  }
}

std::string metadata_json() {
  const std::time_t now = std::time(nullptr);
  std::tm local = {};
  localtime_r(&now, &local);
  char date[64] = {};
  std::strftime(date, sizeof date, "%Y-%m-%d@%H:%M:%S", &local);
  return to_json(
      Config::map({{"keras_version", kKerasVersion}, {"date_saved", date}, {kFormatKey, kFormat}}));
}

std::string weights_image(const Model& model) {
  Hdf5Writer hdf5;
  hdf5.set_string("", kFormatKey, kFormat);
  write_numbered_layout(hdf5, model);
  return hdf5.image();
}

std::string whole_model_image(const Model& model) {
  Hdf5Writer hdf5;
  hdf5.set_string("", kFormatKey, kFormat);
  hdf5.set_string("", "keras_version", kKerasVersion);
  hdf5.set_string("", "backend", "cornu");
  hdf5.set_string("", "model_config", to_json(h5_model_config(model)));
  if (model.compiled()) hdf5.set_string("", "training_config", to_json(h5_training_config(model)));
  write_named_layout(hdf5, model);
  hdf5.set_string("model_weights", "keras_version", kKerasVersion);
  hdf5.set_string("model_weights", "backend", "cornu");
  return hdf5.image();
}

void write_keras(const Model& model, std::vector<ArchiveMember> members,
                 const std::function<void(std::string_view)>& write) {
  Config config = archive_model_config(model);
  if (model.compiled()) config.set("compile_config", compile_config(model));
  const std::string metadata = metadata_json(), json = to_json(config);
  const std::string weights = weights_image(model);
  members.insert(members.begin(), {{kMetadata, metadata}, {kConfig, json}, {kWeights, weights}});
  write_archive(members, write);
}

void require_model_kind(std::string_view start, std::uint64_t size) {
  if (kind_of_file(start) == FileKind::zip || kind_of_file(start) == FileKind::hdf5) return;
  fail<FileError>(
      "it is not a .keras, .h5 or .weights.h5 file; it looks like {}.{}",
      appearance_of_file(start, size),
      start.starts_with('{')
          ? " An architecture is for model_from_json, or for the command with --weights."
          : "");
}

}  // namespace

ModelFile read_model_file(const std::string& path) {
  std::error_code error;
  if (std::filesystem::exists(path + "/" + kConfig, error) &&
      std::filesystem::exists(path + "/" + kWeights, error)) {
    const FolderReader folder(path);
    note_file_size(folder.size());
    return read_archive(folder);
  }
  const InputFile input(path);
  require_model_kind(input.start(), input.size());
  note_file_size(input.size());
  return read_model_bytes(input.read(0, input.size()));
}

ModelFile read_model_bytes(std::string bytes) {
  require_model_kind(std::string_view(bytes).substr(0, 32), bytes.size());
  if (kind_of_file(bytes) == FileKind::zip) return read_archive(ArchiveReader(bytes));
  ModelFile file;
  file.hdf5 = std::move(bytes);
  read_attributes(file);
  return file;
}

Config read_architecture(std::string_view json) {
  note_file_size(json.size());
  ModelFile file;
  file.model_config = parse_object(json, "The architecture");
  require_known_format_in(file.model_config);
  const Config* found = file.model_config.find("keras_version");
  const std::string version = found != nullptr ? found->as_string() : "";
  settle_configs(file, version, "");
  return file.model_config;
}

std::string architecture_json(const Model& model) {
  Config config = archive_model_config(model);
  config.set(kFormatKey, kFormat);
  return to_json(config);
}

void write_model(ModelFormat format, const Model& model, const std::vector<ArchiveMember>& extras,
                 const std::function<void(std::string_view)>& write) {
  if (format == ModelFormat::keras) return write_keras(model, extras, write);
  write(format == ModelFormat::h5 ? whole_model_image(model) : weights_image(model));
}

void write_model_file(const std::string& path, ModelFormat format, const Model& model,
                      const std::vector<ArchiveMember>& extras) {
  AtomicFile file(path);
  write_model(format, model, extras, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

}  // namespace cornu::internal
