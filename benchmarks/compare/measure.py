"""Takes the measurements. A host's speed drifts, so what is compared is timed in short turns."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rows import STUDIES, Row
from worker import Worker, WorkerError

Results = dict[str, Any]

PEERS_SCRIPT = Path(__file__).resolve().parents[1] / "peers.py"
# They take long to compile. Their threads are fixed at the start, so trying one takes a process.
KERAS_PEERS = ("jax", "tensorflow")
# A form that takes this many times as long as its peer's best has no more turns. The first round
# tells less than two do.
HOPELESS_AT_ONCE, HOPELESS = 2.0, 1.2
MEMORY_CALLS = 3
# Else glibc gives each large tensor back to the system, and the next one's pages fault in again.
CACHING_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}
# On cores that are shared, threads that spin keep those that they wait for from running.
NO_SPINNING = {"OMP_WAIT_POLICY": "passive"}


@dataclass
class Entrant:
    """One way in which one contender does one workload."""

    row: Row
    worker: Worker
    form: str
    label: str
    times: list[float] = field(default_factory=list)

    def time(self, seconds: float = 0.0) -> float:
        return self.worker.time(self.row.name, self.form, seconds)

    def has_hope(self, entrants: list["Entrant"]) -> bool:
        best = min(min(other.times) for other in entrants
                   if (other.row, other.worker.contender) == (self.row, self.worker.contender))
        return min(self.times) <= best * (HOPELESS if len(self.times) > 1 else HOPELESS_AT_ONCE)


class Bench:
    def __init__(self, program: Path, python: str, results: Results) -> None:
        self._program, self._python, self._results = program, python, results
        settings = results["settings"]
        self._peers: list[str] = settings["peers"]
        self._rounds: int = settings["rounds"]
        self._seconds: float = settings["seconds"]
        self._peers_environment = {} if results["stock_malloc"] else CACHING_MALLOC
        self._workers: dict[tuple[str, int], Worker] = {}
        with closing(self._start("cornu")) as cornu:
            self._threads: int = cornu.greeting["threads"]
        results["threads"] = self._threads

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def time_group(self, rows: list[Row]) -> None:
        for row in rows:
            for part in ("times", "ratios", "failures"):
                self._results[part].pop(row.name, None)
        entrants = self._prepare(rows)
        self._results["limits"].append(self._figures("limits", self._seconds))
        running = entrants
        for turn in range(self._rounds):
            # The order turns round, so that nobody always follows the same one.
            for entrant in running[:: -1 if turn % 2 else 1]:
                with self._noting_failure(entrant.row.name):
                    entrant.times.append(entrant.time(self._seconds))
            running = [entrant for entrant in running if len(entrant.times) > turn]
            running = [entrant for entrant in running if entrant.has_hope(running)]
        for entrant in entrants:
            times = self._results["times"].setdefault(entrant.row.name, {})
            times.setdefault(entrant.worker.contender, {})[entrant.label] = entrant.times
        ours = {each.row.name: each for each in running if each.worker.contender == "cornu"}
        for name, entrant in ours.items():
            if entrant.row.beside in ours:
                with self._noting_failure(name):
                    self._results["ratios"][name] = self._pair(entrant, ours[entrant.row.beside])
        for worker in self._workers.values():
            if worker.is_alive:
                worker.ask("forget")

    def weigh(self, rows: list[Row]) -> None:
        """Peak memory, in a fresh process for each. No time is taken, so they run side by side."""

        def weigh_one(row: Row, contender: str) -> None:
            worker = self._start(contender, environment=NO_SPINNING)
            with self._noting_failure(row.name), closing(worker):
                before = worker.megabytes()
                form = worker.ask(f"prepare {row.name}")["forms"][0]
                for _ in range(MEMORY_CALLS):
                    worker.time(row.name, form)
                weights = self._results["memory"].setdefault(row.name, {})
                weights[contender] = {"before": before, "after": worker.megabytes()}

        with ThreadPoolExecutor(min(self._threads, 4)) as pool:
            jobs = [pool.submit(weigh_one, row, "cornu") for row in rows]
            jobs += [pool.submit(weigh_one, row, "torch") for row in rows
                     if "torch" in self._peers and "torch" in row.peers]
        for job in jobs:
            job.result()

    def study(self, name: str) -> None:
        self._results["failures"].pop(name, None)
        with self._noting_failure(name):
            self._results["studies"][name] = self._start_up() if name == "start_up" else (
                self._figures(name, STUDIES[name] * self._rounds * self._seconds))

    def _start(self, contender: str, threads: int | None = None,
               environment: dict[str, str] | None = None) -> Worker:
        command = [str(self._program)] if contender == "cornu" else [
            self._python, str(PEERS_SCRIPT), contender, f"--threads={threads or self._threads}"]
        return Worker(contender, [*command, "--serve"], environment or {})

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            self._results["failures"].setdefault(name, str(error))

    def _prepare(self, rows: list[Row]) -> list[Entrant]:
        """Has the workers make their models and call each form once, and leaves them stopped."""
        shares: dict[tuple[str, int], list[Row]] = {}
        for row in rows:
            for contender in ("cornu", *(peer for peer in row.peers if peer in self._peers)):
                tries_one = row.is_latency and contender in KERAS_PEERS
                for threads in {self._threads, 1} if tries_one else {self._threads}:
                    shares.setdefault((contender, threads), []).append(row)
        for key in shares:
            if key not in self._workers or not self._workers[key].is_alive:
                environment = self._peers_environment if key[0] != "cornu" else {}
                self._workers[key] = self._start(*key, environment)

        def prepare_share(key: tuple[str, int]) -> list[Entrant]:
            worker, entrants = self._workers[key], []
            suffix = "" if key[1] == self._threads else ", 1 thread"
            for row in shares[key]:
                with self._noting_failure(row.name):
                    if not (forms := worker.ask(f"prepare {row.name}")["forms"]):
                        raise WorkerError(f"{worker.contender} has no such workload")
                    for form in forms:
                        entrant = Entrant(row, worker, form, form + suffix)
                        entrant.time()
                        entrants.append(entrant)
                    if version := worker.greeting.get("version"):
                        self._results["versions"][worker.contender] = version
            return entrants

        # Only these work side by side: the others' threads spin.
        compilers = [key for key in shares if key[0] in KERAS_PEERS]
        with ThreadPoolExecutor() as pool:
            prepared = list(pool.map(prepare_share, compilers))
        prepared += [prepare_share(key) for key in shares if key not in compilers]
        entrants = [entrant for share in prepared for entrant in share]
        return sorted(entrants, key=lambda entrant: rows.index(entrant.row))

    def _pair(self, entrant: Entrant, base: Entrant) -> list[float]:
        """Ratios of two of cornu's times, taken as closely together as can be."""
        turn = self._seconds / 25
        stop = time.monotonic() + self._rounds * self._seconds * (3 if entrant.row.within else 1)
        ratios: list[float] = []
        while not ratios or time.monotonic() < stop:
            ms = [each.time(turn) for each in (entrant, base, base, entrant)]
            ratios.append((ms[0] + ms[3]) / (ms[1] + ms[2]))
        return ratios

    def _figures(self, study: str, seconds: float) -> dict[str, float]:
        command = [str(self._program), "--json", "--seconds", str(seconds), study]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            complaint = done.stderr.partition("\n")[0]
            raise WorkerError(f"{study} ended with status {done.returncode}: {complaint}")
        return {name: value for name, value in json.loads(done.stdout).items() if name != "study"}

    def _start_up(self) -> dict[str, float]:
        files = {"cornu": "small.keras"}
        if "onnxruntime" in self._peers:
            files["onnxruntime"] = "small.onnx"
        samples: dict[str, list[float]] = {}
        with tempfile.TemporaryDirectory() as folder:
            for contender, file in files.items():
                with closing(self._start(contender)) as worker:
                    worker.ask(f"save {folder}/{file}")
            for contender, file in list(files.items()) * 2 * self._rounds:
                start = time.perf_counter()
                with closing(self._start(contender)) as worker:
                    worker.ask(f"predict {folder}/{file}")
                    ms = 1e3 * (time.perf_counter() - start)
                    samples.setdefault(f"{contender}_ms", []).append(ms)
                    samples.setdefault(f"{contender}_mb", []).append(worker.megabytes()["peak"])
        return {name: statistics.median(values) for name, values in samples.items()}
