#pragma once

#include <optional>
#include <string>

#include <cornu/framework/device.h>
#include <cornu/models/model.h>

namespace cornu {

/// Options of `plot_model` and `model_to_dot`. Both have the defaults of Keras's `plot_model`.
struct PlotOptions {
  bool show_shapes = false;
  bool show_dtype = false;
  bool show_layer_names = false;
  /// "TB" draws from top to bottom, and "LR" from left to right.
  std::string rankdir = "TB";
  /// Whether to draw the layers of nested models.
  bool expand_nested = false;
  bool show_layer_activations = false;
  bool show_trainable = false;
  /// The device whose paths are shown, as in `explain`. By default, each layer's own.
  std::optional<Device> device = {};
};

/// The model's graph in Graphviz's DOT language, each recurrent layer marked with its path.
std::string model_to_dot(const Model& model, const PlotOptions& options = {});
/// Writes that to a `.dot` or `.gv` file. `dot -Tsvg model.dot -o model.svg` draws it.
void plot_model(const Model& model, const FilePath& to_file = "model.dot",
                const PlotOptions& options = {});

}  // namespace cornu
