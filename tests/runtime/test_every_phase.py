"""The real command keeps its limits for each task, whichever phase the job would never leave."""

import itertools
import json
import os
import subprocess
import sys

import psutil
import pytest

import solver
from solver.planning.planner import Planner
from solver.runtime.checkpoint import Checkpoint
from tests.runtime.watching import SPECS, watched

TASKS = ["satisfy", "optimize", "count", "probability", "marginals", "mpe", "map", "sample"]
LIMITS = ["--memory", "160MB", "--time-limit", "1"]


def grid(n, rule="x[i, j] + x[i + 1, j] + x[i, j + 1] + x[i + 1, j + 1] != 2"):
    return {
        "variables": {f"x[i in range({n}), j in range({n})]": "0..1"},
        "constraints": {f"c[i in range({n - 1}), j in range({n - 1})]": rule},
        "maximize": f"sum((i * j % 7 - 3) * x[i, j] for i in range({n}) for j in range({n}))",
    }


JOBS = {
    "reading": (grid(400), []),
    "planning": (grid(60), ["--backend", "cutset"]),
    "solving": (grid(17), ["--backend", "cycle-cutset", "--space", "0"]),
    "checking": (grid(9), ["--backend", "cutset", "--space", "1", "--check", "full"]),
}


@pytest.mark.parametrize(("task", "phase"), [("count", "reading"), *itertools.product(TASKS, list(JOBS)[1:])])
def test_each_task_in_each_phase(task, phase, tmp_path):
    spec, words = JOBS[phase]
    (path := tmp_path / "spec.json").write_text(json.dumps(spec))
    code, result, peak = watched(path, "--task", task, *words, *LIMITS, *["--query", "x[0,0],x[3,3]"] * (task == "map"))
    assert (code, result["status"] == "stopped") in ((3, True), (0, False))
    assert code == 3 or phase == "checking" or task in ("satisfy", "optimize", "mpe")  # a solution may meet its bound
    assert peak <= 160e6


@pytest.mark.parametrize(
    "words",
    [["--task", "satisfy", "--all"], ["--task", "optimize", "--top", "99999999"], ["--samples", "999999999"]],
    ids=["all", "top", "samples"],
)
def test_writing_what_never_ends(words, tmp_path):
    (path := tmp_path / "spec.json").write_text(json.dumps(grid(7, "x[i, j] + x[i + 1, j] < 2")))
    code, result, peak = watched(path, *words, *LIMITS, "--output", tmp_path / "out.csv")
    assert (code, result["status"]) == (3, "stopped") and peak <= 160e6
    assert len((tmp_path / "out.csv").read_text().splitlines()[1:]) == len(result.get("solutions", ()))


def test_an_iterator_that_is_dropped_takes_its_engine_along():
    before = set(psutil.Process().children())
    found = solver.solutions(SPECS / "queens.yaml", data={"n": 12}, backend="cp-sat")
    next(found)
    assert set(psutil.Process().children()) - before
    del found
    assert not set(psutil.Process().children()) - before


def test_what_the_caller_keeps_is_not_charged_to_the_run():
    spec = {"variables": {"x": "0..59"}}
    kept = [bytearray(b"x") * 4_000_000 for _ in solver.solutions(spec, memory="80MB")]
    assert len(kept) == 60


def test_without_the_compiler_of_numba():
    code, result, _ = watched("hard-squares.yaml", "--set", "n=16", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert (code, result["count"]) == (0, "18396766424410124752958806046933947217821482942")  # OEIS A006506


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_numba_loads():
    program = f"""
import os, sys, threading, time, solver
job = lambda: solver.solve({str(SPECS / "spin-glass.yaml")!r}, data={{"n": 20}}, backend="cutset").objective
threading.Thread(target=job, daemon=True).start()
while "numba.core" not in sys.modules:
    time.sleep(0.001)
if not (child := os.fork()):
    print(job(), flush=True)
    os._exit(0)
os._exit(os.waitpid(child, 0)[1])"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100).stdout == b"-3154.4\n"


def test_a_checkpoint_that_cannot_be_written_loses_no_answer(tmp_path):
    resource = pytest.importorskip("resource")
    command = [sys.executable, "-m", "solver", SPECS / "job-shop.yaml", "--json", "--checkpoint", tmp_path / "ck"]
    run = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    )
    assert (run.returncode, json.loads(run.stdout)["objective"]) == (2, 55)
    assert "ck" in run.stderr and "Traceback" not in run.stderr


def test_a_search_for_an_order_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    options = {"data": {"n": 30}, "backend": "cutset", "checkpoint": tmp_path / "ck"}
    note, work = Checkpoint.note, []

    def stop_at_the_first_order(self, name, fact):
        note(self, name, fact)
        if name.endswith(" order"):
            work.append(fact["work"])
            raise solver.errors.Stopped("a test")

    def stop_at_once(self, *_):
        work.append(self.search.work)
        raise solver.errors.Stopped("a test")

    monkeypatch.setattr("solver.driver.thresholds.FEW_SECONDS", 0.0)
    monkeypatch.setattr(Checkpoint, "note", stop_at_the_first_order)
    solver.solve(SPECS / "spin-glass.yaml", **options)
    monkeypatch.setattr(Planner, "refine", stop_at_once)
    solver.solve(SPECS / "spin-glass.yaml", **options)
    assert work[0] == work[1] > 0
