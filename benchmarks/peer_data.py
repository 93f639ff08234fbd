"""What the peers' workloads share: their data, and the way in which a call is timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Call = Callable[[], object]
# The ways in which a peer can do one piece of work, by name.
Forms = dict[str, Call]
Workloads = dict[str, Callable[[], Forms]]

RNG = np.random.default_rng(0)


def repeat_ms(call: Call, seconds: float, fewest: int = 1) -> float:
    """The median of the calls that fit in `seconds`."""
    times: list[float] = []
    stop = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < stop:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def median_ms(call: Call, seconds: float) -> float:
    for _ in range(3):
        call()
    return repeat_ms(call, seconds, fewest=5)


def thread_counts(threads: int) -> dict[str, int]:
    """Small work is often faster on one thread, so that is tried too."""
    return {f"{count} thread{'s' * (count > 1)}": count for count in (threads, 1)}


def floats(*shape: int) -> Array:
    return RNG.standard_normal(shape, dtype=np.float32)


def row_lengths(batch: int, steps: int, shortest: int) -> Array:
    """Those of `right_padding` in parts.h: spread evenly, in a random order."""
    spread = (steps - shortest) * np.arange(batch) + (batch - 1) // 2
    return RNG.permutation(shortest + spread // (batch - 1))


def padded_tokens(batch: int, steps: int, shortest: int) -> tuple[Array, Array]:
    lengths = row_lengths(batch, steps, shortest)
    tokens = RNG.integers(1, 20000, (batch, steps)) * (np.arange(steps) < lengths[:, None])
    return tokens, lengths


def padded_floats(batch: int, steps: int, features: int) -> tuple[Array, Array]:
    lengths = row_lengths(batch, steps, 1)
    kept = np.arange(steps) < lengths[:, None]
    return floats(batch, steps, features) * kept[..., None], lengths
