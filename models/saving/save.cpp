#include <cornu/framework/internal/message.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>
#include <cornu/models/model.h>
#include <cornu/models/saving/internal/assets.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/model_file.h>

namespace cornu {

using internal::fail;
using internal::ModelFormat;

void Model::save(const FilePath& path) const {
  const std::string& name = path.string();
  internal::while_saving(name, [&] {
    // Keras goes by the suffix, and would take such a file for weights alone.
    if (name.ends_with(".weights.h5")) {
      fail("a name that ends in .weights.h5 is for save_weights. Use .keras for the whole model.");
    }
    const bool archive = name.ends_with(".keras");
    if (!archive && !name.ends_with(".h5") && !name.ends_with(".hdf5")) {
      fail("the name must end in .keras or .h5, which chooses the format.");
    }
    if (!archive) {
      internal::refuse_assets(*this);
      return internal::write_model_file(name, ModelFormat::h5, *this);
    }
    const internal::VocabulariesApart apart;
    const std::vector<Asset> assets = internal::assets_of(*this);
    std::vector<internal::ArchiveMember> members;
    members.reserve(assets.size());
    for (const Asset& asset : assets) members.push_back({asset.name, asset.content});
    internal::write_model_file(name, ModelFormat::keras, *this, members);
  });
}

void Model::save_weights(const FilePath& path) const {
  internal::while_saving(path.string(), [&] {
    if (!path.string().ends_with(".weights.h5")) {
      fail("the name must end in .weights.h5. For a .keras or .h5 file, use save.");
    }
    if (!built()) {
      fail<StateError>("{} has no weights yet. Give it an Input, or call it on data first.",
                       label());
    }
    internal::write_model_file(path.string(), ModelFormat::weights, *this);
  });
}

}  // namespace cornu
