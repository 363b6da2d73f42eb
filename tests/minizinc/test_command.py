"""`solve-fzn` alone, and under MiniZinc beside Gecode, which gets the standard library's own decompositions."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from solver.minizinc.command import command

SOLVE_FZN = shutil.which("solve-fzn", path=Path(sys.executable).parent)
PAIRS = "array [1..2] of var 1..3: xs :: output_array([1..2]); constraint int_lt(xs[1], xs[2]);"
RULER = """
include "alldifferent.mzn";
array[1..{n}] of var 0..{n} * {n}: mark;
constraint forall(i in 2..{n})(mark[i - 1] < mark[i]);
constraint alldifferent([mark[j] - mark[i] | i, j in 1..{n} where i < j]);
solve minimize mark[{n}];
"""
needs_minizinc = pytest.mark.skipif(not shutil.which("minizinc"), reason="MiniZinc is not installed")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "set_int_max_str_digits", lambda _: None)

    def run(text, *words):
        (path := tmp_path / "model").write_text(text)
        return CliRunner().invoke(command, [*words, str(path)], catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("words", "count", "complete"), [((), 1, False), (["-a"], 3, True), (["-n", "2"], 2, False), (["-an5"], 3, True)]
)
def test_the_search_is_called_complete_only_when_it_is(run, words, count, complete):
    lines = run(f"{PAIRS} solve satisfy;", *words).stdout.splitlines()
    assert lines[1::2] == ["----------"] * count and lines[2 * count :] == ["=========="] * complete
    assert len({f"xs = array1d(1..2, [{pair}]);" for pair in ("1, 2", "1, 3", "2, 3")}.intersection(lines)) == count


def test_statuses_and_statistics(run):
    assert run(f"{PAIRS} constraint int_lt(2, xs[1]); solve satisfy;").stdout == "=====UNSATISFIABLE=====\n"
    assert run(f"{PAIRS} solve satisfy;", "-t", "-1515").stdout == "=====UNKNOWN=====\n"
    starved = run(f"{PAIRS} solve satisfy;", "--memory", "1MB")
    assert (starved.stdout, starved.exit_code) == ("=====UNKNOWN=====\n", 0) and "memory" in starved.stderr
    lines = run(f"var bool: b :: output_var = true; {PAIRS} solve maximize xs[1];", "-a", "-s").stdout.splitlines()
    assert lines[:5] == ["b = true;", "xs = array1d(1..2, [2, 3]);", "-" * 10, "=" * 10, "%%%mzn-stat: objective=2"]
    assert lines[-1] == "%%%mzn-stat-end"
    refused = run("var float: x; solve satisfy;")
    assert (refused.exit_code, refused.stdout) == (2, "") and "float" in refused.stderr


@pytest.fixture(scope="module")
def configuration(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("settings"))
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), folder)
    return subprocess.check_output([SOLVE_FZN, "--msc"], env=os.environ | homes, text=True).strip()


def minizinc(folder, model, *words):
    (path := folder / "model.mzn").write_text(model)
    return subprocess.check_output(["minizinc", *words, path], text=True, timeout=120)


@needs_minizinc
@pytest.mark.parametrize(
    "model",
    [
        "array[0..4] of var -1..5: x; constraint circuit(x);",
        "array[1..4] of var 1..4: x; constraint subcircuit(x);",
        "array[2..4] of var 0..5: f; array[0..2] of var 1..5: g; constraint inverse(f, g);",
        "array[1..3] of var 0..2: s; array[1..3] of var 0..1: d; constraint disjunctive(s, [d[1], 2 * d[2], d[3]]);",
        "array[1..3] of var 0..3: s; var 0..1: d; constraint disjunctive_strict(s, [d, 2, 0]);",
        "array[1..3] of var opt 0..2: s; constraint disjunctive(s, [1, 2, 0]);",
        "array[1..3] of var opt 0..2: s; constraint disjunctive_strict(s, [1, 2, 0]);",
        "array[1..3] of var 0..2: s; var 0..2: d; var 1..3: b; constraint cumulative(s, [d, 2, 1], [1, 1, d], b);",
        "array[1..3] of var opt 0..2: s; constraint cumulative(s, [2, 2, 1], [1, 2, 1], 2);",
        "array[1..2] of var 0..3: x; var bool: b; constraint table(x, [|0, 1|2, 2|3, 5|]) xor b;",
        "array[1..2] of var bool: x; constraint table(x, [|true, false|false, false|]);",
        "array[3..7] of var 0..3: x; constraint regular(x, 2, 2, [|1, 2|1, 0|], 1, {1});",
        "var set of 1..4: s; var set of 2..3: t; constraint card(s) = 2 /\\ card(s intersect t) = 1;",
        "var -4..4: a; var -3..3: b; constraint a div b < a mod b \\/ pow(a, 2) = abs(b) + 1;",
        "array[1..2, 1..2] of var 0..2: m; var 0..3: i; constraint m[i, 3 - i] = max(m) /\\ sum(m) = 3;",
    ],
)
def test_solutions_are_those_that_gecode_finds(tmp_path, configuration, model):
    model = f'include "globals.mzn"; {model} solve satisfy;'
    ours = minizinc(tmp_path, model, "-a", "--non-unique", "--solver", configuration, "--space", "6").split(
        "-" * 10 + "\n"
    )
    theirs = minizinc(tmp_path, model, "-a", "--solver", "gecode", "-Gstd").split("-" * 10 + "\n")
    assert sorted(ours) == sorted(theirs) and len(ours) > 2 and ours[-1] == "==========\n"


@needs_minizinc
def test_an_optimum_is_proven(tmp_path, configuration):
    words = "-i", "-f", "-p", "2", "-r", "-7", "--check", "witness", "--memory", "1GB", "--solver", configuration
    lines = minizinc(tmp_path, RULER.format(n=7) + "output [show(mark[7])];", *words).split()
    lengths = list(map(int, lines[:-1:2]))
    assert lengths == sorted(set(lengths), reverse=True) and (lengths[-1], lines[-1]) == (25, "=" * 10)  # OEIS A003022


@needs_minizinc
@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_a_solution_is_printed_while_the_search_goes_on(tmp_path, configuration):
    minizinc(tmp_path, RULER.format(n=15), "-c", "--solver", configuration)
    with subprocess.Popen([SOLVE_FZN, "-i", tmp_path / "model.fzn"], stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        rest = process.stdout.read()
    assert first.startswith("mark = array1d(1..15, [") and rest.endswith("-" * 10 + "\n") and process.returncode == 0


@needs_minizinc
@pytest.mark.skipif(sys.platform == "win32", reason="the page's commands need a POSIX shell")
def test_the_manuals_page_does_what_it_says(tmp_path):
    page = (Path(__file__).parents[2] / "docs/minizinc.md").read_text(encoding="utf-8")
    (tmp_path / "shifts.mzn").write_text(re.search(r"```minizinc\n(.*?)```", page, re.DOTALL)[1])
    path = f"{Path(SOLVE_FZN).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    entries = re.findall(r"^\$ (.*)\n(?:  (.*))?", page, re.MULTILINE)
    for line, shown in entries:
        assert shown in subprocess.check_output(line, shell=True, cwd=tmp_path, env=environment, encoding="utf-8")
    assert len(entries) > 3
