#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {

// Rules for options and inputs that several families of layers share.

/// No size in an option may pass this, so that sums and products of two cannot overflow.
inline constexpr std::int64_t kLargestSize = INT32_MAX;

/// Checks that `size` lies between `least` and `kLargestSize`.
void check_size(const Fields& fields, std::string_view key, std::int64_t size,
                std::int64_t least = 1);
/// Lists a text option that must be one of `choices`.
void describe_choice(Fields& fields, std::string_view key, std::string& value,
                     std::initializer_list<std::string_view> choices);
/// Lists `data_format`, for which a file may hold null.
void describe_channel_order(Fields& fields, std::string& data_format);

/// Lists `axis`, which holds one axis or several, and sorts them.
void describe_axes(Fields& fields, IntegerList& axes);
/// Whether all of `axes` lie beyond axis 1 of an input of this rank.
bool come_after_steps(const IntegerList& axes, int rank);

/// An option that is written only if `is_set`, as older releases of Keras 3 refuse its key.
template <class T>
void describe_recent(Fields& fields, std::string_view key, T& value, bool is_set) {
  if (is_set || fields.loading()) fields.option(key, value);
}

/// For a layer that has no state.
void refuse_initial_state(const Layer& layer, const CallOptions& options);
/// Refuses an input of `layer` whose rank is not `rank`. `form` names its axes.
void require_rank(const Layer& layer, const Shape& input, int rank, std::string_view form);
/// The axes of `input` that the option `key` names, counted from 0 and in the order given.
Shape named_axes(const Layer& layer, std::string_view key, const IntegerList& axes,
                 const Shape& input);
/// Refuses an input whose size on `axis` is open, or else is not `built_size`, if that is known.
void require_size(const Layer& layer, const Shape& input, int axis,
                  std::int64_t built_size = kAnySize);

}  // namespace cornu::internal
