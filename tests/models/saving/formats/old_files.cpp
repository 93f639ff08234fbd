#include <cornu/tests/models/saving/formats/old_files.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/hdf5_file.h>

namespace cornu::test {

using internal::child_path;
using internal::text;

namespace {

void write_group(internal::Hdf5Writer& file, const std::string& group, const Arrays& arrays) {
  std::vector<std::string> names;
  for (const auto& [name, values] : arrays) {
    file.write(child_path(group, name), values);
    names.push_back(name);
  }
  file.set_strings(group, "weight_names", names);
}

}  // namespace

std::string json(std::string text) {
  std::replace(text.begin(), text.end(), '\'', '"');
  return text;
}

std::string from(std::string_view name, std::string_view keywords) {
  return text("[['{}', 0, 0, {{{}}}]]", name, keywords);
}

std::string entry(std::string_view type, std::string_view name, std::string_view options,
                  std::string_view nodes) {
  const std::string rest =
      options.find("'trainable'") != std::string_view::npos
          ? std::string(options)
          : text("'trainable': true{}{}", options.empty() ? "" : ", ", options);
  return text(
      "{{'class_name': '{0}', 'name': '{1}', 'config': {{'name': '{1}', {2}}}, "
      "'inbound_nodes': [{3}]}}",
      type, name, rest, nodes);
}

std::string input_entry(std::string_view name, std::string_view sizes) {
  return entry("InputLayer", name,
               text("'batch_input_shape': [null, {}], 'dtype': 'float32'", sizes));
}

std::string sequential(const std::vector<std::string>& entries, std::string_view name,
                       std::string_view nodes) {
  return entry("Sequential", name, text("'layers': [{}]", internal::join(entries)), nodes);
}

std::string functional(const std::vector<std::string>& entries, std::string_view output) {
  return text(
      "{{'class_name': 'Model', 'config': {{'name': 'graph', 'layers': [{}], "
      "'input_layers': [['x', 0, 0]], 'output_layers': [['{}', 0, 0]]}}}}",
      internal::join(entries), output);
}

std::string OldFile::bytes() const {
  internal::Hdf5Writer file;
  file.set_string("", "keras_version", version);
  file.set_string("", "backend", backend);
  if (!model.empty()) file.set_string("", "model_config", json(model));
  if (!training.empty()) file.set_string("", "training_config", json(training));
  const std::string root = model.empty() ? "" : "model_weights";
  std::vector<std::string> names;
  for (const auto& [name, values] : layers) {
    write_group(file, child_path(root, name), values);
    names.push_back(name);
  }
  file.set_strings(root, "layer_names", names);
  if (!optimizer.empty()) write_group(file, "optimizer_weights", arrays(optimizer));
  return file.image();
}

Model OldFile::load() const { return load_bytes(bytes()); }

WeightsReport OldFile::load_into(const Model& target, const LoadWeightsOptions& options) const {
  const std::string content = bytes();
  return target.load_weights_from_memory(content.data(), content.size(), options);
}

Arrays arrays(const Tensors& values) {
  Arrays named;
  for (const Tensor& value : values) named.emplace_back(text("param_{}", named.size()), value);
  return named;
}

std::string numbered_file(const Arrays& arrays) {
  internal::Hdf5Writer file;
  file.set_strings("vars", "unused", {});
  for (const auto& [path, values] : arrays) file.write(path, values);
  return file.image();
}

std::string archive_of(std::string_view version, const std::string& config,
                       const std::string& weights) {
  const std::string metadata = json(text("{{'keras_version': '{}'}}", version));
  const std::string model = json(config);
  std::string bytes;
  internal::write_archive(
      {{"metadata.json", metadata}, {"config.json", model}, {"model.weights.h5", weights}},
      [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Model load_bytes(const std::string& bytes) {
  return load_model_from_memory(bytes.data(), bytes.size());
}

Model converted(const Model& model, std::string_view suffix) {
  const std::vector<std::uint8_t> bytes = model.save_to_memory(suffix);
  return load_model_from_memory(bytes.data(), bytes.size());
}

::testing::AssertionResult has_weights(const Layer& layer, const Tensors& wanted) {
  const Tensors got = layer.get_weights();
  if (got.size() != wanted.size())
    return ::testing::AssertionFailure() << got.size() << " weights, not " << wanted.size();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (auto close = is_close(got[i], wanted[i]); !close) return close << " in weight " << i;
  }
  return ::testing::AssertionSuccess();
}

Formats::Formats() {
  set_log_level(LogLevel::warning);
  set_log_sink([this](LogLevel, std::string_view message) {
    if (message.find("cuDNN") == std::string_view::npos) (warnings += message) += '\n';
  });
}

Formats::~Formats() {
  set_log_sink({});
  set_log_level(level_);
}

}  // namespace cornu::test
