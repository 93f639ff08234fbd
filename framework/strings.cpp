#include <cornu/framework/strings.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/string_codes.h>

namespace cornu {

using namespace internal;

namespace {

using TextList = std::vector<std::string>;

Tensor retyped(const Tensor& x, DType dtype) {
  Tensor view = untracked_view(x, impl(x).layout);
  impl(view).dtype = dtype;
  return view;
}

const Texts& texts_of(const Tensor& x) {
  static const Texts only_empty = std::make_shared<TextList>(1);
  const Storage* storage = impl(x).storage.get();
  return storage != nullptr && storage->texts ? storage->texts : only_empty;
}

Tensor counting_from(std::size_t first, const Shape& shape) {
  Tensor codes = uninitialized(shape, DType::int64, host_backend());
  std::iota(view_of(codes).as<std::int64_t>(), view_of(codes).as<std::int64_t>() + codes.size(),
            static_cast<std::int64_t>(first));
  return codes;
}

/// Adds the elements of `x` to `texts`, and gives their codes there.
Tensor recoded(const Tensor& x, TextList& texts) {
  Tensor codes = counting_from(texts.size(), x.shape());
  for (const std::string_view element : string_views(x)) texts.emplace_back(element);
  return codes;
}

}  // namespace

Tensor string_tensor(std::vector<std::string> values, const OptionalShape& shape) {
  if (shape && shape->count() != std::ssize(values)) {
    fail<ShapeError>("A tensor of shape {} cannot be made of {} strings.", *shape, values.size());
  }
  const Tensor codes = counting_from(1, shape.value_or(Shape{values.size()}));
  values.emplace(values.begin());
  return with_texts(codes, std::make_shared<TextList>(std::move(values)));
}

Tensor string_tensor(std::initializer_list<std::initializer_list<const char*>> rows) {
  const std::int64_t width = rows.size() > 0 ? std::ssize(*rows.begin()) : 0;
  TextList values;
  for (const auto& row : rows) {
    if (std::ssize(row) != width) detail::refuse_ragged(1, width, std::ssize(row));
    values.insert(values.end(), row.begin(), row.end());
  }
  return string_tensor(std::move(values), {rows.size(), width});
}

std::vector<std::string> to_strings(const Tensor& tensor) {
  if (tensor.dtype() != DType::string) {
    fail<DTypeError>("to_strings needs a tensor of strings, but got {}. Use to_vector.",
                     tensor.dtype());
  }
  const std::vector<std::string_view> views = string_views(tensor);
  return {views.begin(), views.end()};
}

Tensor internal::codes_of(const Tensor& x) { return is_string(x) ? retyped(x, DType::int64) : x; }

Tensor internal::with_texts(const Tensor& codes, Texts texts) {
  if (!is_placeholder(codes)) impl(codes).storage->texts = std::move(texts);
  return retyped(codes, DType::string);
}

Tensor internal::decoded_like(const Tensor& codes, const Tensor& source) {
  return is_string(source) ? with_texts(codes, texts_of(source)) : codes;
}

std::vector<std::string_view> internal::string_views(const Tensor& x) {
  const std::vector<std::int64_t> codes = codes_of(x).to_vector<std::int64_t>();
  const TextList& texts = *texts_of(x);
  std::vector<std::string_view> views;
  views.reserve(codes.size());
  for (const std::int64_t code : codes) views.emplace_back(texts.at(code));
  return views;
}

bool internal::involves_strings(const Tensors& inputs, std::span<const Spec> results) {
  return std::any_of(inputs.begin(), inputs.end(), is_string) ||
         std::any_of(results.begin(), results.end(),
                     [](const Spec& result) { return result.dtype == DType::string; });
}

Tensors internal::execute_on_strings(const Op& op, const Tensors& inputs,
                                     std::span<const Spec> results) {
  // A cast from strings to strings is how they are copied.
  const bool joins = op.name() == "concatenate";
  if ((!joins && op.name() != "cast" && op.name() != "take") || !is_string(inputs.front()) ||
      results.front().dtype != DType::string) {
    fail<DTypeError>(
        "{} neither takes nor makes strings. Make them with string_tensor, and turn them into "
        "numbers with TextVectorization or StringLookup.",
        op.name());
  }
  if (std::any_of(inputs.begin(), inputs.end(), is_placeholder)) {
    return placeholder(results.front().shape, DType::string);
  }
  Texts texts = texts_of(inputs.front());
  const auto has_other_texts = [&](const Tensor& x) { return texts_of(x) != texts; };
  Tensors codes;
  if (joins && std::any_of(inputs.begin(), inputs.end(), has_other_texts)) {
    const auto merged = std::make_shared<TextList>(1);
    for (const Tensor& input : inputs) codes.push_back(recoded(input, *merged));
    texts = merged;
  } else {
    for (const Tensor& input : inputs) codes.push_back(codes_of(input));
  }
  const Spec result{results.front().shape, DType::int64};
  return with_texts(execute(op, codes, {&result, 1}, nullptr).front(), std::move(texts));
}

void internal::assign_strings(const Tensor& target, const Tensor& value) {
  if (target.dtype() != value.dtype()) {
    fail<DTypeError>("assign cannot turn {} into {}.", value.dtype(), target.dtype());
  }
  if (is_placeholder(value) || is_placeholder(target) || texts_of(target) == texts_of(value)) {
    return codes_of(target).assign(codes_of(value));
  }
  Texts& texts = impl(target).storage->texts;
  if (!texts) {
    codes_of(target).assign(codes_of(value));
    texts = texts_of(value);
    return;
  }
  // Every list is made mutable, so one that nothing else shares may grow in place.
  if (texts.use_count() > 1) texts = std::make_shared<TextList>(*texts);
  codes_of(target).assign(recoded(value, const_cast<TextList&>(*texts)));
}

}  // namespace cornu
