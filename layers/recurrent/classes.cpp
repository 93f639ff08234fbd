#include <cornu/layers/internal/classes.h>

#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/stacked_cells.h>
#include <cornu/layers/recurrent/time_distributed.h>

namespace cornu::internal {

void register_recurrent_layers() {
  register_class<Bidirectional>();
  register_class<GRU>();
  register_class<GRUCell>();
  register_class<LSTM>();
  register_class<LSTMCell>();
  register_class<RepeatVector>();
  register_class<RNN>();
  register_class<SimpleRNN>();
  register_class<SimpleRNNCell>();
  register_class<StackedRNNCells>();
  register_class<TimeDistributed>();
}

}  // namespace cornu::internal
