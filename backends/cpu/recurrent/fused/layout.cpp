#include <cornu/backends/cpu/recurrent/fused/layout.h>

namespace cornu::internal::cpu::fused {
namespace {

bool differs_by_gate(const View& dropout) { return dropout.present() && dropout.shape[0] > 1; }

GateSpans recurrent_spans_of(const RecurrentSpec& spec, bool by_gate) {
  GateSpans spans;
  if (spec.cell == CellKind::simple_rnn) {
    spans.add({.gate_count = 1, .then = Equations::simple_rnn}, by_gate);
  } else if (spec.cell == CellKind::lstm) {
    spans.add({.gate_count = 4, .then = Equations::lstm}, by_gate);
  } else if (spec.reset_after) {
    spans.add({.gate_count = 2}, by_gate);
    spans.add({.first_gate = 2,
               .gate_count = 1,
               .block = kGruResetBlock,
               .stands_alone = true,
               .then = Equations::gru},
              by_gate);
  } else {
    spans.add({.gate_count = 2, .then = Equations::gru_reset}, by_gate);
    spans.add({.first_gate = 2,
               .gate_count = 1,
               .block = 2,
               .reads_reset_h = true,
               .then = Equations::gru_blend},
              by_gate);
  }
  return spans;
}

int previous_h_block_of(CellKind cell) {
  if (cell == CellKind::lstm) return kLstmPreviousCBlock + 1;
  return cell == CellKind::gru ? kGruResetBlock + 1 : 1;
}

}  // namespace

void GateSpans::add(const GateSpan& span, bool by_gate) {
  const int parts = by_gate ? span.gate_count : 1;
  for (int part = 0; part < parts; ++part) {
    GateSpan& added = spans_.at(size_++) = span;
    added.first_gate += part;
    added.block += part;
    added.gate_count /= parts;
    if (part + 1 < parts) added.then = Equations::none;
  }
}

Layout::Layout(const RecurrentCall& call, const RecurrentDirection& direction, std::int64_t lanes)
    : features(call.input.shape[2]),
      units(call.spec.units),
      block_strips((units + lanes - 1) / lanes),
      block_width(block_strips * lanes),
      gates(gate_count(call.spec.cell)),
      has_recurrent_bias(call.spec.cell == CellKind::gru && call.spec.reset_after),
      gradient_blocks(has_recurrent_bias ? kGruResetBlock + 1 : gates),
      previous_h_block(previous_h_block_of(call.spec.cell)),
      recurrent_spans(recurrent_spans_of(call.spec, differs_by_gate(direction.recurrent_dropout))) {
  input_spans.add({.gate_count = gates}, differs_by_gate(direction.input_dropout));
}

}  // namespace cornu::internal::cpu::fused
