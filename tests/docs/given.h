#pragma once

// What the fragments in the manual take for granted. They are compiled, and never linked.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <cornu/cornu.h>

namespace manual {

using namespace cornu;

extern Model model, translator;
extern LSTM lstm;
extern GRU gru;
extern TextVectorization words;

extern Tensor x, y, x_test, y_test, w, b, h0, c0, memory, scores, inputs, outputs;
extern Tensor title, titles, body, bodies, priority, department, score, label;
extern Tensor tokens, sizes, prices, kinds, frame, block, last_words, source_words;
extern Tensor weight_ih, weight_hh, bias_ih, bias_hh;

extern std::vector<float> values;
extern std::vector<std::vector<float>> nested_vectors;
extern std::vector<std::vector<int>> sentences, tags;
extern float *data, *samples;
extern std::int64_t rows, columns, frames;

struct Swell : LayerOf<Swell> {};

}  // namespace manual
