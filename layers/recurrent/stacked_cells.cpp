#include <cornu/layers/recurrent/stacked_cells.h>

#include <iterator>
#include <map>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu {

namespace {

// `describe` has checked the class.
const Cell& as_cell(const AnyLayer& layer) { return static_cast<const Cell&>(*layer); }

}  // namespace

StackedRNNCells::StackedRNNCells(const std::vector<AnyLayer>& cells,
                                 const StackedRNNCellsOptions& options)
    : LayerOf(LayerOptions::from(options)), cells_(cells) {
  check_options();
}

void StackedRNNCells::describe(Fields& fields) {
  fields.required("cells", cells_);
  fields.check(!cells_.empty(), "cells", "one cell or more", Config::list());
  for (const AnyLayer& cell : cells_) {
    fields.check(cell.get_if<Cell>() != nullptr, "each of cells",
                 "a recurrent cell, such as LSTMCell",
                 cell.has_value() ? Config(cell->class_name()) : Config());
  }
}

std::vector<std::int64_t> StackedRNNCells::state_size() const {
  std::vector<std::int64_t> widths;
  for (const AnyLayer& cell : cells_) {
    const std::vector<std::int64_t> own = as_cell(cell).state_size();
    widths.insert(widths.end(), own.begin(), own.end());
  }
  return widths;
}

std::int64_t StackedRNNCells::output_size() const { return as_cell(cells_.back()).output_size(); }

Tensors StackedRNNCells::get_initial_state(std::int64_t batch_size) const {
  Tensors states;
  for (const AnyLayer& cell : cells_) {
    const Tensors own = as_cell(cell).get_initial_state(batch_size);
    states.insert(states.end(), own.begin(), own.end());
  }
  return states;
}

CellOutput StackedRNNCells::step(const Tensor& x, const Tensors& states) const {
  if (states.size() != state_size().size()) {
    internal::fail("{} has {} states, but step got {}.", label(), state_size().size(),
                   states.size());
  }
  CellOutput next{x, {}};
  for (const AnyLayer& cell : cells_) {
    const auto first = states.begin() + std::ssize(next.states);
    CallOptions options;
    options.initial_state.assign(first, first + std::ssize(as_cell(cell).state_size()));
    const Tensors results = cell->outputs(next.output, options);
    next.output = results.front();
    next.states.insert(next.states.end(), results.begin() + 1, results.end());
  }
  return next;
}

std::vector<Sublayer> StackedRNNCells::sublayers() const {
  std::vector<Sublayer> result;
  std::map<std::string, int> counts;
  for (const AnyLayer& cell : cells_) {
    if (!cell.has_value()) continue;
    std::string path =
        "cells/" + internal::snake_case(detail::ObjectAccess::saved_class_name(*cell));
    if (const int earlier = counts[path]++) path += internal::text("_{}", earlier);
    result.push_back({std::move(path), cell});
  }
  return result;
}

void StackedRNNCells::build(const Shape& input) const {
  Shape shape = input;
  for (const AnyLayer& cell : cells_) {
    internal::LayerAccess::build(*cell, {shape});
    const std::int64_t features = internal::LayerAccess::built_shapes(*cell).front().back();
    if (features != shape.back()) {
      internal::fail<ShapeError>(
          "{} was built for {} features, but its place in the stack gives it {}.\n"
          "Put a new cell there.",
          internal::LayerAccess::label(*cell), features, shape.back());
    }
    shape[-1] = as_cell(cell).output_size();
  }
}

}  // namespace cornu
