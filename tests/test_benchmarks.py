import csv
import math
import shutil
import sys
from dataclasses import replace
from random import Random

import pytest

import solver

pytest.importorskip("resource", reason="the benchmarks limit processes as POSIX does")

from benchmarks import fresh, generators, minizinc
from benchmarks.agreement import disagreement, mismatch
from benchmarks.bench import Bench
from benchmarks.cases import SPECS, Case
from benchmarks.measuring import CAPPED, MB, OUT_OF_MEMORY, Measurement, measure
from benchmarks.results import Sample, Target

TINY = {
    "network": (8, 3),
    "small-network": (5, 3),
    "markov": (3,),
    "clauses": (3,),
    "colouring": (6, 4),
    "costs": (3, 2),
    "job-shop": (2, 2),
    "multiplier": (3, 1, 4),
}


def tiny_corpus(folder, seed, kinds=fresh.FAMILIES):
    folder.mkdir(exist_ok=True)
    return fresh.write_corpus(
        folder, seed, {kind: fresh.FAMILIES[kind]._replace(sizes=(TINY[kind],)) for kind in kinds}
    )


@pytest.mark.parametrize("kind", fresh.FAMILIES)
def test_generated_instance_is_seeded_and_has_an_answer(kind, tmp_path):
    (case,), (again,), (other,) = (tiny_corpus(tmp_path / str(k), seed, [kind]) for k, seed in enumerate((1, 1, 2)))

    def texts(case):
        return [path.read_text() for path in sorted(case.file.parent.iterdir())]

    assert texts(case) == texts(again) != texts(other)
    result = solver.solve(case.file, **case.options)
    assert result.status in ("solved", "optimal")
    assert result.count != "0"


def test_generated_multiplier_multiplies():
    _, vectors = generators.faulty_circuit(Random(0), bits=4, faults=0, vectors=30)
    for row in list(csv.reader(vectors.splitlines()))[1:]:
        a, b, product = (int("".join(bits[::-1]), 2) for bits in (row[:4], row[4:8], row[8:]))
        assert a * b == product


@pytest.mark.parametrize(
    "theirs",
    [
        {"objective": 2**60 + 1},
        {"count": "13"},
        {"marginals": {"a": {"yes": 0.26}}},
        {"marginals": {"a": {"yes": math.nan}}},
        {"marginals": {"b": {"yes": 0.25}}},
        {"status": "unsatisfiable"},
        {"solve_cpu_s": 1.0},
    ],
)
def test_different_or_empty_answer_is_a_disagreement(theirs):
    ours = {"status": "optimal", "objective": 2**60, "count": "12", "marginals": {"a": {"yes": 0.25, "no": 0.75}}}
    assert disagreement(theirs, ours, 1e-6)
    assert not disagreement({"count": "12", "marginals": {"a": {"yes": 0.2500001}}, "load_s": 3}, ours, 1e-6)


def test_mismatch_names_the_place():
    assert mismatch({"rows": [{"x": 1.0}, {"x": 2.0}]}, {"rows": [{"x": 1}, {"x": 3}]}, 0) == "rows/1/x is 3, not 2.0"


def test_row_takes_the_fastest_peer_and_checks_them_all(tmp_path):
    bench, case = Bench([], 1, 20, tmp_path), Case("toy", SPECS / "money.yaml")
    ours = Measurement(2, MB, {"objective": 5})
    peers = {"broken": Measurement(0.1, MB, failure="exit 1"), "quick": replace(ours, seconds=4)}
    row = bench.record(case, ours, peers=peers)
    assert (row.peer_name, row.speedup()) == ("quick", Sample("toy", 2))
    assert bench.record(case, ours, peers=peers | {"slow": Measurement(9, MB, {"objective": 4})}).wrong
    assert bench.record(replace(case, expect={"objective": 4}), ours, peers=peers).wrong
    assert bench.record(case, ours, peers={"slow": Measurement(20, MB, failure=CAPPED)}).speedup().capped


def test_target_is_missed_by_a_lost_case_whatever_the_mean():
    samples = [Sample("a", 2), Sample("b", 50)]
    assert Target("", samples, "≥", 9).verdict == "met"
    assert Target("", samples, "≥", 9, "in each").verdict == "missed in 1"
    assert Target("", [*samples, Sample("c", 99, lost=True)], "≥", 9).verdict.startswith("missed")
    assert Target("", [], "≥", 9).verdict == "not measured"


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the harness pins cores")


@linux_only
def test_limits_stop_a_command():
    assert measure([sys.executable, "-c", "import signal; signal.pause()"], 1, 0.1).failure == CAPPED
    assert measure([sys.executable, "-c", "bytearray(10**9)"], 1, 60, 500 * MB).failure == OUT_OF_MEMORY


@linux_only
def test_command_api_and_peer_agree(tmp_path):
    (case,) = tiny_corpus(tmp_path, 1, ["costs"])
    row = Bench([case], 1, 60, tmp_path).contest(case, ["cp-sat"])
    assert row.notes == []
    assert row.command.answer["objective"] == row.api.answer["objective"] == row.peer.answer["objective"]


@pytest.mark.skipif(not shutil.which("minizinc"), reason="MiniZinc is not installed")
@pytest.mark.parametrize(("x", "claimed", "verdict"), [(2, 4, "accepted"), (3, 6, "REJECTED"), (2, 3, "REJECTED")])
def test_minizinc_rejects_a_false_solution_or_objective(tmp_path, x, claimed, verdict):
    (model := tmp_path / "model.mzn").write_text("var 1..9: x; constraint x mod 2 = 0; solve minimize 2 * x;")
    assert minizinc.verdict([model], minizinc.Run("stopped", 1, claimed, False, f"x = {x};", "")) == verdict
