#include <cornu/models/saving/internal/file_limits.h>

#include <algorithm>
#include <optional>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {
namespace {

constexpr std::uint64_t kGlancesToAnOperation = 256;
constexpr std::string_view kTooManyLayers = "it has too many layers";

std::uint64_t saturated_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

class FileBudget : public Budget {
 public:
  static FileBudget* active() { return static_cast<FileBudget*>(current()); }

  void spend(Cost cost, std::uint64_t count, std::uint64_t each) override {
    std::uint64_t amount = saturated_product(count, each);
    if (cost == Cost::operations) amount = saturated_product(amount, kGlancesToAnOperation);
    Account& account = cost == Cost::bytes ? bytes_ : cost == Cost::layers ? layers_ : glances_;
    if (amount <= account.most - account.spent) {
      account.spent += amount;
    } else if (!overrun_) {
      overrun_ = cost;
    }
    refuse_if_overrun();
  }

  void refuse_if_overrun() const {
    if (!overrun_) return;
    if (overrun_ == Cost::layers) refuse_beyond(&LoadLimits::layers, kTooManyLayers);
    if (overrun_ == Cost::bytes)
      refuse_beyond(&LoadLimits::expanded_bytes, "it would expand to too much memory for its size");
    refuse_beyond(&LoadLimits::operations, "putting its model together takes too much work");
  }

  void allow_bytes(std::uint64_t most) { bytes_.most = std::max(bytes_.most, most); }

  const LoadLimits limits = load_limits();

 private:
  struct Account {
    std::uint64_t most;
    std::uint64_t spent = 0;
  };

  Account bytes_{static_cast<std::uint64_t>(limits.expanded_bytes)};
  Account layers_{static_cast<std::uint64_t>(limits.layers)};
  Account glances_{saturated_product(limits.operations, kGlancesToAnOperation)};
  std::optional<Cost> overrun_;
};

void count_layers(const Layer& layer, std::uint64_t depth, std::uint64_t& count) {
  require_within(&LoadLimits::nesting, depth, "its layers have too many levels of nesting");
  require_within(&LoadLimits::layers, ++count, kTooManyLayers);
  spend(Cost::glances, 8);
  for (const Sublayer& inner : layer.sublayers()) count_layers(*inner.layer, depth + 1, count);
}

}  // namespace

std::uint64_t value_of(Limit limit) {
  const FileBudget* budget = FileBudget::active();
  return budget != nullptr ? budget->limits.*limit : load_limits().*limit;
}

void refuse_beyond(Limit limit, std::string_view fault) {
  fail<FileError>(
      "{0}: the limit \"{1}\" is {2}. If you trust the file, raise it with set_load_limits, or "
      "with the command's --limit {1}=N.",
      fault, name_of(limit), value_of(limit));
}

std::uint64_t max_expanded_size(std::uint64_t stored) {
  return std::max(value_of(&LoadLimits::expanded_bytes),
                  saturated_product(stored, value_of(&LoadLimits::expansion)));
}

void within_limits(const std::function<void()>& load) {
  FileBudget budget;
  const BudgetScope scope(&budget);
  load();
  budget.refuse_if_overrun();
}

void note_file_size(std::uint64_t bytes) {
  require_within(&LoadLimits::file_bytes, bytes, text("it has {} bytes", bytes));
  if (FileBudget* budget = FileBudget::active()) budget->allow_bytes(max_expanded_size(bytes));
}

void allow_any_size() {
  if (FileBudget* budget = FileBudget::active()) budget->allow_bytes(UINT64_MAX);
}

std::uint64_t count_nested_layers(const Layer& layer) {
  std::uint64_t count = 0;
  count_layers(layer, 1, count);
  return count;
}

}  // namespace cornu::internal
