#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/internal/symbolic.h>

namespace cornu::internal {

struct OperationRule;

/// The operands and attributes of one call of an operation, by their names in Keras. One that is
/// absent or null has the fallback, or else is an error.
class OperationCall {
 public:
  OperationCall(const OperationRule& rule, const std::vector<Argument>& operands,
                const Config& attributes)
      : rule_(rule), operands_(operands), attributes_(attributes) {}

  /// The first operand.
  Tensor x() const { return tensor_of(operands_.at(0)); }
  Operand operand(std::size_t position) const;
  Tensor tensor(std::size_t position) const { return tensor_of(operands_.at(position)); }
  /// Undefined if it was left out.
  Tensor optional_tensor(std::size_t position) const;
  /// Undefined unless it was given as a tensor.
  const Tensor& tensor_if_any(std::size_t position) const { return operands_.at(position).tensor; }
  /// An operand that is a list of tensors.
  Tensors tensors(std::size_t position) const;
  /// For an operation that takes any number of operands.
  Tensors all_tensors() const;

  /// An attribute, or an operand that is a plain value.
  const Config& value(std::string_view name) const;
  bool has(std::string_view name) const { return !value(name).is_null(); }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  std::string word(std::string_view name, std::string_view fallback) const;
  Scalar number(std::string_view name) const;
  /// One integer or a list of them. A null in the list is `kAnySize`.
  Shape sizes(std::string_view name) const;
  int axis(int fallback, std::string_view name = "axis") const;
  std::optional<int> optional_axis() const;
  /// All of them, if absent.
  Axes axes(std::string_view name = "axis") const;
  std::optional<DType> dtype() const;
  /// Refuses a call that gives `name`.
  void refuse(std::string_view name) const;

 private:
  static Tensor tensor_of(const Argument& operand);
  const Config& required(std::string_view name) const;

  const OperationRule& rule_;
  const std::vector<Argument>& operands_;
  const Config& attributes_;
};

/// When each step (axis 1) of an operation's results depends on that step of its operands alone.
enum class Steps : std::uint8_t {
  mixed,       ///< Never.
  apart,       ///< It works element by element.
  along_axis,  ///< If its "axis" comes after the steps.
  along_last,  ///< The same, where "axis" is the last by default.
  new_axis,    ///< The same, for an axis of the result that the operands lack.
  subscript,   ///< If its key takes all rows and all steps.
  product,     ///< If it multiplies by a constant matrix.
};

/// One class of keras.ops.
struct OperationRule {
  std::string_view name;
  std::string_view module;
  /// Names, separated by spaces. The operands "*" are any number of tensors.
  std::string_view operands, attributes;
  Steps steps;
  Tensors (*run)(const OperationCall& call);
};

inline constexpr std::string_view kNumpy = "keras.src.ops.numpy", kNn = "keras.src.ops.nn",
                                  kCore = "keras.src.ops.core", kMath = "keras.src.ops.math",
                                  kLinalg = "keras.src.ops.linalg", kImage = "keras.src.ops.image";

std::vector<OperationRule> elementwise_operations();
std::vector<OperationRule> array_operations();
std::vector<OperationRule> network_operations();
std::vector<OperationRule> window_operations();
std::vector<OperationRule> image_operations();

/// Null if cornu lacks it.
const OperationRule* find_operation(std::string_view name);

/// The words of a rule's `operands` or `attributes`.
std::vector<std::string> words_of(std::string_view names);

/// Reads GetItem's key.
std::vector<Index> subscript_of(const Config& key);

}  // namespace cornu::internal
