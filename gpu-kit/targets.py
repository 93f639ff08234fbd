"""The speed targets on an H100, and the table that judges a run's times by them."""

from collections.abc import Mapping
from dataclasses import dataclass

# Milliseconds, by peer and then by workload.
Times = Mapping[str, Mapping[str, float]]

MET, MISSED, NOT_MEASURED = "met", "missed", "not measured"
CELLS = ("rnn", "lstm", "gru")
# Each workload that leaves cuDNN, with the one that stays on it.
OFF_CUDNN = {
    "step_recurrent_dropout": "step_lstm",
    "step_left_padding": "step_lstm",
    "step_reset_before": "step_gru",
}
STACKS = [f"stack_{cell}{suffix}" for cell in CELLS for suffix in ("", "_dropout")]
# The arrays that each reads and writes, all of the size of the one that "copy" copies.
SILU_ARRAYS = {
    f"silu_{way}_{dtype}": arrays
    for dtype in ("float32", "float64")
    for way, arrays in (("forward", 2), ("backward", 3))
}
WORKLOADS = ["step_lstm", "step_gru", *OFF_CUDNN, *STACKS, "copy", *SILU_ARRAYS]


@dataclass(frozen=True)
class Row:
    target: str
    workload: str
    measure: str
    ratio: float | None
    bound: str
    verdict: str


def judge(times: Times, on_gpu: bool) -> list[Row]:
    def ms(peer: str, workload: str) -> float | None:
        time = times.get(peer, {}).get(workload, 0)
        return time if time > 0 else None

    def over(top: float | None, bottom: float | None, factor: float = 1) -> float | None:
        return factor * top / bottom if top and bottom else None

    rows: list[Row] = []

    def add(target: str, workload: str, measure: str, ratio: float | None, bound: str) -> None:
        verdict, (sign, limit) = NOT_MEASURED, bound.split()
        if ratio is not None and on_gpu:
            holds = ratio <= float(limit) if sign == "<=" else ratio >= float(limit)
            verdict = MET if holds else MISSED
        rows.append(Row(target, workload, measure, ratio, bound, verdict))

    def speed_up(target: str, name: str, least: int) -> None:
        ratio = over(ms("torch", name), ms("cornu", name))
        add(target, name, "PyTorch's time / ours", ratio, f">= {least}")

    for name in ("step_lstm", "step_gru"):
        speed_up("cuDNN path", name, 1)
    for name, on_cudnn in OFF_CUDNN.items():
        ratio = over(ms("cornu", name), ms("cornu", on_cudnn))
        add("off cuDNN", name, "ours / ours on cuDNN", ratio, "<= 2")
        speed_up("off cuDNN", name, 3)
    for cell in CELLS:
        name = f"stack_{cell}_dropout"
        ratio = over(ms("cornu", name), ms("cornu", f"stack_{cell}"))
        add("stack", name, "ours / ours, no dropout", ratio, "<= 1.05")
        speed_up("stack", name, 1)
    # The fastest copy counts, so that a slow one of cornu's cannot flatter SiLU.
    copy = min(filter(None, (ms(peer, "copy") for peer in times)), default=None)
    for name, arrays in SILU_ARRAYS.items():
        ratio = over(copy, ms("cornu", name), arrays / 2)
        add("SiLU", name, "bandwidth / a copy's", ratio, ">= 0.85")
    return rows


def verdicts(rows: list[Row]) -> dict[str, str]:
    """A target is met only if all its rows are."""
    worst_first = [MISSED, NOT_MEASURED, MET]
    return {
        target: min((row.verdict for row in rows if row.target == target), key=worst_first.index)
        for target in dict.fromkeys(row.target for row in rows)
    }


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def times_table(times: Times) -> str:
    lines = [f"{'median ms':24}" + "".join(f"{peer:>10}" for peer in times)]
    for name in WORKLOADS:
        lines.append(f"{name:24}" + "".join(f"{figure(ms.get(name)):>10}" for ms in times.values()))
    return "\n".join(lines)


def targets_table(rows: list[Row]) -> str:
    lines = []
    for target, verdict in verdicts(rows).items():
        lines.append(f"{target}: {verdict}")
        lines += [
            f"  {row.workload:24}{row.measure:24}{figure(row.ratio):>8}  {row.bound:9}{row.verdict}"
            for row in rows
            if row.target == target
        ]
    return "\n".join(lines)
