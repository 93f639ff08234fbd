#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>
#include <cornu/models/model.h>
#include <cornu/models/saving/internal/assets.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/model_file.h>

namespace cornu {

using internal::fail;
using internal::ModelFormat;

namespace {

using Write = std::function<void(ModelFormat, const std::vector<internal::ArchiveMember>&)>;

/// Checks that `model` fits the format that `name` ends in, and hands over what goes beside it.
void save_as(const Model& model, std::string_view name, const Write& write) {
  if (name.ends_with(".weights.h5")) {
    if (!model.built()) {
      fail<StateError>("{} has no weights yet. Give it an Input, or call it on data first.",
                       detail::ObjectAccess::label(model));
    }
    return write(ModelFormat::weights, {});
  }
  if (name.ends_with(".h5") || name.ends_with(".hdf5")) {
    internal::refuse_assets(model);
    return write(ModelFormat::h5, {});
  }
  if (!name.ends_with(".keras"))
    fail("the name must end in .keras or .h5, which chooses the format.");
  const internal::VocabulariesApart apart;
  const std::vector<Asset> assets = internal::assets_of(model);
  std::vector<internal::ArchiveMember> members;
  members.reserve(assets.size());
  for (const Asset& asset : assets) members.push_back({asset.name, asset.content});
  write(ModelFormat::keras, members);
}

void save_to_file(const Model& model, const std::string& path) {
  save_as(model, path, [&](ModelFormat format, const auto& extras) {
    internal::write_once([&] { internal::write_model_file(path, format, model, extras); });
  });
}

}  // namespace

void Model::save(const FilePath& path) const {
  internal::while_saving(path.string(), [&] {
    // Keras goes by the suffix, and would take such a file for weights alone.
    if (path.string().ends_with(".weights.h5")) {
      fail("a name that ends in .weights.h5 is for save_weights. Use .keras for the whole model.");
    }
    save_to_file(*this, path.string());
  });
}

void Model::save_weights(const FilePath& path) const {
  internal::while_saving(path.string(), [&] {
    if (!path.string().ends_with(".weights.h5")) {
      fail("the name must end in .weights.h5. For a .keras or .h5 file, use save.");
    }
    save_to_file(*this, path.string());
  });
}

std::vector<std::uint8_t> Model::save_to_memory(std::string_view suffix) const {
  std::vector<std::uint8_t> bytes;
  const auto append = [&](std::string_view piece) {
    bytes.insert(bytes.end(), piece.begin(), piece.end());
  };
  internal::while_saving(std::string(suffix), [&] {
    save_as(*this, suffix, [&](ModelFormat format, const auto& extras) {
      internal::write_model(format, *this, extras, append);
    });
  });
  return bytes;
}

std::string Model::to_json() const { return internal::architecture_json(*this); }

}  // namespace cornu
