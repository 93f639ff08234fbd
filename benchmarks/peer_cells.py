"""The hand-written LSTM cells of cells.h, for each peer.

A form is "two_products", "one_product" or "layer_norm".
"""

from typing import Any

FORMS = {
    "custom_lstm": "two_products",
    "custom_joined_lstm": "one_product",
    "custom_layer_norm_lstm": "layer_norm",
}


def torch_loop(form: str, features: int, units: int, compiled: bool) -> Any:
    """A module that runs the cell over a time-major input."""
    import torch
    from torch import Tensor, nn

    class Cell(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.joined = form == "one_product"
            normalized = form == "layer_norm"
            self.kernel = nn.Linear(features + units * self.joined, 4 * units, not normalized)
            self.recurrent = nn.Identity() if self.joined else nn.Linear(units, 4 * units, False)
            self.input_norm, self.recurrent_norm, self.cell_norm = (
                nn.LayerNorm(width, 1e-3) if normalized else nn.Identity()
                for width in (4 * units, 4 * units, units)
            )

        def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
            if self.joined:
                z = self.kernel(torch.cat([x, h], 1))
            else:
                z = self.input_norm(self.kernel(x)) + self.recurrent_norm(self.recurrent(h))
            i, f, g, o = z.chunk(4, 1)
            c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
            return torch.sigmoid(o) * torch.tanh(self.cell_norm(c)), c

    class Loop(nn.Module):  # type: ignore[misc]
        def __init__(self, cell: Any) -> None:
            super().__init__()
            self.cell, self.units = cell, units

        def forward(self, x: Tensor) -> Tensor:
            h, c = x.new_zeros(x.size(1), self.units), x.new_zeros(x.size(1), self.units)
            outputs = []
            for step in x.unbind(0):
                h, c = self.cell(step, h, c)
                outputs.append(h)
            return torch.stack(outputs)

    return Loop(torch.compile(Cell()) if compiled else Cell())


def keras_layer(form: str, units: int, **options: bool) -> Any:
    import keras
    from keras import layers, ops

    class Cell(layers.Layer):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.state_size, self.output_size = [units, units], units

        def build(self, shape: tuple[int, ...]) -> None:
            rows = shape[-1] + (units if form == "one_product" else 0)
            self.kernel = self.add_weight(shape=(rows, 4 * units))
            if form != "one_product":
                self.recurrent = self.add_weight(shape=(units, 4 * units))
            if form != "layer_norm":
                self.bias = self.add_weight(shape=(4 * units,), initializer="zeros")
                return
            self.norms = [layers.LayerNormalization() for _ in range(3)]
            for norm, width in zip(self.norms, (4 * units, 4 * units, units), strict=True):
                norm.build((None, width))

        def gates(self, x: Any, h: Any) -> Any:
            if form == "one_product":
                return ops.matmul(ops.concatenate([x, h], -1), self.kernel) + self.bias
            from_x, from_h = ops.matmul(x, self.kernel), ops.matmul(h, self.recurrent)
            if form == "two_products":
                return from_x + from_h + self.bias
            return self.norms[0](from_x) + self.norms[1](from_h)

        def call(self, x: Any, states: list[Any]) -> tuple[Any, list[Any]]:
            i, f, g, o = ops.split(self.gates(x, states[0]), 4, -1)
            c = ops.sigmoid(f) * states[1] + ops.sigmoid(i) * ops.tanh(g)
            h = ops.sigmoid(o) * ops.tanh(self.norms[2](c) if form == "layer_norm" else c)
            return h, [h, c]

    return keras.layers.RNN(Cell(), **options)
