"""A process of cornu's or of a peer's, which does as it is asked and is stopped in between.

It begins with a line of JSON that holds its `pid`, and answers each request with another:

    prepare NAME            {"forms": [...]}: the ways in which it can do the workload, if any
    time NAME SECONDS FORM  {"ms": ...}: the median of the calls in that time, one at least
    forget                  {}: frees what was prepared
    save PATH               {}: writes the model of latency_lstm
    predict PATH            {}: loads it, and predicts once
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, contender: str, command: list[str], environment: dict[str, str]) -> None:
        self.contender = contender
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._greeting: dict[str, Any] = {}
        # In a group of its own, so that the system ends it even if it is stopped when we die.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, text=True,
            env=os.environ | environment, process_group=0)

    @property
    def greeting(self) -> dict[str, Any]:
        self._greeting = self._greeting or self._read("starting")
        return self._greeting

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: str) -> dict[str, Any]:
        assert self._process.stdin is not None and self.greeting
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # Reading says why.
            print(request, file=self._process.stdin, flush=True)
        answer = self._read(request)
        # Its threads may spin for a while, on cores that are now another's.
        self._signal(signal.SIGSTOP)
        return answer

    def time(self, name: str, form: str, seconds: float = 0.0) -> float:
        return float(self.ask(f"time {name} {seconds} {form}")["ms"])

    def megabytes(self) -> dict[str, float]:
        """Resident memory: the most that it has been, what it is, and the part that is files."""
        lines = Path(f"/proc/{self.greeting['pid']}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        fields = {"peak": "VmHWM", "now": "VmRSS", "files": "RssFile"}
        return {name: int(status[key].split()[0]) * 1024 / 1e6 for name, key in fields.items()}

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self._process, self._errors:
            pass

    def _signal(self, number: int) -> None:
        if self.is_alive:
            os.killpg(self._process.pid, number)

    def _read(self, doing: str) -> dict[str, Any]:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            return dict(json.loads(line))
        status = self._process.wait()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().splitlines()[-4:]
        raise WorkerError("\n    ".join(
            [f'{self.contender} ended with status {status} at "{doing}"', *last_words]))
