#include <cornu/layers/attention/einsum_dense.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/einsum.h>
#include <cornu/layers/initializers/variance_scaling.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

namespace {

bool has(const std::string& letters, char letter) {
  return letters.find(letter) != std::string::npos;
}

bool are_distinct_letters(const std::string& term) {
  return !term.empty() && std::all_of(term.begin(), term.end(), [&](char c) {
    return ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) && term.find(c) == term.rfind(c);
  });
}

bool are_among(const std::string& letters, const std::string& others) {
  return letters.find_first_not_of(others) == std::string::npos;
}

/// Tells an initializer that scales by the fans which axes of the kernel those are.
AnyInitializer with_fans(const AnyInitializer& initializer, const std::vector<int>& inputs,
                         const std::vector<int>& outputs) {
  if (initializer.get_if<initializers::VarianceScaling>() == nullptr) return initializer;
  Config saved = initializer.to_config();
  Config options = saved.at("config");
  const auto is_given = [&](const char* key) {
    return options.find(key) != nullptr && !options.at(key).is_null();
  };
  const bool is_users_own = saved.at("module").is_null();
  if (is_users_own || (is_given("input_axes") && is_given("output_axes"))) return initializer;
  options.set("input_axes", ConfigCodec<std::vector<int>>::write(inputs));
  options.set("output_axes", ConfigCodec<std::vector<int>>::write(outputs));
  saved.set("config", options);
  return AnyInitializer::from_config(saved);
}

}  // namespace

EinsumDense::EinsumDense(std::string equation, IntegerList output_shape,
                         const EinsumDenseOptions& options)
    : LayerOf(LayerOptions::from(options)),
      equation_(std::move(equation)),
      output_shape_(std::move(output_shape)),
      options_(options) {
  check_options();
}

void EinsumDense::describe(Fields& fields) {
  Config sizes = ConfigCodec<Shape>::write(output_shape_);
  fields.required("output_shape", sizes);
  output_shape_ = ConfigCodec<Shape>::read(sizes.is_list() ? sizes : Config::list({sizes}));
  for (const std::int64_t size : output_shape_) {
    if (size != kAnySize) check_size(fields, "each size in output_shape", size);
  }
  fields.required("equation", equation_);
  parse_equation(fields);
  fields.option("activation", options_.activation);
  std::optional<std::string> bias_axes;
  if (!options_.bias_axes.empty()) bias_axes = options_.bias_axes;
  fields.option("bias_axes", bias_axes);
  options_.bias_axes = bias_axes.value_or("");
  fields.check(are_among(options_.bias_axes, letters_.output), "bias_axes",
               "letters of the equation's result", options_.bias_axes);
  fields.option("kernel_initializer", options_.kernel_initializer);
  fields.option("bias_initializer", options_.bias_initializer);
  fields.option("kernel_regularizer", options_.kernel_regularizer);
  fields.option("bias_regularizer", options_.bias_regularizer);
  fields.option("kernel_constraint", options_.kernel_constraint);
  fields.option("bias_constraint", options_.bias_constraint);
  for (const char* key :
       {"lora_rank", "lora_alpha", "gptq_unpacked_column_size", "quantization_config"}) {
    fields.fixed(key);
  }
}

void EinsumDense::parse_equation(const Fields& fields) {
  const auto check = [&](bool holds, std::string_view rule) {
    fields.check(holds, "equation", rule, equation_);
  };
  constexpr std::string_view kForms = R"(like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...")";
  const std::size_t comma = equation_.find(','), arrow = equation_.find("->");
  check(arrow != std::string::npos && comma < arrow, kForms);
  letters_ = {equation_.substr(0, comma), equation_.substr(comma + 1, arrow - comma - 1),
              equation_.substr(arrow + 2)};
  auto& [input, kernel, output, open_left, open_right] = letters_;
  open_left = input.starts_with("...") && output.starts_with("...");
  open_right = !open_left && input.ends_with("...") && output.ends_with("...");
  for (std::string* term : {&input, &output}) {
    if (open_left || open_right) term->erase(open_left ? 0 : term->size() - 3, 3);
  }
  check(are_distinct_letters(input) && are_distinct_letters(kernel) && are_distinct_letters(output),
        kForms);
  check(are_among(output, input + kernel) && are_among(kernel, input + output),
        "one in which each letter of the kernel and of the result stands in another term too");
}

int EinsumDense::input_axis(char letter, int rank) const {
  const int skipped = letters_.open_left ? rank - static_cast<int>(letters_.input.size()) : 0;
  return skipped + static_cast<int>(letters_.input.find(letter));
}

std::int64_t EinsumDense::size_of_letter(char letter, const Shape& input) const {
  if (has(letters_.output, letter)) {
    // Counted from the end, as output_shape may lack the batch axis.
    const std::size_t from_end = letters_.output.size() - letters_.output.find(letter);
    if (from_end <= output_shape_.size()) {
      const std::int64_t size = output_shape_[output_shape_.size() - from_end];
      if (size != kAnySize) return size;
    }
  }
  return has(letters_.input, letter) ? input[input_axis(letter, input.rank())] : kAnySize;
}

void EinsumDense::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  const int hidden = shape.rank() - static_cast<int>(letters_.input.size());
  if (hidden < 0 || (hidden > 0 && !letters_.open_left && !letters_.open_right)) {
    fail<ShapeError>("{} has the equation \"{}\", which does not fit an input of shape {}.",
                     label(), equation_, shape);
  }
  const std::size_t sizes = letters_.output.size() - (letters_.open_left && hidden > 0 ? 0 : 1);
  if (output_shape_.size() != sizes) {
    fail<ShapeError>(
        "{} needs an output_shape of {} sizes for \"{}\" and the input {}, but has {}.", label(),
        sizes, equation_, shape, Shape(output_shape_));
  }
  for (const char letter : letters_.input) {
    const int axis = input_axis(letter, shape.rank());
    if (shape[axis] != kAnySize && shape[axis] != size_of_letter(letter, shape)) {
      fail<ShapeError>("{} has the output_shape {}, which differs at '{}' from the input {}.",
                       label(), Shape(output_shape_), letter, shape);
    }
    if (!has(letters_.kernel, letter)) continue;
    const int kernel_axis = static_cast<int>(letters_.kernel.find(letter));
    require_size(*this, shape, axis, kernel_.defined() ? kernel_.shape()[kernel_axis] : kAnySize);
  }
}

void EinsumDense::build(const Shape& input) const {
  Shape kernel, bias;
  std::vector<int> fan_in, fan_out;
  for (const char letter : letters_.kernel) {
    (has(letters_.output, letter) ? fan_out : fan_in).push_back(kernel.rank());
    kernel.push_back(size_of_letter(letter, input));
  }
  add_weight(kernel_, "kernel", kernel,
             {.initializer = with_fans(options_.kernel_initializer, fan_in, fan_out),
              .regularizer = options_.kernel_regularizer,
              .constraint = options_.kernel_constraint});

  if (options_.bias_axes.empty()) return;
  for (const char letter :
       letters_.output.substr(letters_.output.find_first_of(options_.bias_axes)))
    bias.push_back(has(options_.bias_axes, letter) ? size_of_letter(letter, input) : 1);
  if (letters_.open_right) {
    for (auto axis = std::ssize(letters_.input); axis < input.rank(); ++axis) bias.push_back(1);
  }
  add_weight(bias_, "bias", bias,
             {.initializer = options_.bias_initializer,
              .regularizer = options_.bias_regularizer,
              .constraint = options_.bias_constraint});
}

int EinsumDense::dense_axes() const {
  const std::size_t kept = std::min(letters_.input.find(letters_.kernel[0]), letters_.input.size());
  const std::string taken = letters_.input.substr(kept);
  if (letters_.open_right || !letters_.kernel.starts_with(taken)) return 0;
  const std::string made = letters_.kernel.substr(taken.size());
  const bool is_dense = letters_.output == letters_.input.substr(0, kept) + made &&
                        (options_.bias_axes.empty() || options_.bias_axes == made);
  return is_dense ? static_cast<int>(taken.size()) : 0;
}

Tensor EinsumDense::call(const Tensor& x) const {
  const DType dtype = compute_dtype();
  const Tensor input = cast(x, dtype), kernel = cast(kernel_, dtype);
  const int taken = dense_axes();
  if (taken == 0) {
    const Tensor product = einsum(equation_, {input, kernel});
    return options_.activation(bias_.defined() ? product + bias_ : product);
  }
  // As one matrix product, which adds the bias itself.
  const Shape made = kernel.shape().sub(taken, kernel.rank());
  const std::int64_t depth = kernel.shape().sub(0, taken).count();
  Shape shape = x.shape().sub(0, x.rank() - taken);
  const Tensor product =
      affine(reshape(input, {shape.count(), depth}), reshape(kernel, {depth, made.count()}),
             bias_.defined() ? reshape(bias_, {made.count()}) : Tensor());
  for (const std::int64_t size : made) shape.push_back(size);
  return options_.activation(reshape(product, shape));
}

bool EinsumDense::works_step_by_step(int rank) const {
  const int step = letters_.open_left ? 1 - rank + static_cast<int>(letters_.input.size()) : 1;
  if (step < 0) return true;  // The steps are behind the ellipsis.
  if (step >= std::ssize(letters_.input) || step >= std::ssize(letters_.output)) return false;
  const char letter = letters_.input[step];
  // A size in output_shape would refuse a part of the sequence.
  const std::size_t from_end = letters_.output.size() - step;
  return letters_.output[step] == letter && !has(letters_.kernel + options_.bias_axes, letter) &&
         from_end <= output_shape_.size() &&
         output_shape_[output_shape_.size() - from_end] == kAnySize;
}

}  // namespace cornu
