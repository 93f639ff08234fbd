#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cornu/framework/error.h>

namespace cornu::internal {

/// What a message shows for a value: cornu's types go through their `to_string`.
template <class T>
decltype(auto) printable(const T& value) {
  // Numbers and strings convert to a Config, so they must not be offered to its `to_string`.
  constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>;
  if constexpr (!is_plain && requires { to_string(value); }) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <class... Args>
using Pattern = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

template <class... Args>
std::string text(Pattern<Args...> pattern, const Args&... args) {
  return fmt::format(pattern, printable(args)...);
}

/// Throws an E. A message gives the rule, the value that broke it, and the fix.
template <class E = ValueError, class... Args>
[[noreturn]] void fail(Pattern<Args...> pattern, const Args&... args) {
  throw E(fmt::format(pattern, printable(args)...));
}

std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

/// `Did you mean "x"?` if one of `known` is close to `word`, or else a sentence that lists them.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Keras's rule: "SimpleRNN" gives "simple_rnn", and "Conv2DTranspose" "conv2d_transpose".
std::string snake_case(std::string_view name);

}  // namespace cornu::internal
