#pragma once

#include <array>
#include <string_view>

#include <cornu/layers/call_options.h>

namespace cornu::internal {

template <class T>
struct Keyword {
  std::string_view name;
  T CallOptions::*field;
};

/// The keywords that hold one tensor.
inline constexpr std::array<Keyword<Tensor>, 5> kTensorKeywords = {
    {{"mask", &CallOptions::mask},
     {"query_mask", &CallOptions::query_mask},
     {"value_mask", &CallOptions::value_mask},
     {"key_mask", &CallOptions::key_mask},
     {"attention_mask", &CallOptions::attention_mask}}};

inline constexpr std::array<Keyword<bool>, 2> kFlagKeywords = {
    {{"return_attention_scores", &CallOptions::return_attention_scores},
     {"use_causal_mask", &CallOptions::use_causal_mask}}};

/// Visits the initial states, and then each keyword's tensor that was given.
template <class Options, class Visit>
void for_each_tensor(Options& options, Visit visit) {
  for (auto& state : options.initial_state) visit(state);
  for (const auto& keyword : kTensorKeywords) {
    if ((options.*keyword.field).defined()) visit(options.*keyword.field);
  }
}

}  // namespace cornu::internal
