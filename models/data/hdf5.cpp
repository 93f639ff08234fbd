#include <cornu/models/data/hdf5.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/models/data/internal/mapped_file.h>
#include <cornu/models/data/internal/source.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/hdf5_file.h>

namespace cornu {

using namespace internal;

namespace {

std::string_view image_holding(const MappedFile& file, const std::string& name) {
  if (file.kind() != FileKind::hdf5) file.refuse("an HDF5 file");
  const Hdf5Reader reader(file.bytes(), Hdf5Reader::Content::data);
  if (reader.has(name)) return file.bytes();
  std::vector<std::string> known;
  try {
    known = reader.arrays_below("");
  } catch (const FileError& error) {
    fail<FileError>("it has no data set {}. Its others cannot be listed: {}", excerpt(name),
                    error.what());
  }
  constexpr std::size_t kMostListed = 20;
  known.resize(std::min(known.size(), kMostListed));
  std::transform(known.begin(), known.end(), known.begin(), excerpt);
  fail<FileError>("it has no data set {}. Among those it has are {}.", excerpt(name), join(known));
}

Tensors rows_of(const std::vector<Hdf5Array>& arrays, Positions positions) {
  Tensors columns;
  for (const Hdf5Array& array : arrays) {
    Tensors runs;
    for (std::size_t first = 0, last = 1; first < positions.size(); first = last++) {
      while (last < positions.size() && positions[last] == positions[last - 1] + 1) ++last;
      runs.push_back(array.read(positions[first], positions[last - 1] + 1));
    }
    columns.push_back(runs.size() == 1 ? runs.front() : concatenate(runs));
  }
  return columns;
}

}  // namespace

struct Hdf5Array::State {
  State(const std::string& location, const std::string& name)
      : path(location), file(location), rows(image_holding(file, name), name) {}

  std::string path;
  MappedFile file;
  Hdf5Rows rows;
};

Hdf5Array::Hdf5Array(const FilePath& path, const std::string& name) {
  while_loading(path.string(), [&] {
    state_ =
        std::make_shared<const State>(path.string(), name.substr(name.starts_with('/') ? 1 : 0));
  });
}

Shape Hdf5Array::shape() const { return state_->rows.shape(); }

DType Hdf5Array::dtype() const { return state_->rows.dtype(); }

Tensor Hdf5Array::read() const {
  if (shape().rank() > 0) return read(0, shape().front());
  Tensor scalar;
  while_loading(state_->path, [&] { scalar = state_->rows.read(0, 1); });
  return scalar;
}

Tensor Hdf5Array::read(std::int64_t first, std::int64_t last) const {
  if (shape().rank() == 0 || first < 0 || first > last || last > shape().front()) {
    fail<IndexError>("A data set of shape {} has no rows from {} up to {}.", shape(), first, last);
  }
  Tensor rows;
  while_loading(state_->path, [&] { rows = state_->rows.read(first, last - first); });
  return rows;
}

Dataset dataset_from_hdf5(const FilePath& path, const std::vector<std::string>& x,
                          const std::vector<std::string>& y,
                          const std::vector<std::string>& sample_weight) {
  if (x.empty()) fail("dataset_from_hdf5 needs the name of at least one input.");
  const Shape first = Hdf5Array(path, x.front()).shape();
  const auto open_all = [&](const std::vector<std::string>& names) {
    std::vector<Hdf5Array> arrays;
    for (const std::string& name : names) {
      const Shape shape = arrays.emplace_back(path, name).shape();
      if (shape.rank() > 0 && shape.front() == first.front()) continue;
      fail<ShapeError>(
          R"(The data sets of "{}" need one row for each sample, but "{}" is {} and "{}" is {}.)",
          path.string(), x.front(), first, name, shape);
    }
    return arrays;
  };
  const auto rows = [inputs = open_all(x), targets = open_all(y),
                     weights = open_all(sample_weight)](Positions positions,
                                                        const Padding& /*padding*/) {
    return Batch{rows_of(inputs, positions), rows_of(targets, positions),
                 rows_of(weights, positions)};
  };
  return dataset_of({first.front(), rows});
}

}  // namespace cornu
