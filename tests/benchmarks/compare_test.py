"""Tests scripts/compare with no peer installed: compare_test.py PATH_TO_CORNU_BENCH."""

import shutil
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks" / "compare"))

import main
import report
import rows
from measure import Bench, Results

BENCH = Path(sys.argv.pop(1))


def weights(peak: float) -> dict[str, dict[str, float]]:
    return {"before": {"now": 20, "files": 15}, "after": {"peak": peak, "files": 25}}


def whole_results() -> Results:
    """Those of a cornu that takes 1 ms and 10 MB for everything, and peers that take 3 and 15."""
    results = main.starting_results(None) | {"threads": 2}
    results["limits"] = [{"all_cores_gflops": 186, "one_core_gflops": 93, "copy_gb_per_s": 25}]
    for row in rows.ROWS:
        results["times"][row.name] = {"cornu": {"default": [1, 1, 9]}} | {
            peer: {"steady": [3, 3, 3], "dropped": [2]} for peer in row.peers}
        results["memory"][row.name] = {"cornu": weights(40), "torch": weights(45)}
    results["studies"] = {name: {} for name in (*rows.STUDIES, "start_up")}
    return results


def cells(table: str, name: str) -> list[str]:
    line = next(line for line in table.splitlines() if line.startswith(f"| `{name}`"))
    return [cell.strip() for cell in line.split("|")[2:-1]]


class Verdicts(unittest.TestCase):
    def test_the_lead_is_over_the_fastest_peer(self) -> None:
        results = whole_results()
        results["times"]["mlp"]["jax"]["steady"] = [1.5] * 3
        table = report.speed(results)
        self.assertEqual(cells(table, "mlp")[5:8], ["1.50×", "1.6×", report.MISSED])
        # 14.4 GFLOP take 77.2 ms at 186 GFLOP/s.
        self.assertEqual(cells(table, "char_lstm")[5:], ["3.00×", "1.6×", report.MET, "7723%"])

    def test_no_target_is_met_without_every_peer(self) -> None:
        results = whole_results()
        del results["times"]["mlp"]["jax"]
        self.assertEqual(cells(report.speed(results), "mlp")[7], report.UNKNOWN)

    def test_a_pair_is_held_to_its_bound(self) -> None:
        results = whole_results()
        results["ratios"] = {"stack_dropout": [1.09], "char_lstm_recurrent_dropout": [1.09]}
        table = report.pairs(results)
        self.assertEqual(cells(table, "stack_dropout")[-1], report.MISSED)
        self.assertEqual(cells(table, "char_lstm_recurrent_dropout")[-1], report.MET)

    def test_growth_leaves_out_the_start_and_the_code(self) -> None:
        self.assertEqual(cells(report.memory(whole_results()), "mlp")[-4:],
                         ["10.0", "15.0", "67%", report.MISSED])


class Recording(unittest.TestCase):
    def setUp(self) -> None:
        self.docs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = Path(shutil.copy(main.DOCS / "performance.md", self.docs))
        self.enterContext(mock.patch.object(main, "DOCS", self.docs))

    def test_it_replaces_the_tables_and_draws_the_chart(self) -> None:
        main.record(whole_results())
        once = self.page.read_text()
        main.record(whole_results())
        self.assertEqual(self.page.read_text(), once)
        self.assertIn(report.speed(whole_results()), once)
        chart = ElementTree.parse(self.docs / "performance.svg").getroot()
        self.assertIn("convnet", list(chart.itertext()))

    def test_it_refuses_results_with_a_gap(self) -> None:
        results = whole_results()
        del results["times"]["stack"]["onnxruntime"]
        with self.assertRaisesRegex(SystemExit, "again: stack$"):
            main.record(results)


class Measuring(unittest.TestCase):
    def test_a_peer_that_fails_is_noted_and_the_rest_goes_on(self) -> None:
        results = main.starting_results(None)
        results["settings"] = {"peers": ["torch"], "rounds": 2, "seconds": 0}
        with closing(Bench(BENCH, "false", results)) as bench:
            with mock.patch.object(Bench, "_figures"):  # The limits take a second and 1 GB.
                bench.time_group(*rows.groups(["latency_gru_step_predict"]))
            bench.study("start_up")
        self.assertIn("torch ended with status 1", results["failures"]["latency_gru_step"])
        self.assertEqual(len(results["times"]["latency_gru_step"]["cornu"]["default"]), 2)
        self.assertEqual(list(results["ratios"]), ["latency_gru_step_predict"])
        self.assertEqual(list(results["studies"]["start_up"]), ["cornu_ms", "cornu_mb"])


if __name__ == "__main__":
    unittest.main()
