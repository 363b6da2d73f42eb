"""The real command keeps its limits while it reads and writes, and survives faults there."""

import csv
import gzip
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from solver.model.result import Result
from solver.report import as_csv, as_json, as_yaml, text
from solver.report.limits import SHORT, writing_within
from solver.runtime.budget import Budget

resource = pytest.importorskip("resource", reason="these tests measure and limit processes as POSIX does")

SOLVE = [sys.executable, "-m", "solver", "--workers", "1"]
# A child's peak starts at its parent's size, so a small process stands between the tests and the command.
WATCHER = """import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit, file=sys.stderr)
sys.exit(code)"""
CELLS = 2**21
TWO = [f"v{n}" for n in range(21)]
LARGE = {
    "a.uai.gz": lambda: f"MARKOV 1 {4 * CELLS} 1 1 0 {4 * CELLS} " + "0.5 " * 4 * CELLS,
    "a.wcsp": lambda: f"a 2 2 1 9 2 2 2 0 1 0 {CELLS} " + "0 1 5\n" * CELLS,
    "a.cfn": lambda: f"{{{{a <9}} {{{2 * CELLS}}} {{{{[0] [{'1.5 ' * 2 * CELLS}]}}}}}}",
    "a.cnf": lambda: "p cnf 30 1000000\n" + "10 -20 30 0\n" * 1_000_000,
    "line.cnf": lambda: "p cnf 30 1000000\n" + "10 -20 30 0 " * 1_000_000,
    "a.fzn": lambda: "var 0..9: x; var 0..9: y;" + "constraint int_lin_le([1,2],[x,y],9);" * 500_000 + "solve satisfy;",
    "a.wcnf": lambda: "5 10 -20 0\n" * 1_000_000,
    "a.bif": lambda: (
        "".join(f"variable {v} {{type discrete [2] {{a, b}};}}" for v in TWO)
        + f"probability ({' '.join(TWO)}) {{table {'0.5, ' * CELLS};}}"
    ),
    "a.net": lambda: (
        "".join(f'node {v} {{states = ("a" "b");}}' for v in TWO)
        + f"potential (v0 | {' '.join(TWO[1:])}) {{data = ({'0.5 ' * CELLS});}}"
    ),
    "a.xml": lambda: (
        "<BIF><NETWORK>"
        + "".join(f"<VARIABLE><NAME>{v}</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>" for v in TWO)
        + f"<DEFINITION><FOR>v0</FOR>{''.join(f'<GIVEN>{v}</GIVEN>' for v in TWO[1:])}"
        + f"<TABLE>{'0.5 ' * CELLS}</TABLE></DEFINITION></NETWORK></BIF>"
    ),
    "a.json": lambda: '{"data": {"a": [' + "123, " * CELLS + "1]}}",
    "a.csv": lambda: "x0,x1\n" + "true,false\n" * CELLS,
}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count in (10, 40):
        Path(f"free{count}.yaml").write_text(json.dumps({"variables": {f"x{n}": "bool" for n in range(count)}}))


def watched(*words, **settings):
    """The exit code, the output, the errors, and the peak of resident memory."""
    command = [sys.executable, "-c", WATCHER, *SOLVE, *words]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **settings)
    *errors, peak = run.stderr.splitlines()
    return run.returncode, run.stdout, errors, int(peak)


def files():
    return {path.name for path in Path.cwd().iterdir()} - {"free10.yaml", "free40.yaml"}


@pytest.mark.parametrize("name", LARGE)
def test_a_model_that_cannot_fit_stops_within_the_bound(name):
    content = LARGE[name]().encode()
    Path(name).write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    words = ["free10.yaml", "--evidence", name] if name.endswith(".csv") else [name]
    code, output, errors, peak = watched(*words, "--memory", "80MB")
    Path(name).unlink()
    assert (code, errors) == (3, []), "\n".join(errors)
    assert output.startswith("Stopped: the memory bound")
    assert peak <= 80_000_000


def test_a_large_table_costs_little_more_than_its_array():
    Path("a.uai").write_text(f"MARKOV 21 {'2 ' * 21} 1 21 {' '.join(map(str, range(21)))} {CELLS} {'0.5 ' * CELLS}")
    code, output, _, peak = watched("a.uai", "--task", "probability", "--memory", "150MB")
    assert (code, "1.04858e+06" in output) == (0, True)
    assert peak <= 150_000_000


def test_a_listing_that_is_stopped_is_the_same_in_the_file_and_the_output():
    code, output, errors, _ = watched("free40.yaml", "--all", "--json", "--output", "o.csv", "--time-limit", "1")
    result = json.loads(output)
    rows = list(csv.DictReader(Path("o.csv").read_text().splitlines()))
    assert (code, errors, result["reason"], "write" in result["seconds"]) == (3, [], "the time limit", True)
    assert [row["x39"] == "true" for row in rows] == [each["assignment"]["x39"] for each in result["solutions"]]


@pytest.mark.parametrize("writer", [as_json, as_yaml, as_csv, text])
@pytest.mark.parametrize("nested", [False, True])
def test_what_there_is_no_time_to_write_is_left_out_and_the_result_says_so(writer, nested):
    if nested:
        cases = [Result("satisfiable", "satisfy", solutions=[{"assignment": {"x": "mark"}}] * 999)]
    else:
        cases = [Result("satisfiable", "satisfy", assignment={"x": "mark"}) for _ in range(999)]
    result = Result("solved", "satisfy", cases=cases)
    with writing_within(result, Budget(10**9, time_limit=0)), open("out", "w") as file:
        writer.write(result, file)
    written = Path("out").read_text()
    assert (written.count("mark"), result.status) == (SHORT, "stopped")
    assert writer is as_csv or f"only {SHORT} of 999" in written
    assert writer in (as_csv, text) or yaml.safe_load(written)["reason"] == "the time limit"


def test_a_report_leaves_out_pictures_that_do_not_fit():
    code, _, errors, peak = watched("free10.yaml", "--task", "count", "--report", "r.html", "--memory", "85MB")
    assert (code, errors) == (0, [])
    assert "Pictures are left out, because of the memory bound." in Path("r.html").read_text()
    assert peak <= 85_000_000


@pytest.mark.parametrize("words", ["--output o.yaml", "--json --output o.csv", "--report r.html"])
def test_a_full_disk_gives_the_answer_and_then_an_error(words):
    code, output, errors, _ = watched(
        "free10.yaml",
        "--all",
        *words.split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (code, errors[-1], files()) == (2, f"{words.split()[-1]}: cannot be written: File too large", set())
    assert json.loads(output)["count"] == "1024" if "--json" in words else "count  1024" in output


def test_sigterm_ends_a_listing_in_good_order():
    command = [*SOLVE, "free40.yaml", "--all", "--output", "o.json", "--time-limit", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while not any(path.stat().st_size for path in Path.cwd().glob(".o.json.*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        output, _ = process.communicate(timeout=120)
    result = json.loads(Path("o.json").read_text())
    assert (process.returncode, files(), result["reason"]) == (143, {"o.json"}, "SIGTERM")
    assert result["solutions"]
    assert "Stopped: SIGTERM" in output
