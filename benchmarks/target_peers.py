#!/usr/bin/env python3
"""Time the workloads of the GPU's targets on PyTorch or JAX, as cornu-bench does on cornu.

Data lies on the device, float32 is never rounded to TF32, and a call ends when the device has done
it. Prints one JSON line per workload: the median milliseconds of each form that the work can take,
and the least of them.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from peer_data import RNG, Array, Call, Forms, Workloads, floats, median_ms, row_lengths

CLASSES, STACK_FEATURES, STACK_UNITS = 96, 14, 53
GATES = {"rnn": 1, "lstm": 4, "gru": 3}


@dataclass(frozen=True)
class Sizes:
    """Those of target_workloads.cpp."""

    batch: int
    steps: int
    features: int
    units: int
    stack_steps: int
    float32_rows: int
    columns: int
    seconds: float

    def left_padding(self) -> Array:
        """True for the steps that are kept, time-major."""
        lengths = row_lengths(self.batch, self.steps, self.steps // 2)
        return np.arange(self.steps)[::-1, None] < lengths

    def large(self, dtype: str) -> tuple[int, int]:
        return self.float32_rows * 4 // np.dtype(dtype).itemsize, self.columns


FULL = Sizes(64, 100, 128, 256, 1000, 8192, 32768, 1.0)
SMALL = Sizes(4, 6, 8, 16, 12, 64, 4096, 0.0)


def name_workloads(
    step: Callable[[str], Forms],
    stack: Callable[[str, float], Forms],
    copy: Callable[[], Forms],
    silu: Callable[[str, str], Forms],
) -> Workloads:
    steps = ("lstm", "gru", "recurrent_dropout", "left_padding", "reset_before")
    workloads: Workloads = {f"step_{kind}": partial(step, kind) for kind in steps}
    for cell in GATES:
        workloads[f"stack_{cell}"] = partial(stack, cell, 0.0)
        workloads[f"stack_{cell}_dropout"] = partial(stack, cell, 0.5)
    workloads["copy"] = copy
    for dtype in ("float32", "float64"):
        for way in ("forward", "backward"):
            workloads[f"silu_{way}_{dtype}"] = partial(silu, way, dtype)
    return workloads


def torch_workloads(device: str, sizes: Sizes) -> tuple[str, Workloads]:
    import torch
    import torch.nn.functional as F
    from torch import nn
    from torch.nn.utils.rnn import pack_padded_sequence

    on_gpu = device != "cpu"
    if on_gpu and not (torch.cuda.is_available() and torch.backends.cudnn.is_available()):
        raise SystemExit("This PyTorch has no GPU, or no cuDNN.")
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    put = partial(torch.as_tensor, device=device)
    layers = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
    batch, steps, features, units = sizes.batch, sizes.steps, sizes.features, sizes.units

    def finished(work: Call) -> Call:
        def call() -> None:
            work()
            if on_gpu:
                torch.cuda.synchronize(device)

        return call

    def trainer(modules: list[Any], outputs: Callable[[], Any]) -> Call:
        head, labels = nn.Linear(units, CLASSES), put(RNG.integers(0, CLASSES, steps * batch))
        optimizer = torch.optim.Adam(
            nn.ModuleList([*modules, head]).to(device).parameters(), fused=True
        )

        def step() -> None:
            optimizer.zero_grad()
            F.cross_entropy(head(outputs()).flatten(0, 1), labels).backward()
            optimizer.step()

        return finished(step)

    def lstm_loop(x: Any, kind: str) -> Call:
        cell, kept = nn.LSTMCell(features, units), put(sizes.left_padding()[..., None])

        def outputs() -> Any:
            h = c = x.new_zeros(batch, units)
            dropout, ys = F.dropout(torch.ones_like(h), 0.2), []
            for x_t, kept_t in zip(x, kept, strict=True):
                if kind == "recurrent_dropout":
                    h, c = cell(x_t, (h * dropout, c))
                else:
                    new_h, new_c = cell(x_t, (h, c))
                    h, c = torch.where(kept_t, new_h, h), torch.where(kept_t, new_c, c)
                ys.append(h)
            return torch.stack(ys)

        return trainer([cell], outputs)

    def reset_before_loop(x: Any) -> Call:
        project = nn.Linear(features, 3 * units)
        gates, candidate = nn.Linear(units, 2 * units, False), nn.Linear(units, units, False)

        def outputs() -> Any:
            h, ys = x.new_zeros(batch, units), []
            for x_gates, x_candidate in zip(*project(x).split(2 * units, -1), strict=True):
                z, r = torch.sigmoid(x_gates + gates(h)).chunk(2, -1)
                h = torch.lerp(torch.tanh(x_candidate + candidate(r * h)), h, z)
                ys.append(h)
            return torch.stack(ys)

        return trainer([project, gates, candidate], outputs)

    # Time-major, which spares PyTorch two transposes.
    def step(kind: str) -> Forms:
        x = put(floats(steps, batch, features))
        if kind in layers:
            rnn = layers[kind](features, units)
            return {"module": trainer([rnn], lambda: rnn(x)[0])}
        return {"cell loop": reset_before_loop(x) if kind == "reset_before" else lstm_loop(x, kind)}

    def stack(cell: str, rate: float) -> Forms:
        data = put(floats(sizes.stack_steps, batch, STACK_FEATURES))
        lengths = torch.as_tensor(row_lengths(batch, sizes.stack_steps, 1))
        x = pack_padded_sequence(data, lengths, enforce_sorted=False)
        make = partial(layers[cell], hidden_size=STACK_UNITS, bidirectional=True, device=device)
        whole = make(STACK_FEATURES, num_layers=3, dropout=rate)
        first, *rest = (make(size) for size in (STACK_FEATURES, 2 * STACK_UNITS, 2 * STACK_UNITS))

        def separate() -> None:
            y = first(x)[0]
            for layer in rest:
                y = layer(y._replace(data=F.dropout(y.data, rate)))[0]

        forms: Forms = {"built-in": lambda: whole(x), "separate": separate}
        return {name: finished(torch.no_grad()(form)) for name, form in forms.items()}

    def large(dtype: str) -> Any:
        return torch.randn(sizes.large(dtype), dtype=getattr(torch, dtype), device=device)

    def copy() -> Forms:
        x, out = large("float32"), large("float32")
        return {"copy_": finished(lambda: out.copy_(x))}

    def silu(way: str, dtype: str) -> Forms:
        x, gradient = large(dtype), large(dtype)
        if way == "forward":
            return {"eager": finished(lambda: F.silu(x))}
        return {"eager": finished(lambda: torch.ops.aten.silu_backward(gradient, x))}

    cudnn = f", cuDNN {torch.backends.cudnn.version()}" if on_gpu else ""
    return f"{torch.__version__}{cudnn}", name_workloads(step, stack, copy, silu)


def jax_workloads(device: str, sizes: Sizes) -> tuple[str, Workloads]:
    import jax

    jnp = jax.numpy
    platform, _, index = device.partition(":")
    jax.config.update("jax_platforms", platform)
    jax.config.update("jax_default_device", jax.devices(platform)[int(index or 0)])
    jax.config.update("jax_default_matmul_precision", "highest")
    key = jax.random.key(0)

    def compiled(function: Callable[..., Any], *arguments: Any) -> Forms:
        jitted, placed = jax.jit(function), jax.device_put(arguments)
        return {"jit": lambda: jax.block_until_ready(jitted(*placed))}

    def new_weights(cell: str, inputs: int, units: int) -> list[Array]:
        width = GATES[cell] * units
        return [floats(*shape) / units for shape in ((inputs, width), (units, width), (width,))]

    def advance(cell: str, x: Any, h: Any, c: Any, read: Any, recurrent: Any) -> tuple[Any, Any]:
        """One step, where `x` is projected already and the recurrent kernel reads `read`."""
        if cell == "rnn":
            return jnp.tanh(x + read @ recurrent), c
        if cell == "lstm":
            i, f, g, o = jnp.split(x + read @ recurrent, 4, -1)
            c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
            return jax.nn.sigmoid(o) * jnp.tanh(c), c
        cut = 2 * h.shape[-1]
        inner = read @ (recurrent if cell == "gru" else recurrent[:, :cut])
        z, r = jnp.split(jax.nn.sigmoid(x[:, :cut] + inner[:, :cut]), 2, -1)
        reset = r * inner[:, cut:] if cell == "gru" else (r * read) @ recurrent[:, cut:]
        return z * h + (1 - z) * jnp.tanh(x[:, cut:] + reset), c

    def scan(cell: str, weights: Any, x: Any, kept: Any, scale: Any, reverse: bool = False) -> Any:
        kernel, recurrent, bias = weights

        def body(states: Any, inputs: Any) -> Any:
            (h, c), (x_t, kept_t) = states, inputs
            new = advance(cell, x_t, h, c, h * scale, recurrent)
            if kept_t is not None:
                new = jnp.where(kept_t[:, None], new[0], h), jnp.where(kept_t[:, None], new[1], c)
            return new, new[0]

        zeros = jnp.zeros((x.shape[1], recurrent.shape[0]), x.dtype)
        return jax.lax.scan(body, (zeros, zeros), (x @ kernel + bias, kept), reverse=reverse)[1]

    def dropout_mask(key: Any, rate: float, shape: tuple[int, ...]) -> Any:
        return jax.random.bernoulli(key, 1 - rate, shape) / jnp.float32(1 - rate) if rate else 1

    def step(kind: str) -> Forms:
        gru = kind in ("gru", "reset_before")
        rate = 0.2 if kind == "recurrent_dropout" else 0.0

        def loss(weights: Any, x: Any, labels: Any, kept: Any, key: Any) -> Any:
            scale = dropout_mask(key, rate, (sizes.batch, sizes.units))
            y = scan(kind if gru else "lstm", weights[:3], x, kept, scale)
            scores = jax.nn.log_softmax(y @ weights[3] + weights[4])
            return -jnp.take_along_axis(scores, labels, -1).mean()

        def adam(weights: Any, means: Any, squares: Any, *batch: Any) -> Any:
            gradients, each = jax.grad(loss)(weights, *batch), jax.tree.map
            means = each(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
            squares = each(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradients)
            moved = each(lambda w, m, v: w - 1e-3 * m / (v**0.5 + 1e-7), weights, means, squares)
            return moved, means, squares

        weights = new_weights("gru" if gru else "lstm", sizes.features, sizes.units)
        weights += [floats(sizes.units, CLASSES), floats(CLASSES)]
        zeros = [np.zeros_like(weight) for weight in weights]
        x = floats(sizes.steps, sizes.batch, sizes.features)
        labels = RNG.integers(0, CLASSES, (sizes.steps, sizes.batch, 1))
        kept = sizes.left_padding() if kind == "left_padding" else None
        return compiled(adam, weights, zeros, zeros, x, labels, kept, key)

    def stack(cell: str, rate: float) -> Forms:
        def forward(layers: Any, x: Any, kept: Any, key: Any) -> Any:
            for depth, pair in enumerate(layers):
                if depth > 0:
                    x = x * dropout_mask(jax.random.fold_in(key, depth), rate, x.shape)
                ways = [scan(cell, pair[way], x, kept, 1, way == 1) for way in (0, 1)]
                x = jnp.concatenate(ways, -1)
            return x

        widths = (STACK_FEATURES, 2 * STACK_UNITS, 2 * STACK_UNITS)
        layers = [[new_weights(cell, width, STACK_UNITS) for _ in range(2)] for width in widths]
        x = floats(sizes.stack_steps, sizes.batch, STACK_FEATURES)
        lengths = row_lengths(sizes.batch, sizes.stack_steps, 1)
        kept = np.arange(sizes.stack_steps)[:, None] < lengths
        return compiled(forward, layers, x, kept, key)

    def large(dtype: str) -> Any:
        jax.config.update("jax_enable_x64", dtype == "float64")
        return jax.random.normal(key, sizes.large(dtype), dtype)

    def silu(way: str, dtype: str) -> Forms:
        if way == "forward":
            return compiled(jax.nn.silu, large(dtype))
        return compiled(lambda x, g: jax.vjp(jax.nn.silu, x)[1](g), large(dtype), large(dtype))

    def copy() -> Forms:
        return compiled(jnp.copy, large("float32"))

    return jax.__version__, name_workloads(step, stack, copy, silu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "jax"])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="by default, all")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--small", action="store_true", help="only prove that the work runs")
    args = parser.parse_intermixed_args()

    sizes = SMALL if args.small else FULL
    make = torch_workloads if args.peer == "torch" else jax_workloads
    version, workloads = make(args.device, sizes)
    if unknown := set(args.names) - set(workloads):
        parser.error(f"there is no workload {min(unknown)}; there are {', '.join(workloads)}")
    for name in args.names or workloads:
        calls = workloads[name]()
        forms = {form: round(median_ms(call, sizes.seconds), 4) for form, call in calls.items()}
        line = {"peer": args.peer, "workload": name, "ms": min(forms.values()), "forms": forms}
        print(json.dumps({**line, "version": version}), flush=True)


if __name__ == "__main__":
    main()
