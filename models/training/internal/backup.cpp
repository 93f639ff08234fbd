#include <cornu/models/training/internal/backup.h>

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/internal/output_files.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/input_file.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/models/saving/internal/model_file.h>
#include <cornu/models/training/internal/ranks.h>

namespace cornu::internal {

namespace {

constexpr char kLatest[] = "/latest.keras";
constexpr char kPrevious[] = "/previous.keras";
constexpr char kWeightsMember[] = "model.weights.h5";
constexpr char kStateMember[] = "cornu_training_state.h5";
constexpr std::int64_t kVersion = 1;

std::string array_name(std::size_t place) { return text("tensors/{}", place); }

std::string image_of(const TrainingState& state) {
  Hdf5Writer file;
  file.set_string(
      "", "state",
      to_json(Config::map(
          {{"version", kVersion}, {"tensors", state.tensors.size()}, {"tree", state.tree}})));
  for (std::size_t i = 0; i < state.tensors.size(); ++i)
    file.write(array_name(i), state.tensors[i]);
  return file.image();
}

TrainingState state_from(const std::string& image) {
  const Hdf5Reader file(image);
  const Config root = parse_json(file.string("", "state").value_or(""), kStateMember);
  if (const std::int64_t version = root.at("version").as_integer(); version != kVersion) {
    fail<UnsupportedError>("it has version {} of the training state, and this cornu reads {}.",
                           version, kVersion);
  }
  TrainingState state{root.at("tree"), {}};
  for (std::int64_t i = 0; i < root.at("tensors").as_integer(); ++i) {
    state.tensors.push_back(file.read(array_name(i)));
  }
  return state;
}

/// Resuming needs no layers from the file, so a model that `save` refuses is backed up without.
void write_without_layers(const std::string& path, const Model& model, const ArchiveMember& state) {
  Hdf5Writer weights;
  write_numbered_layout(weights, model);
  const std::string image = weights.image();
  AtomicFile file(path);
  write_archive({{kWeightsMember, image}, state},
                [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

void require_outline(const Config& saved, const Config& outline) {
  for (const std::string& key : outline.keys()) {
    if (saved.at(key) == outline.at(key)) continue;
    const std::string values =
        outline.at(key).is_list() ? "" : text(" (then {}, now {})", saved.at(key), outline.at(key));
    fail<StateError>(
        "it is the backup of another run, which differs in its {}{}. Remove it to start afresh.",
        key, values);
  }
}

std::string contents_of(const std::string& path) {
  std::string bytes;
  while_loading(path, [&] {
    const InputFile input(path);
    bytes = input.read(0, input.size());
  });
  return bytes;
}

LoadedBackup read_bytes(const std::string& path, const std::string& bytes, const Model& model,
                        const Config& outline) {
  LoadedBackup backup{path, {}, {}};
  while_loading(path, [&] {
    const ArchiveReader archive(bytes);
    if (!archive.has(kStateMember)) fail<FileError>("it holds no training state, so is no backup.");
    backup.state = state_from(archive.read(kStateMember));
    require_outline(backup.state.tree.at("outline"), outline);

    const std::string image = archive.read(kWeightsMember);
    const Hdf5Reader weights(image);
    backup.weights = read_numbered_weights(weights, model, std::nullopt);
    if (!model.optimizer().has_value()) return;
    const std::vector<Weight> variables = model.optimizer()->variables();
    const std::vector<Tensor> values = read_numbered_optimizer(weights);
    if (values.size() != variables.size()) fail<FileError>("its optimizer's state is not whole.");
    for (std::size_t i = 0; i < values.size(); ++i)
      backup.weights.push_back({variables[i], values[i]});
  });
  return backup;
}

std::optional<LoadedBackup> read_folder(const std::string& folder, const Model& model,
                                        const Config& outline) {
  const auto read_file = [&](const std::string& path) {
    return read_bytes(path, contents_of(path), model, outline);
  };
  const std::string latest = folder + kLatest, previous = folder + kPrevious;
  remove_abandoned_files(folder);
  try {
    if (path_exists(latest)) return read_file(latest);
  } catch (const FileError& error) {
    if (!path_exists(previous)) throw;
    LoadedBackup older = read_file(previous);
    log_at(LogLevel::warning, "{} Going on from the backup before it.", error.what());
    remove_file(latest);  // Or it would take the place of the good one.
    return older;
  }
  if (path_exists(previous)) return read_file(previous);
  return std::nullopt;
}

}  // namespace

Config TrainingState::put(const Tensors& values) {
  Config places = Config::list();
  for (const Tensor& value : values) {
    places.push_back(value.defined() ? Config(tensors.size()) : Config());
    if (value.defined()) tensors.push_back(value);
  }
  return Config::map({{"places", places},
                      {"names", ConfigCodec<std::vector<std::string>>::write(values.names())}});
}

Tensors TrainingState::get(const Config& places) const {
  Tensors values;
  for (const Config& place : places.at("places").as_list()) {
    if (!place.is_null() && (place.as_integer() < 0 || place.as_integer() >= std::ssize(tensors))) {
      fail<FileError>("it refers to tensor {}, but holds {}.", place, tensors.size());
    }
    values.push_back(place.is_null() ? Tensor() : tensors[place.as_integer()]);
  }
  values.set_names(ConfigCodec<std::vector<std::string>>::read(places.at("names")));
  return values;
}

void write_backup(const BackupAndRestore& settings, const Model& model,
                  const TrainingState& state) {
  const std::string path = settings.backup_dir() + kLatest;
  make_folder_for(path);
  if (settings.options().double_checkpoint && path_exists(path)) {
    move_file(path, settings.backup_dir() + kPrevious);
  }
  while_saving(path, [&] {
    const std::string image = image_of(state);
    const ArchiveMember member{kStateMember, image};
    try {
      write_model_file(path, ModelFormat::keras, model, {member});
    } catch (const FileError&) {
      throw;
    } catch (const Error& error) {
      log_at(LogLevel::debug, "The backup holds no layers: {}", error.what());
      write_without_layers(path, model, member);
    }
  });
}

std::optional<LoadedBackup> read_backup(const BackupAndRestore& settings, const Model& model,
                                        const Config& outline) {
  std::optional<LoadedBackup> backup;
  if (is_chief()) backup = read_folder(settings.backup_dir(), model, outline);
  Job* job = working_job();
  if (job == nullptr) return backup;
  // The other ranks need not see rank 0's disk.
  const std::string path = job->broadcast(backup ? backup->path : "");
  if (path.empty()) return std::nullopt;
  const std::string bytes = job->broadcast(backup ? contents_of(path) : "");
  if (!backup) backup = read_bytes(path, bytes, model, outline);
  return backup;
}

void remove_backup(const std::string& folder) {
  if (!is_chief()) return;
  for (const char* name : {kPrevious, kLatest}) remove_file(folder + name);
  remove_abandoned_files(folder);
  remove_folder_if_empty(folder);
}

}  // namespace cornu::internal
