"""Runs a stage's commands within its time, and logs all that they print."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome:
    # Negative for a signal. None if time ran out.
    status: int | None
    stdout: str = ""
    stderr: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def crashed(self) -> bool:
        return self.status is not None and self.status < 0

    def ending(self) -> str:
        if self.status is None:
            return "out of time"
        return f"crashed with signal {-self.status}" if self.crashed else f"exit {self.status}"

    def complaint(self) -> str:
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return f"{self.ending()}: {lines[-1][:300]}" if lines else self.ending()


def end_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    # One that is stuck in the driver may never end.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(1)


class Jobs:
    def __init__(self, log: TextIO, deadline: float, environment: Mapping[str, str]) -> None:
        self.log, self.deadline, self.environment = log, deadline, environment
        self.lock = threading.Lock()

    def time_left(self) -> float:
        return self.deadline - time.monotonic()

    def run(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str] | None = None,
        seconds: float = float("inf"),
    ) -> Outcome:
        words, added, start = list(map(str, command)), dict(variables or {}), time.monotonic()
        try:
            outcome = self.execute(words, added, start + seconds)
        except OSError as error:
            outcome = Outcome(127, stderr=f"{error}\n")
        line = shlex.join([*map("=".join, added.items()), *words])
        ending = f"{outcome.ending()} after {time.monotonic() - start:.1f} s"
        with self.lock:
            print(f"$ {line}\n{outcome.stdout}{outcome.stderr}[{ending}]\n", file=self.log)
            self.log.flush()
        return outcome

    def execute(self, words: list[str], variables: dict[str, str], stop: float) -> Outcome:
        if self.time_left() <= 0:
            return Outcome(None)
        # Files, since a pipe would stay open for as long as any grandchild lives.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env={**self.environment, **variables},
                start_new_session=True,
            )
            try:
                while process.poll() is None and time.monotonic() < min(stop, self.deadline):
                    time.sleep(0.02)
            finally:
                if (status := process.poll()) is None:
                    end_group(process)
            out.seek(0)
            err.seek(0)
            return Outcome(status, *(file.read().decode(errors="replace") for file in (out, err)))

    def each(
        self, work: Callable[[Item], Result], items: Iterable[Item], most: int = 8
    ) -> list[Result]:
        """Works on several items at once, with two cores for each."""
        workers = max(1, min(most, len(os.sched_getaffinity(0)) // 2))
        with ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                # Ends the commands of the other threads, on Ctrl-C too.
                self.deadline = 0
                raise
