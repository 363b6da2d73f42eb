"""Workers, Dask and checkpoints give the answer of one plain run."""

import json
import lzma
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import solver
from solver.errors import Stopped
from solver.methods.search import SearchMethod
from solver.tables import runner, schedule

SPECS = Path(__file__).parents[2] / "specs"
SQUARES = SPECS / "hard-squares.yaml"
COUNT_16 = "18396766424410124752958806046933947217821482942"  # OEIS A006506
CONDITIONED = {"data": {"n": 16}, "space": 7, "backend": "cutset"}


@pytest.fixture
def small_jobs(monkeypatch):
    monkeypatch.setattr(schedule, "FORK_SECONDS", 0.01)
    monkeypatch.setattr(schedule, "_LEAST_TURN_SECONDS", 0.001)
    monkeypatch.setattr(runner, "_RECORDED_SECONDS", 0.0)
    monkeypatch.setattr(runner, "_REMOTE_SECONDS", 0.0002)


def test_any_number_of_workers_gives_the_same_bits(small_jobs):
    one, three = (solver.solve(SQUARES, task="marginals", workers=workers, **CONDITIONED) for workers in (1, 3))
    assert one.marginals == three.marginals
    assert solver.solve(SQUARES, workers=3, **CONDITIONED).count == COUNT_16


def test_a_dask_worker_may_die(small_jobs):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        victims, fractions = list(client.run(os.getpid).values())[:1], []

        def kill_one(progress):
            if victims and progress.fraction:
                fractions.append(progress.fraction)
                os.kill(victims.pop(), signal.SIGKILL)

        assert (
            solver.solve(SQUARES, scheduler=client, progress=kill_one, **CONDITIONED | {"space": 6}).count == COUNT_16
        )
        assert fractions[0] < 1 and cluster.scheduler.n_tasks > 10
        assert solver.solve(SPECS / "queens.yaml", task="count", scheduler=cluster.scheduler_address).count == "92"


def test_a_scheduler_that_is_lost_stops_the_run(small_jobs):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        open_clusters = [cluster]

        def close(progress):
            if open_clusters and progress.fraction:
                open_clusters.pop().close()

        result = solver.solve(
            SQUARES, scheduler=cluster.scheduler_address, progress=close, **CONDITIONED | {"space": 5}
        )
    assert result.status == "stopped" and "scheduler" in result.reason


def saved_tables(path):
    return len(zipfile.ZipFile(path).namelist()) - 1 if path.exists() else 0


def test_a_killed_run_resumes(tmp_path):
    path = tmp_path / "run.checkpoint"
    words = [str(SQUARES), "--set", "n=16", "--space", "7", "--backend", "cutset", "--checkpoint", str(path), "--json"]
    # Saves after every job, and stalls once it has done a few.
    slowed = (
        "import time; from solver import cli; from solver.runtime import checkpoint\n"
        "from solver.tables import runner, schedule\n"
        "schedule.FORK_SECONDS, schedule._LEAST_TURN_SECONDS = 0.001, 0.0001\n"
        "runner._RECORDED_SECONDS, saves = 0.0, []\n"
        "def save(self): self.save(); saves.append(1); time.sleep(STALL * (len(saves) > 12))\n"
        "checkpoint.Checkpoint._save_if_due = save\n"
        "cli.main()"
    )
    process = subprocess.Popen([sys.executable, "-c", slowed.replace("STALL", "600"), *words, "--workers", "1"])
    try:
        while saved_tables(path) < 3:
            assert process.poll() is None
            time.sleep(0.05)
    finally:
        process.kill()
    assert process.wait() == (1 if sys.platform == "win32" else -signal.SIGKILL)
    resumed = subprocess.run(
        [sys.executable, "-c", slowed.replace("STALL", "0"), *words], capture_output=True, check=True
    )
    result = json.loads(resumed.stdout)
    assert result["count"] == COUNT_16 and "Resumed from the checkpoint." in result["notes"]


@pytest.mark.parametrize("task", ["count", "marginals", "satisfy"])
def test_resuming_again_and_again_repeats_no_job(task, small_jobs, tmp_path, monkeypatch):
    honest, jobs = runner.Runner._job, []

    def job(self, *arguments):
        if len(jobs) >= allowed:
            self._resources.budget.stop("the test")
            self._resources.budget.check()
        jobs.append(arguments[0].work.cells)
        return honest(self, *arguments)

    monkeypatch.setattr(runner.Runner, "_job", job)
    options = {"task": task, "workers": 1, **CONDITIONED}
    allowed = 10**9
    expected, cells = solver.solve(SQUARES, **options), sum(jobs)
    share = len(jobs) // 3 + 1
    jobs.clear()
    statuses = []
    while not statuses or statuses[-1] == "stopped":
        allowed = len(jobs) + share * (1 if len(statuses) < 2 else 9)
        result = solver.solve(SQUARES, checkpoint=tmp_path / "saved", **options)
        statuses.append(result.status)
    assert len(statuses) == 3 and sum(jobs) < 1.1 * cells
    assert (result.count, result.marginals, result.assignment) == (
        expected.count,
        expected.marginals,
        expected.assignment,
    )


@pytest.mark.parametrize("damage", ["another problem", "another task", "truncated", "flipped", "text"])
def test_a_wrong_checkpoint_is_refused_and_left_alone(damage, tmp_path):
    path = tmp_path / "saved"
    solver.solve(SQUARES, data={"n": 5}, checkpoint=path)
    good = path.read_bytes()
    flipped = good[:200] + bytes([good[200] ^ 1]) + good[201:]
    content = {"truncated": good[:-30], "flipped": flipped, "text": b"my notes"}.get(damage, good)
    path.write_bytes(content)
    with pytest.raises(solver.InputError, match="another problem" if "another" in damage else "damaged"):
        n, task = 5 + (damage == "another problem"), "satisfy" if damage == "another task" else "count"
        solver.solve(SQUARES, data={"n": n}, task=task, checkpoint=path)
    assert path.read_bytes() == content


def released(name, folder):
    """A checkpoint that version 0.1.0 wrote at the end of a run."""
    path = folder / name
    path.write_bytes(lzma.decompress((Path(__file__).parent / "version-1" / f"{name}.checkpoint.xz").read_bytes()))
    return path


def test_a_released_checkpoint_resumes_with_its_finished_work(tmp_path, monkeypatch):
    honest, cells = runner.Runner._job, []
    monkeypatch.setattr(
        runner.Runner, "_job", lambda self, job, *rest: cells.append(job.work.cells) or honest(self, job, *rest)
    )
    options = {"data": {"n": 18}, "backend": "cutset"}
    result = solver.solve(SPECS / "spin-glass.yaml", space=6, checkpoint=released("spin-glass", tmp_path), **options)
    assert sum(cells) < 2 ** result.plan["log2_operations"] / 2  # the way down has short jobs, which are not kept
    assert result.objective == solver.solve(SPECS / "spin-glass.yaml", **options).objective


def test_a_released_checkpoint_keeps_its_best_solution(tmp_path, monkeypatch):
    def stop(*_):
        raise Stopped("the time limit")

    monkeypatch.setattr(SearchMethod, "run", stop)
    result = solver.solve(SPECS / "job-shop.yaml", checkpoint=released("job-shop", tmp_path))
    assert (result.status, result.objective) == ("stopped", 55)


def test_each_case_has_a_best_solution_of_its_own(tmp_path):
    cases = [{"start[0,0]": 0}, {"start[0,0]": 40}]
    expected = [solver.solve(SPECS / "job-shop.yaml", evidence=case).objective for case in cases]
    for _ in range(2):
        result = solver.solve(SPECS / "job-shop.yaml", evidence=cases, checkpoint=tmp_path / "saved")
        assert [case.objective for case in result.cases] == expected
