// A cell written from its equations learns to predict the next byte of a text.
// usage: custom_cell TEXT_FILE

#include <fstream>
#include <iostream>

#include <cornu/cornu.h>
using namespace cornu;

/// The minimal gated unit of Zhou et al. (2016), with its input normalised.
class MinimalGatedCell : public CellOf<MinimalGatedCell> {
 public:
  explicit MinimalGatedCell(std::int64_t units = 1) : units_(units) {}

  std::vector<std::int64_t> state_size() const override { return {units_}; }

  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor& h = states[0];
    const Tensor kept = sequence_dropout(norm_(x), 0.05);
    const Tensor f = sigmoid(matmul(concatenate({kept, h}, -1), gate_) + bias_);
    const Tensor candidate = tanh(matmul(concatenate({kept, f * h}, -1), candidate_));
    const Tensor next = (1 - f) * h + f * candidate;
    return {next, {next}};
  }

 protected:
  void describe(Fields& fields) override { fields.required("units", units_); }

  void build(const Shape& input) const override {
    add_weight(gate_, "gate", {input.back() + units_, units_});
    add_weight(candidate_, "candidate", {input.back() + units_, units_});
    add_weight(bias_, "bias", {units_}, {.initializer = "zeros"});
  }

 private:
  std::int64_t units_;
  Weight gate_, candidate_, bias_;
  LayerNormalization norm_;
};

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: custom_cell TEXT_FILE\n";
    return 2;
  }
  std::ifstream file(argv[1], std::ios::binary);
  std::vector<std::int32_t> bytes;
  for (char byte = 0; file.get(byte);) bytes.push_back(static_cast<unsigned char>(byte));
  constexpr std::int64_t kSteps = 64, kFewestRows = 10;
  const std::int64_t rows = std::ssize(bytes) / (kSteps + 1);
  if (rows < kFewestRows) {
    std::cerr << "custom_cell: cannot read " << kFewestRows * (kSteps + 1) << " bytes from "
              << argv[1] << ".\n";
    return 1;
  }
  bytes.resize(rows * (kSteps + 1));
  const Tensor text(bytes, {rows, kSteps + 1});
  const Tensor x = text[{kAll, Slice{0, kSteps}}], y = text[{kAll, Slice{1}}];

  set_random_seed(1);
  register_class<MinimalGatedCell>();
  const Sequential model{
      Input({kAnySize}, DType::int32),
      Embedding(256, 32),
      RNN(MinimalGatedCell(128), {.return_sequences = true}),
      Dense(256),
  };
  model.compile({.optimizer = Adam({.learning_rate = 5e-3}),
                 .loss = losses::SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"accuracy"}});
  model.fit(x, y, {.epochs = 2, .validation_split = 0.1});
  std::cout << model.explain();

  model.save("custom_cell.keras");
  const Tensor guesses =
      argmax(load_model("custom_cell.keras").predict(x[Slice{-kFewestRows}]), -1);
  std::cout << "Right after a reload, at the end of the text: "
            << 100 * mean(guesses == y[Slice{-kFewestRows}]).item() << "%\n";
} catch (const Error& error) {
  std::cerr << "custom_cell: " << error.what() << '\n';
  return 1;
}
