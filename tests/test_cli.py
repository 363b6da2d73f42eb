import contextlib
import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from solver import api
from solver.cli import command
from solver.errors import CheckError, InputError, Place
from solver.model.options import Options
from solver.model.problem import Model
from solver.model.result import Details, Result

SPECS = Path(__file__).parent.parent / "specs"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    limit = sys.get_int_max_str_digits()
    yield
    sys.set_int_max_str_digits(limit)


def solve(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def answers(monkeypatch):
    """Makes the API give these results, or raise these errors, in turn; returns the list of its calls."""

    def install(*outcomes):
        calls = []

        def run(source, options, mode="solve", **keywords):
            calls.append((source, options, mode, keywords))
            if isinstance(outcome := outcomes[len(calls) - 1], BaseException):
                raise outcome
            return outcome

        monkeypatch.setattr(api, "run", run)
        return calls

    return install


def test_options_reach_the_api(answers):
    calls = answers(Result("solved", "count", count="1"))
    words = "--task count --space 0 --memory 1GB --backend sat --check full --ordering min-fill --evidence e.csv"
    words += " --given x[1,2]=no --observations o.csv --query a,b[1,2] --query c --top 2 --samples 3 --seed 4"
    words += " --set n=[1,2] --set s=a=b --colors 5 --format col --time-limit 1.5 --workers 6 --scheduler there"
    assert solve("f", *words.split(), "--checkpoint", "c", "--plan").exit_code == 0
    expected = Options(
        *("count", 0, "1GB", "sat", "full", "min-fill", "e.csv", {"x[1,2]": "no"}, "o.csv", "a,b[1,2],c", False),
        *(2, 3, 4, {"n": (1, 2), "s": "a=b"}, 5, "col", 1.5, 6, "there", "c"),
    )
    assert calls == [("f", expected, "plan", {"whole_process": True, "stream": True})]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--spcae 3", "--space"),
        ("--space x", "not a valid integer"),
        ("--space -1", "0 or more"),
        ("--task optimise", "Did you mean 'optimize'?"),
        ("--set n", "NAME=VALUE"),
        ("--set n=[1", "--set n=[1: "),
        ("--given a=1 --given a=2", "twice"),
        ("--plan --tradeoff", "not both"),
        ("--output result.txt", ".json"),
        ("--report result.json", ".html"),
        ("--output nowhere/result.json", "folder does not exist"),
        ("--output folder.json", "a folder"),
        ("--output ./spec.yaml", "reads that file"),
        ("--output link.yaml", "reads that file"),
        ("--output state.json --checkpoint state.json", "reads that file"),
    ],
)
def test_bad_usage_is_refused_before_solving(answers, words, message):
    Path("spec.yaml").touch()
    Path("link.yaml").symlink_to("spec.yaml")
    Path("folder.json").mkdir()
    calls, run = answers(), solve("spec.yaml", *words.split())
    assert (run.exit_code, run.stdout, calls) == (2, "", [])
    assert message in run.stderr


@pytest.mark.parametrize(
    ("outcome", "code"),
    [
        (Result("unsatisfiable", "satisfy"), 0),
        (Result("stopped", "count", reason="the time limit"), 3),
        (Result("stopped", "count", reason="Ctrl-C"), 130),
        (Result("solved", "count", cases=[Result("stopped", "count"), Result("solved", "count")]), 3),
        (KeyboardInterrupt(), 130),
    ],
)
def test_exit_codes(answers, outcome, code):
    answers(outcome)
    assert solve("f").exit_code == code


def test_an_error_cannot_control_the_terminal(answers):
    answers(InputError("no '\x1b]0;x\x07'", Place("f", 2, 1), "Mend it.", "\x1b[2J"))
    assert solve("f").stderr == "f:2:1: no '\\x1b]0;x\\x07'\n    \\x1b[2J\n    ^\nMend it.\n"


def test_a_check_that_fails_midway_leaves_a_spec_and_no_answer(answers):
    def solutions():
        yield {"assignment": {"x": 1}}
        raise CheckError("cluster 3: 7 against 8", spec="variables: {x: bool}")

    answers(Result("satisfiable", "satisfy", solutions=solutions()))
    run = solve("f", "--all", "--output", "result.json")
    (spec,) = Path.cwd().iterdir()
    assert (run.exit_code, run.stdout, spec.read_text()) == (4, "", "variables: {x: bool}")
    assert "cluster 3: 7 against 8" in run.stderr
    assert str(spec) in run.stderr


@pytest.mark.parametrize("rows", [None, [{"space": 1, "max_cluster": 2, "predicted_seconds": 1.0}]])
def test_one_lazy_listing_reaches_every_destination(answers, rows):
    solutions = [{"assignment": {"x": 7000 + n}} for n in range(50)]
    result = Result("satisfiable", "satisfy", solutions=iter(solutions), details=Details(Model()))
    answers(result, Result("stopped", "satisfy", tradeoff=rows))
    run = solve("f", "--all", "--json", "--output", "result.yaml", "--report", "page.html")
    expected = {"status": "satisfiable", "task": "satisfy", "solutions": solutions}
    assert json.loads(run.stdout) == yaml.safe_load(Path("result.yaml").read_text()) == expected
    page = Path("page.html").read_text(encoding="utf-8")
    assert (run.exit_code, "7049" in page, "Time against space" in page) == (0, True, bool(rows))


def test_a_whole_number_of_any_length_is_written(answers):
    answers(Result("optimal", "optimize", objective=10**5000))
    assert "1" + "0" * 5000 in solve("f", "--json").stdout


def test_help_is_short_and_the_manual_has_every_option():
    text, manual = solve("--help").stdout, (SPECS.parent / "docs/command.md").read_text(encoding="utf-8")
    assert len(text.splitlines()) <= 75
    for option in command.params[1:]:
        assert option.opts[0] in text
        assert f"`{option.opts[0]}" in manual


def test_completion_offers_choices():
    words = {"_SOLVE_COMPLETE": "bash_complete", "COMP_WORDS": "solve f --backend cy", "COMP_CWORD": "3"}
    assert CliRunner().invoke(command, env=words).stdout.strip() == "plain,cycle-cutset"


# End to end: a real process, and the real solver.

ENDLESS = (SPECS / "hard-squares.yaml", "--set", "n=22", "--space", "8", "--backend", "cutset", "--workers", "1")


@contextlib.contextmanager
def started(*words):
    process = subprocess.Popen(
        [sys.executable, "-m", "solver", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores Ctrl-C.
        preexec_fn=None if sys.platform == "win32" else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def finished(*words):
    with started(*words) as process:
        output, errors = process.communicate(timeout=120)
    return process.returncode, output, errors


def test_an_answer_reaches_standard_output_and_the_files():
    code, output, errors = finished(SPECS / "money.yaml", "--json", "--output", "sum.csv", "--report", "sum.html")
    letters = dict(zip("SENDMORY", (9, 5, 6, 7, 1, 0, 8, 2)))
    assert (code, errors, json.loads(output)["assignment"]) == (0, "", letters)
    rows = csv.DictReader(Path("sum.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["variable"]: int(row["value"]) for row in rows} == letters
    assert "SEND + MORE = MONEY" in Path("sum.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in Path.cwd().iterdir()) == ["sum.csv", "sum.html"]


def test_no_solution_is_an_answer():
    code, output, errors = finished(SPECS / "meetings.yaml")
    assert (code, errors) == (0, "")
    assert output.startswith("Unsatisfiable")


def test_bad_input_names_its_place_and_keeps_the_old_result():
    Path("spec.yaml").write_text("variables:\n  width: 1..3\nconstraints:\n  - widht > 1\n")
    Path("result.json").write_text("old")
    code, output, errors = finished("spec.yaml", "--output", "result.json")
    assert (code, output, Path("result.json").read_text()) == (2, "", "old")
    assert errors.startswith("spec.yaml:4:5: ")
    assert errors.endswith("Did you mean 'width'?\n")


@pytest.mark.parametrize(("limit", "reason"), [("--time-limit=0.2", "time limit"), ("--memory=10MB", "memory bound")])
def test_a_limit_stops_the_run_without_an_answer(limit, reason):
    code, output, errors = finished(*ENDLESS, limit, "--json")
    result = json.loads(output)
    assert (code, errors, result["status"], "count" in result) == (3, "", "stopped", False)
    assert reason in result["reason"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_stops_the_run_and_still_gives_a_result():
    with started(*ENDLESS, "--checkpoint", "state", "--json") as process:
        while not Path("state").exists():  # the run has begun
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    result = json.loads(output)
    assert (process.returncode, errors, result["status"], result["reason"]) == (130, "", "stopped", "Ctrl-C")


def test_a_closed_pipe_ends_an_endless_listing_quietly():
    with started(SPECS / "hard-squares.yaml", "--set", "n=8", "--task", "satisfy", "--all", "--json") as process:
        assert "assignment" in process.stdout.read(1000)
        process.stdout.close()
        assert (process.wait(timeout=120), process.stderr.read()) == (0, "")
