#include <cornu/framework/ops/einsum.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

// A label is a letter. The axes behind an ellipsis get digits, the last of them '0'.

constexpr std::string_view kEllipsisMark = "...";

/// A tensor with one label for each axis.
struct Term {
  Tensor values;
  std::string labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }
int axis_of(const Term& term, char label) { return static_cast<int>(term.labels.find(label)); }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Those of `labels` that are among `others`, or else those that are not.
std::string select(std::string labels, std::string_view others, bool among) {
  std::erase_if(labels, [&](char label) { return has(others, label) != among; });
  return labels;
}

/// How many letters there are in `part`, which may also hold one ellipsis.
int count_letters(std::string part) {
  if (const std::size_t at = part.find(kEllipsisMark); at != std::string::npos)
    part.erase(at, kEllipsisMark.size());
  if (!std::all_of(part.begin(), part.end(), is_letter))
    fail("each term must be letters and at most one \"...\".");
  return static_cast<int>(part.size());
}

std::string with_ellipsis_as(std::string part, int axes) {
  const std::size_t at = part.find(kEllipsisMark);
  if (at == std::string::npos) return part;
  std::string digits;
  for (int axis = axes - 1; axis >= 0; --axis) digits += static_cast<char>('0' + axis);
  return part.replace(at, kEllipsisMark.size(), digits);
}

struct Equation {
  std::vector<Term> terms;
  std::string result;
};

/// What NumPy takes the result to be when there is no arrow.
std::string implied_result(const std::string& inputs) {
  std::string once;
  for (const char c : inputs) {
    if (is_letter(c) && std::count(inputs.begin(), inputs.end(), c) == 1) once += c;
  }
  std::sort(once.begin(), once.end());
  return std::string(kEllipsisMark) + once;
}

Equation parse(std::string subscripts, const Tensors& operands) {
  std::erase(subscripts, ' ');
  const std::size_t arrow = subscripts.find("->");
  const std::string inputs = subscripts.substr(0, arrow);
  const auto term_count = std::count(inputs.begin(), inputs.end(), ',') + 1;
  if (term_count != std::ssize(operands))
    fail("there are {} terms, but {} operands.", term_count, operands.size());

  Equation equation;
  std::string all;
  int hidden = 0;
  std::size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::string part = inputs.substr(start, inputs.find(',', start) - start);
    start += part.size() + 1;
    const int spare = operand.rank() - count_letters(part);
    if (spare < 0 || (spare > 0 && !has(part, '.')))
      fail<ShapeError>("\"{}\" does not name each axis of the shape {}.", part, operand.shape());
    hidden = std::max(hidden, spare);
    equation.terms.push_back({operand, with_ellipsis_as(part, spare)});
    all += equation.terms.back().labels;
  }

  const std::string result =
      arrow == std::string::npos ? implied_result(inputs) : subscripts.substr(arrow + 2);
  count_letters(result);
  equation.result = with_ellipsis_as(result, hidden);
  for (const char label : equation.result) {
    if (!has(all, label)) fail("the result's letter '{}' is in no operand.", label);
    if (equation.result.find(label) != equation.result.rfind(label))
      fail("the result has the letter '{}' twice.", label);
  }
  return equation;
}

/// `term` with its axes in the order of `labels`.
Tensor arranged(const Term& term, const std::string& labels) {
  if (labels == term.labels) return term.values;
  Shape order;
  for (const char label : labels) order.push_back(axis_of(term, label));
  return transpose(term.values, order);
}

/// Takes the diagonal wherever a label stands twice.
void merge_repeats(Term& term) {
  for (const char label : std::string(term.labels)) {
    const int first = axis_of(term, label), last = static_cast<int>(term.labels.rfind(label));
    if (first == last) continue;
    const Shape shape = term.values.shape();
    const std::int64_t size = shape[first];
    if (shape[last] != size)
      fail<ShapeError>("'{}' stands for axes of two sizes in the shape {}.", label, shape);
    const Tensor squares = reshape(moveaxis(moveaxis(term.values, last, -1), first, -2),
                                   shape.without(last).without(first).inserted(-1, size * size));
    term.values = squares[{kEllipsis, Slice{.step = size + 1}}];
    term.labels.erase(last, 1).erase(first, 1).push_back(label);
  }
}

/// Checks that the sizes agree, and removes each axis of size 1 that is to be broadcast.
void drop_broadcast_axes(std::vector<Term>& terms) {
  std::map<char, std::int64_t> sizes;
  for (const Term& term : terms) {
    for (const char label : term.labels) {
      const std::int64_t size = term.values.shape()[axis_of(term, label)];
      std::int64_t& known = sizes.try_emplace(label, size).first->second;
      if (known == 1) known = size;
      if (size != 1 && size != known) {
        fail<ShapeError>("\"{}\" stands for axes of the sizes {} and {}.",
                         is_letter(label) ? std::string(1, label) : "...", known, size);
      }
    }
  }
  for (Term& term : terms) {
    for (int axis = term.values.rank() - 1; axis >= 0; --axis) {
      if (term.values.shape()[axis] == sizes[term.labels[axis]]) continue;
      term.values = squeeze(term.values, axis);
      term.labels.erase(axis, 1);
    }
  }
}

/// Sums over the labels that are not `needed`.
Term summed(const Term& term, const std::string& needed) {
  Shape axes;
  for (const char label : select(term.labels, needed, false)) axes.push_back(axis_of(term, label));
  if (axes.rank() == 0) return term;
  return {cast(sum(term.values, axes), term.values.dtype()), select(term.labels, needed, true)};
}

Shape sizes_of(const Term& term, const std::string& labels) {
  Shape sizes;
  for (const char label : labels) sizes.push_back(term.values.shape()[axis_of(term, label)]);
  return sizes;
}

/// `term` as (batch, rows, columns), or with no `batch` as one matrix.
Tensor as_matrices(const Term& term, const std::string& batch, const std::string& rows,
                   const std::string& columns) {
  // matmul reads a transposed matrix where it lies, which saves the copy that reshape would make.
  if (term.labels != batch + rows + columns && term.labels == batch + columns + rows)
    return swapaxes(as_matrices(term, batch, columns, rows), -1, -2);
  Shape shape = {sizes_of(term, rows).count(), sizes_of(term, columns).count()};
  if (!batch.empty()) shape = shape.inserted(0, sizes_of(term, batch).count());
  return reshape(arranged(term, batch + rows + columns), shape);
}

/// The product of two terms, summed over the labels that are not `needed` later.
Term contracted(const Term& first, const Term& second, const std::string& needed) {
  const Term a = summed(first, needed + second.labels), b = summed(second, needed + first.labels);
  const std::string common = select(a.labels, b.labels, true);
  const std::string batch = select(common, needed, true), inner = select(common, needed, false);
  const std::string rows = select(a.labels, common, false);
  const std::string columns = select(b.labels, common, false);

  const Tensor left = as_matrices(a, batch, rows, inner);
  const Tensor right = as_matrices(b, batch, inner, columns);
  Shape shape = sizes_of(a, batch + rows);
  for (const std::int64_t size : sizes_of(b, columns)) shape.push_back(size);
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape),
          batch + rows + columns};
}

/// Before any sum, which would overflow in a narrower dtype.
void promote(std::vector<Term>& terms) {
  DType dtype = promoted_dtype(terms.front().values);
  for (const Term& term : terms) dtype = result_type(dtype, promoted_dtype(term.values));
  for (Term& term : terms) {
    if (promoted_dtype(term.values) != dtype) term.values = cast(term.values, dtype);
  }
}

Tensor evaluate(Equation equation) {
  std::vector<Term>& terms = equation.terms;
  promote(terms);
  for (Term& term : terms) merge_repeats(term);
  drop_broadcast_axes(terms);
  Term product = terms.front();
  for (std::size_t next = 1; next < terms.size(); ++next) {
    std::string needed = equation.result;
    for (std::size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    product = contracted(product, terms[next], needed);
  }
  return arranged(summed(product, equation.result), equation.result);
}

}  // namespace

Tensor einsum(std::string_view subscripts, const Tensors& operands) {
  if (any_symbolic(operands))
    return graph_node("Einsum", {operands.begin(), operands.end()}, {{"subscripts", subscripts}});
  try {
    return evaluate(parse(std::string(subscripts), operands));
  } catch (Error& error) {
    error.add_context(text("einsum \"{}\"", subscripts));
    throw;
  }
}

}  // namespace cornu
