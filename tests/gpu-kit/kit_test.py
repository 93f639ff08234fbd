"""The parts of the GPU kit that a rehearsal never reaches: verdicts, crashes and time limits."""

import io
import os
import sys
import time
import unittest

import stages
import targets
from jobs import Jobs


def jobs_with(seconds: float) -> Jobs:
    return Jobs(io.StringIO(), time.monotonic() + seconds, os.environ)


def times_at_the_bounds() -> dict[str, dict[str, float]]:
    cornu = dict.fromkeys(targets.WORKLOADS, 100.0) | {"copy": 85.0}
    cornu |= dict.fromkeys(targets.OFF_CUDNN, 200.0)
    cornu |= {f"stack_{cell}_dropout": 105.0 for cell in targets.CELLS}
    cornu |= {"silu_backward_float32": 150.0, "silu_backward_float64": 150.0}
    return {"cornu": cornu, "torch": cornu | dict.fromkeys(targets.OFF_CUDNN, 600.0)}


def not_met(times: targets.Times, on_gpu: bool = True) -> dict[str, str]:
    verdicts = targets.verdicts(targets.judge(times, on_gpu))
    return {target: verdict for target, verdict in verdicts.items() if verdict != "met"}


class Targets(unittest.TestCase):
    def test_each_is_met_at_its_bound_and_missed_beyond_it(self) -> None:
        self.assertEqual(not_met(times_at_the_bounds()), {})
        for peer, workload, ms, target in [
            ("torch", "step_gru", 99, "cuDNN path"),
            ("cornu", "step_lstm", 99, "off cuDNN"),
            ("torch", "step_left_padding", 599, "off cuDNN"),
            ("cornu", "stack_gru", 99, "stack"),
            ("torch", "stack_rnn_dropout", 104, "stack"),
            ("cornu", "silu_backward_float64", 151, "SiLU"),
            ("torch", "copy", 84, "SiLU"),
        ]:
            times = times_at_the_bounds()
            times[peer][workload] = ms
            self.assertEqual(not_met(times), {target: "missed"}, workload)

    def test_none_is_met_without_its_peer_or_without_a_gpu(self) -> None:
        times = times_at_the_bounds()
        self.assertEqual(list(not_met(times, on_gpu=False).values()), ["not measured"] * 4)
        del times["torch"]
        need_torch = ["cuDNN path", "off cuDNN", "stack"]
        self.assertEqual(not_met(times), dict.fromkeys(need_torch, "not measured"))


class Commands(unittest.TestCase):
    def test_say_how_they_ended(self) -> None:
        jobs = jobs_with(60)
        self.assertEqual(jobs.run(["sh", "-c", "echo no >&2; exit 3"]).complaint(), "exit 3: no")
        self.assertTrue(jobs.run(["sh", "-c", "kill -KILL $$"]).crashed)
        self.assertEqual(jobs.run(["/no/such/program"]).status, 127)
        self.assertEqual(jobs.run(["sleep", "600"], seconds=0.1).ending(), "out of time")
        self.assertEqual(jobs_with(0).run(["true"]).ending(), "out of time")

    def test_a_failed_workload_loses_no_other(self) -> None:
        program = (
            "import json, sys\n"
            "for name in sys.argv[1:]:\n"
            "    if name == 'stack_lstm': sys.exit('broken')\n"
            "    print(json.dumps({'workload': name, 'ms': 1}))"
        )
        report = stages.Report()
        times = stages.measure(jobs_with(60), report, "cornu", [sys.executable, "-c", program])
        self.assertEqual(set(targets.WORKLOADS) - set(times), {"stack_lstm"})
        self.assertEqual(report.failures, ["cornu stack_lstm: exit 1: broken"])


if __name__ == "__main__":
    unittest.main()
