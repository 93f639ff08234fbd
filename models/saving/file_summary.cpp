#include <map>

#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/graph_config.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/partial_weights.h>

namespace cornu {

using namespace internal;

namespace {

/// By each layer's name. Before Keras 3.6, the layout that numbers its layers has only their
/// groups.
std::map<std::string, std::int64_t> parameter_counts(const ModelFile& file) {
  const Hdf5Reader hdf5(file.hdf5);
  std::map<std::string, std::int64_t> counts;
  for (const StoredLayer& layer : stored_layers(hdf5, file)) {
    std::int64_t& count = counts[layer.name.empty() ? layer.group : layer.name];
    for (const std::string& array : layer.arrays) {
      if (__builtin_add_overflow(count, hdf5.shape(array).count(), &count))
        fail("its sizes overflow.");
    }
  }
  return counts;
}

std::string shown(const std::string& untrusted) {
  const std::string quoted = excerpt(untrusted);
  return quoted.substr(1, quoted.size() - 2);
}

/// What the file says of each layer, with no layer made.
std::string outline_of(const ModelFile& file) {
  std::map<std::string, std::int64_t> counts = parameter_counts(file);
  const Config* entries = file.model_config.at("config").find("layers");
  std::string lines =
      text("Model of class {}\n{:<30} {:<26} {:>12}\n",
           excerpt(file.model_config.at("class_name").as_string()), "layer", "class", "parameters");
  std::map<std::string, int> classes;
  for (const Config& entry : entries != nullptr ? entries->as_list() : std::vector<Config>()) {
    const std::string& type = entry.at("class_name").as_string();
    const Config* given =
        entry.find("name") != nullptr ? entry.find("name") : entry.at("config").find("name");
    const std::string name = given != nullptr ? given->as_string() : "";
    const int earlier = names_operation(entry) ? 0 : classes[type]++;
    const std::string group =
        "layers/" + snake_case(type) + (earlier > 0 ? text("_{}", earlier) : "");
    lines += text("{:<30} {:<26} {:>12}\n", shown(name), shown(type),
                  names_operation(entry) ? 0 : counts[counts.contains(name) ? name : group]);
  }
  return lines;
}

}  // namespace

std::string summary_of_file(const FilePath& path) {
  std::string summary;
  try {
    const Model model = load_model(path, {.compile = false});
    while_loading_model(path.string(), [&] { summary = model.summary(); });
  } catch (const UnsupportedError& refusal) {
    while_loading_model(path.string(), [&] {
      summary = outline_of(read_model_file(path.string())) + "\n" + refusal.what() + "\n";
    });
  }
  return summary;
}

}  // namespace cornu
