#include <cornu/layers/internal/classes.h>

#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>

namespace cornu::internal {

void register_recurrent_layers() {
  register_class<Bidirectional>();
  register_class<GRU>();
  register_class<GRUCell>();
  register_class<LSTM>();
  register_class<LSTMCell>();
  register_class<RNN>();
  register_class<SimpleRNN>();
  register_class<SimpleRNNCell>();
}

}  // namespace cornu::internal
