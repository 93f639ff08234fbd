"""What is compared: each workload's target, and the least work that its shapes call for."""

from dataclasses import dataclass

PEERS = {
    "torch": "PyTorch",
    "jax": "Keras on JAX",
    "tensorflow": "Keras on TensorFlow",
    "onnxruntime": "ONNX Runtime",
}
TRAINERS = ("torch", "jax", "tensorflow")
EVERY_PEER = tuple(PEERS)
# How long each runs, in multiples of one contender's time at a workload.
STUDIES = {"fit_overhead": 12.0, "real_time": 3.0, "concurrent": 1.5, "idle": 0.6}

MEMORY_SHARE = 0.5
FIT_OVERHEAD_PERCENT = 3.0
START_UP_MS, START_UP_MB = 50.0, 40.0
IDLE_MS = 10.0
# Ten times the work counts as linear up to this.
LINEAR = 12.0


@dataclass(frozen=True)
class Row:
    name: str
    peers: tuple[str, ...] = ()
    # Of `amount`: a figure of `cornu-bench limits`.
    limit: str = "all_cores_gflops"
    # Operations in the products, or bytes read and written.
    amount: float = 0.0
    # The least lead over the fastest peer.
    target: float | None = None
    trains: bool = False
    # The workload that it is interleaved with, and the most that its time may be of that one's.
    beside: str | None = None
    within: float | None = None

    @property
    def is_latency(self) -> bool:
        return self.limit == "one_core_gflops"

    @property
    def scales(self) -> bool:
        return self.within == LINEAR


def recurrent(steps: float, features: int, units: int, gates: int = 4) -> float:
    return 2 * steps * (features + units) * gates * units


def trained(forward: float, from_data: float = 0.0) -> float:
    """Each product has two in the backward pass, but only one where it multiplies the data."""
    return 3 * forward - from_data


def text(shortest: int) -> float:
    steps = 32 * (shortest + 200) / 2
    return trained(4 * recurrent(steps, 128, 64) + 2 * 32 * 128)


def characters(gates: int) -> float:
    steps = 64 * 100
    forward = recurrent(steps, 128, 256, gates) + 2 * steps * 256 * 96
    return trained(forward, 2 * steps * 128 * gates * 256)


def classifier(*weights_applied: int) -> float:
    return trained(2 * 128 * sum(weights_applied), 2 * 128 * weights_applied[0])


def training(name: str, amount: float, target: float | None = None, beside: str | None = None,
             within: float | None = None) -> Row:
    return Row(name, TRAINERS, amount=amount, target=target, trains=True, beside=beside,
               within=within)


def latency(name: str, steps: int, gates: int, target: float) -> list[Row]:
    amount = recurrent(steps, 32, 64, gates) + 2 * 64 * 8
    return [Row(name, EVERY_PEER, "one_core_gflops", amount, target),
            Row(f"{name}_predict", beside=name)]


def silu(way: str, arrays: int) -> list[Row]:
    name, moved = f"silu_{way}", arrays * 4 * 1024 * 32768
    return [Row(name, ("torch",), "copy_gb_per_s", moved, 1.25),
            Row(f"silu_float64_{way}", ("torch",), "copy_gb_per_s", 2 * moved, beside=name),
            Row(f"silu_unfused_{way}", ("torch",), "copy_gb_per_s", moved, beside=name)]


STACK = sum(2 * recurrent(64 * (1 + 1000) / 2, features, 53) for features in (14, 106, 106))
ROWS = [
    training("text_bilstm", text(200), 2.5),
    training("text_bilstm_masked", text(20), 4),
    training("char_lstm", characters(4), 1.6),
    training("char_gru", characters(3), 1.9),
    training("char_lstm_recurrent_dropout", characters(4), 1.8, "char_lstm", 1.10),
    training("custom_lstm", characters(4), beside="char_lstm"),
    training("custom_joined_lstm", characters(4), beside="char_lstm"),
    training("custom_layer_norm_lstm", characters(4), beside="char_lstm"),
    Row("stack", EVERY_PEER, amount=STACK, target=3.5),
    Row("stack_dropout", EVERY_PEER, amount=STACK, target=3.8, beside="stack", within=1.08),
    training("mlp", classifier(784 * 512, 512 * 512, 512 * 10), 1.6),
    training("convnet", classifier(26 * 26 * 9 * 32, 11 * 11 * 9 * 32 * 64, 1600 * 10), 1.3),
    *latency("latency_lstm", 100, 4, 2.5),
    *latency("latency_gru_step", 1, 3, 4),
    *silu("forward", 2),
    *silu("backward", 3),
    Row("epoch"),
    *(Row(f"epoch_10x_{what}", beside="epoch", within=LINEAR)
      for what in ("steps", "batch", "samples")),
    Row("long_sequence"),
    Row("long_sequence_vanishing", beside="long_sequence", within=1.10),
]
NAMES = [*(row.name for row in ROWS), *STUDIES, "start_up"]


def groups(names: list[str]) -> list[list[Row]]:
    """The rows to time together. Each group begins with the one that the others stand beside."""
    chosen = [row for row in ROWS if row.name in names]
    bases = {row.beside or row.name for row in chosen}
    return [[base, *(row for row in chosen if row.beside == base.name)]
            for base in ROWS if base.name in bases]
