#pragma once

#include <string>
#include <vector>

#include <cornu/layers/core/embedding.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// Words, and a vector for each.
struct WordVectors {
  std::vector<std::string> words = {};
  /// float32, with a row for each word.
  Tensor vectors = {};
};

/// The options of load_word_vectors().
struct WordVectorsOptions {
  /// The only words to keep. By default all are kept.
  std::vector<std::string> vocabulary = {};
};

/// Reads the text form of GloVe, word2vec or fastText: on each line a word and its numbers.
WordVectors load_word_vectors(const FilePath& path, const WordVectorsOptions& options = {});

/// The options of pretrained_embedding().
struct PretrainedEmbeddingOptions {
  bool mask_zero = false;
  std::string name = {};
  bool trainable = false;
};

/// A frozen Embedding whose row i is the vector of `vocabulary[i]`, or zeros if there is none.
Embedding pretrained_embedding(const WordVectors& vectors,
                               const std::vector<std::string>& vocabulary,
                               const PretrainedEmbeddingOptions& options = {});

}  // namespace cornu
