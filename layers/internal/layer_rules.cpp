#include <cornu/layers/internal/layer_rules.h>

#include <algorithm>
#include <optional>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

void check_size(const Fields& fields, std::string_view key, std::int64_t size, std::int64_t least) {
  fields.check(size >= least, key, text("at least {}", least), size);
  fields.check(size <= kLargestSize, key, text("at most {}", kLargestSize), size);
}

void describe_choice(Fields& fields, std::string_view key, std::string& value,
                     std::initializer_list<std::string_view> choices) {
  fields.option(key, value);
  if (std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  std::vector<std::string> quoted;
  quoted.reserve(choices.size());
  for (const std::string_view choice : choices) quoted.push_back(text("\"{}\"", choice));
  fields.check(false, key, join(quoted, " or "), value);
}

void describe_channel_order(Fields& fields, std::string& data_format) {
  std::optional<std::string> given = data_format;
  fields.option("data_format", given);
  data_format = given.value_or("channels_last");
  fields.check(data_format == "channels_last" || data_format == "channels_first", "data_format",
               R"("channels_last" or "channels_first")", data_format);
}

void describe_axes(Fields& fields, IntegerList& axes) {
  fields.option("axis", axes);
  fields.check(!axes.empty(), "axis", "one axis or several", axes.to_config());
  std::sort(axes.begin(), axes.end());
}

bool come_after_steps(const IntegerList& axes, int rank) {
  return std::all_of(axes.begin(), axes.end(),
                     [&](std::int64_t axis) { return (axis < 0 ? axis + rank : axis) > 1; });
}

void refuse_initial_state(const Layer& layer, const CallOptions& options) {
  if (!options.initial_state.empty())
    fail("{} has no state, so it takes no initial_state.", LayerAccess::label(layer));
}

void require_rank(const Layer& layer, const Shape& input, int rank, std::string_view form) {
  if (input.rank() != rank) {
    fail<ShapeError>("{} needs an input of rank {}, {}, but got {}.", LayerAccess::label(layer),
                     rank, form, input);
  }
}

Shape named_axes(const Layer& layer, std::string_view key, const IntegerList& axes,
                 const Shape& input) {
  Shape found;
  for (const std::int64_t axis : axes) {
    const std::int64_t position = axis < 0 ? axis + input.rank() : axis;
    if (position < 0 || position >= input.rank() ||
        std::find(found.begin(), found.end(), position) != found.end()) {
      fail<ShapeError>("{} needs {} to name different axes of its input {}, but it is {}.",
                       LayerAccess::label(layer), key, input, axes.to_config());
    }
    found.push_back(position);
  }
  return found;
}

void require_size(const Layer& layer, const Shape& input, int axis, std::int64_t built_size) {
  if (input[axis] == kAnySize) {
    fail<ShapeError>(
        "{} needs to know the size of axis {} of its input, but got {}.\n"
        "Give the model's Input a fixed size there.",
        LayerAccess::label(layer), axis, input);
  }
  if (built_size != kAnySize && input[axis] != built_size) {
    fail<ShapeError>(
        "{} was built for the size {} on axis {}, but got an input of shape {}.\n"
        "Use another layer for this input.",
        LayerAccess::label(layer), built_size, axis, input);
  }
}

}  // namespace cornu::internal
