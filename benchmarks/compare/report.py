"""Turns raw results into verdicts and Markdown tables."""

import math
import statistics
from dataclasses import dataclass

import rows as spec
from measure import Results
from rows import PEERS, ROWS, Row

MET, MISSED, UNKNOWN = "met", "**missed**", "unknown"


def figure(value: float | None, unit: str = "", digits: int = 3) -> str:
    if value is None:
        return "-"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    return f"{value:.{places}f}{unit}"


def verdict(holds: bool) -> str:
    return MET if holds else MISSED


def table(heading: list[str], lines: list[list[str]]) -> str:
    """Padded, so that it reads well on a terminal too."""
    if not lines:
        return ""
    widths = [max(4, *map(len, column)) for column in zip(heading, *lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def padded(cells: list[str]) -> str:
        rest = map(str.rjust, cells[1:], widths[1:])
        return f"| {' | '.join([cells[0].ljust(widths[0]), *rest])} |"

    return "\n".join(map(padded, [heading, rule, *lines]))


@dataclass(frozen=True)
class Standing:
    """How cornu did at one workload."""

    row: Row
    ms: dict[str, float]
    # Whether every peer that has the workload was timed.
    is_whole: bool

    @property
    def fastest_peer(self) -> str | None:
        timed = (peer for peer in PEERS if peer in self.ms)
        return min(timed, key=self.ms.__getitem__, default=None)

    @property
    def lead(self) -> float | None:
        return self.ms[self.fastest_peer] / self.ms["cornu"] if self.fastest_peer else None

    @property
    def verdict(self) -> str:
        if self.row.target is None:
            return "-"
        if self.lead is not None and self.lead < self.row.target:
            return MISSED
        return MET if self.is_whole else UNKNOWN


def milliseconds(results: Results, name: str) -> dict[str, float]:
    """For each contender, the median turn of the best of its forms that had all their turns."""
    best = {}
    for contender, forms in results["times"].get(name, {}).items():
        if turns := max(map(len, forms.values())):
            finalists = (ms for ms in forms.values() if len(ms) == turns)
            best[contender] = min(map(statistics.median, finalists))
    return best


def standings(results: Results) -> list[Standing]:
    return [Standing(row, ms, set(row.peers) <= set(ms) and row.name not in results["failures"])
            for row in ROWS if row.peers and "cornu" in (ms := milliseconds(results, row.name))]


def limit(results: Results, name: str) -> float:
    return float(max(figures[name] for figures in results["limits"]))


def machine(results: Results) -> str:
    versions = "; ".join(f"{name.removeprefix('Keras on ')} {results['versions'][peer]}"
                         for peer, name in PEERS.items() if peer in results["versions"])
    lines = [["processor", results["processor"]], ["threads", results["threads"]]]
    if results["limits"]:
        every, one = (limit(results, f"{cores}_gflops") for cores in ("all_cores", "one_core"))
        lines += [["multiply-add peak", f"{every:.0f} GFLOP/s; {one:.0f} on one core"],
                  ["copy bandwidth", figure(limit(results, "copy_gb_per_s"), " GB/s")]]
    malloc = "as it comes" if results["stock_malloc"] else "set to keep freed memory, as cornu does"
    lines += [["peers", versions or "none"], ["their malloc", f"glibc's, {malloc}"]]
    return "\n".join(f"- {name.capitalize()}: {value}" for name, value in lines)


def speed(results: Results) -> str:
    lines = []
    for each in standings(results):
        row = each.row
        least_ms = row.amount / limit(results, row.limit) / 1e6
        lines.append([f"`{row.name}`", *(figure(each.ms.get(who)) for who in ("cornu", *PEERS)),
                      figure(each.lead, "×"), f"{row.target:g}×" if row.target else "-",
                      each.verdict, f"{least_ms / each.ms['cornu']:.0%}"])
    return table(["workload", "cornu", *PEERS.values(), "lead", "target", "verdict", "of limit"],
                 lines)


def pairs(results: Results) -> str:
    lines = []
    for row in ROWS:
        if ratios := results["ratios"].get(row.name):
            ratio = statistics.median(ratios)
            bound = [f"{row.within:g}×", verdict(ratio <= row.within)] if row.within else ["-", "-"]
            lines.append([f"`{row.name}`", f"`{row.beside}`", figure(ratio, "×"), *bound])
    return table(["time of", "over that of", "ratio", "at most", "verdict"], lines)


def growth(weights: dict[str, dict[str, float]]) -> float:
    """What the workload added to the process, less the code that it paged in."""
    before, after = weights["before"], weights["after"]
    return (after["peak"] - after["files"]) - (before["now"] - before["files"])


def memory(results: Results) -> str:
    lines = []
    for row in ROWS:
        weights = results["memory"].get(row.name, {})
        if not row.peers or "cornu" not in weights:
            continue
        cells = [f"`{row.name}`"]
        for size in (lambda each: each["after"]["peak"], growth):
            ours = size(weights["cornu"])
            theirs = size(weights["torch"]) if "torch" in weights else None
            share = f"{ours / theirs:.0%}" if theirs else "-"
            judged = verdict(ours <= spec.MEMORY_SHARE * theirs) if theirs and row.trains else "-"
            cells += [figure(ours), figure(theirs), share, judged]
        lines.append(cells)
    return table(["workload", "cornu's peak", "PyTorch's", "share", "verdict", "cornu's growth",
                  "PyTorch's", "share", "verdict"], lines)


def studies(results: Results) -> str:
    lines = []

    def add(what: str, value: float, unit: str, most: float | None = None) -> None:
        bound = [f"{most:g}{unit}", verdict(value < most)] if most else ["-", "-"]
        lines.append([what, f"{value:.1f}%" if unit == "%" else figure(value, unit), *bound])

    found, weights = results["studies"], results["memory"]
    for name, percent in found.get("fit_overhead", {}).items():
        model = name.removesuffix("_percent")
        add(f"what `fit` adds to the bare steps, {model}", percent, "%", spec.FIT_OVERHEAD_PERCENT)
    for row in ROWS:
        if row.scales and row.name in weights and row.beside in weights:
            ratio = growth(weights[row.name]["cornu"]) / growth(weights[row.beside]["cornu"])
            add(f"memory of `{row.name}` over `{row.beside}`", ratio, "×", spec.LINEAR)
    if idle := found.get("idle"):
        add("CPU time that an idle thread burns", idle["each_thread_ms"], " ms", spec.IDLE_MS)
    if shared := found.get("concurrent"):
        add(f"predictions of {shared['callers']} threads on one model, over one's",
            shared["speed_up"], "×")
    if start := found.get("start_up"):
        add("process start to first prediction", start["cornu_ms"], " ms", spec.START_UP_MS)
        add("its peak memory", start["cornu_mb"], " MB", spec.START_UP_MB)
        if "onnxruntime_ms" in start:
            add("the same for ONNX Runtime in Python", start["onnxruntime_ms"], " ms")
            add("its peak memory", start["onnxruntime_mb"], " MB")
    return table(["figure", "measured", "under", "verdict"], lines)


def real_time(results: Results) -> str:
    found = results["studies"].get("real_time", {})
    calls = {"step": "`step_into`, GRU(64)", "chunk": "`chunk_into`, 128 steps of LSTM(32)",
             "spin": "a bare loop as long as that chunk"}
    lines = [[what, *(figure(found[f"{call}_{which}_us"]) for which in ("median", "p999", "max"))]
             for call, what in calls.items() if found]
    return table(["call, in µs", "median", "99.9th percentile", "maximum"], lines)


def sections(results: Results) -> dict[str, str]:
    """Under the names that mark their places in the manual."""
    parts = (machine, speed, pairs, memory, real_time, studies)
    return {part.__name__: part(results) for part in parts}
