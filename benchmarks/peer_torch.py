"""The workloads on PyTorch: eager, and for a hand-written cell under torch.compile too.

Sequences are time-major, which spares it two transposes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from peer_cells import FORMS, torch_loop
from peer_data import (
    RNG,
    Call,
    Forms,
    Workloads,
    floats,
    padded_floats,
    padded_tokens,
    thread_counts,
)
from torch import as_tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

VERSION = torch.__version__.partition("+")[0]
SILU_SHAPE = (1024, 32768)


def trainer(modules: list[Any], loss: Callable[[], Any]) -> Call:
    optimizer = torch.optim.Adam(nn.ModuleList(modules).parameters(), fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def inference(call: Call) -> Call:
    def run() -> None:
        with torch.inference_mode():
            call()

    return run


def text(masked: bool) -> Forms:
    tokens, lengths = padded_tokens(32, 200, 20 if masked else 200)
    x, y = as_tensor(tokens.T.copy()), as_tensor(RNG.integers(0, 2, (32, 1))).float()
    embed, head = nn.Embedding(20000, 128), nn.Linear(128, 1)
    rnn = nn.LSTM(128, 64, 2, bidirectional=True)

    def loss() -> Any:
        e = embed(x)
        _, (h, _) = rnn(pack_padded_sequence(e, as_tensor(lengths), False, False) if masked else e)
        return F.binary_cross_entropy_with_logits(head(torch.cat([h[-2], h[-1]], 1)), y)

    return {"eager": trainer([embed, rnn, head], loss)}


def characters(module: Any, outputs: Callable[[Any], Any]) -> Call:
    x, y = as_tensor(floats(100, 64, 128)), as_tensor(RNG.integers(0, 96, 6400))
    head = nn.Linear(256, 96)
    return trainer([module, head], lambda: F.cross_entropy(head(outputs(x)).flatten(0, 1), y))


def built_in(kind: Any) -> Forms:
    rnn = kind(128, 256)
    return {"eager": characters(rnn, lambda x: rnn(x)[0])}


def recurrent_dropout() -> Forms:
    cell = nn.LSTMCell(128, 256)

    def outputs(x: Any) -> Any:
        h = c = torch.zeros(64, 256)
        keep, steps = F.dropout(torch.ones(64, 256), 0.2), []
        for step in x:
            h, c = cell(step, (h * keep, c))
            steps.append(h)
        return torch.stack(steps)

    return {"eager": characters(cell, outputs)}


def custom(form: str) -> Forms:
    # Made at its first call, so that it adds nothing to the memory of the eager form.
    made: list[Call] = []

    def compiled() -> None:
        if not made:
            loop = torch_loop(form, 128, 256, compiled=True)
            made.append(characters(loop, loop))
        made[0]()

    eager = torch_loop(form, 128, 256, compiled=False)
    return {"eager": characters(eager, eager), "compiled": compiled}


def stack(rate: float) -> Forms:
    data, lengths = padded_floats(64, 1000, 14)
    x = pack_padded_sequence(as_tensor(data), as_tensor(lengths), True, False)
    rnn = nn.LSTM(14, 53, 3, dropout=rate, bidirectional=True)
    return {"eager": inference(lambda: rnn(x))}


def classifier(net: Any, x: Any) -> Forms:
    y = as_tensor(RNG.integers(0, 10, len(x)))
    return {"eager": trainer([net], lambda: F.cross_entropy(net(x), y))}


def mlp() -> Forms:
    net = nn.Sequential(
        nn.Linear(784, 512), nn.SiLU(), nn.Dropout(0.2),
        nn.Linear(512, 512), nn.SiLU(), nn.Dropout(0.2), nn.Linear(512, 10))
    return classifier(net, as_tensor(floats(128, 784)))


def convnet() -> Forms:
    net = nn.Sequential(
        nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3), nn.ReLU(),
        nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(1600, 10))
    x = as_tensor(floats(128, 1, 28, 28))
    return classifier(*(each.to(memory_format=torch.channels_last) for each in (net, x)))


def latency_lstm() -> Forms:
    x, rnn, head = as_tensor(floats(100, 1, 32)), nn.LSTM(32, 64), nn.Linear(64, 8)
    return {"eager": inference(lambda: head(rnn(x)[0][-1]))}


def latency_gru_step() -> Forms:
    x, cell, head = as_tensor(floats(1, 32)), nn.GRUCell(32, 64), nn.Linear(64, 8)
    return {"eager": inference(lambda: head(cell(x)))}


def silu_forward(dtype: Any) -> Forms:
    x = torch.rand(SILU_SHAPE, dtype=dtype)
    out = torch.empty_like(x)
    return {"new": lambda: F.silu(x), "out=": lambda: torch.ops.aten.silu.out(x, out=out)}


def silu_backward(dtype: Any) -> Forms:
    x, g = (torch.rand(SILU_SHAPE, dtype=dtype) for _ in range(2))
    out, op = torch.empty_like(x), torch.ops.aten.silu_backward
    return {"new": lambda: op(g, x), "out=": lambda: op.grad_input(g, x, grad_input=out)}


def unfused_forward() -> Forms:
    x = torch.rand(SILU_SHAPE)
    out = torch.empty_like(x)
    return {"new": lambda: x * torch.sigmoid(x), "out=": lambda: torch.sigmoid(x, out=out).mul_(x)}


def unfused_backward() -> Forms:
    x, g = torch.rand(SILU_SHAPE, requires_grad=True), torch.rand(SILU_SHAPE)
    y = x * torch.sigmoid(x)
    return {"autograd": lambda: torch.autograd.grad(y, x, g, retain_graph=True)}


def on_threads(count: int, call: Call) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
    call()


def workloads(threads: int) -> Workloads:
    # Before any thread starts, as each takes the mode of the one that starts it.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    # The first optimizer imports much of the library. That is no part of any workload's memory.
    torch.optim.Adam([torch.zeros(1)])

    def with_thread_counts(make: Callable[[], Forms]) -> Forms:
        return {
            f"{form}, {label}": partial(on_threads, count, call)
            for form, call in make().items()
            for label, count in thread_counts(threads).items()
            if form != "compiled" or count == threads  # Another count would compile it again.
        }

    makers: Workloads = {
        "text_bilstm": partial(text, False),
        "text_bilstm_masked": partial(text, True),
        "char_lstm": partial(built_in, nn.LSTM),
        "char_gru": partial(built_in, nn.GRU),
        "char_lstm_recurrent_dropout": recurrent_dropout,
        **{name: partial(custom, form) for name, form in FORMS.items()},
        "stack": partial(stack, 0.0),
        "stack_dropout": partial(stack, 0.5),
        "mlp": mlp,
        "convnet": convnet,
        "latency_lstm": latency_lstm,
        "latency_gru_step": latency_gru_step,
        "silu_forward": partial(silu_forward, torch.float32),
        "silu_backward": partial(silu_backward, torch.float32),
        "silu_float64_forward": partial(silu_forward, torch.float64),
        "silu_float64_backward": partial(silu_backward, torch.float64),
        "silu_unfused_forward": unfused_forward,
        "silu_unfused_backward": unfused_backward,
    }
    return {name: partial(with_thread_counts, make) for name, make in makers.items()}
