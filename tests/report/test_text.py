import io
from fractions import Fraction

import pytest

from solver.model.expressions import Expr
from solver.model.problem import Constraint, Model, Variable
from solver.model.result import Details, Result
from solver.report import text, wording
from solver.report.progress import ProgressLine, ProgressReport
from solver.report.schedule import Resource, Task, resources


def lines(result, limit=None):
    """The text, with each run of spaces as one."""
    return [" ".join(line.split()) for line in text.render(result, limit).splitlines()]


def satisfied(assignment):
    return Result("satisfiable", "satisfy", assignment=assignment)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("schedule", ["Optimal", "objective 5", "start[b] 2 5 ██████████████ saw, crew: 2"]),
        ("diagnosis", ["1 rain stuck at 0", "1 total, carry", "2 0.0400 █ ripple, carry"]),
        ("beliefs", ["probability of the evidence 0.1 (log10 -1)", "rain rain 0.2500 ██████"]),
        ("conflict", ["Unsatisfiable: there is no solution", "early meetings.yaml:9:3"]),
        ("top", ["# objective q[] rain", "2 2 2 -2 rain"]),
        ("policy", ["expected utility 22.5", "always true", "open -> rain"]),
        ("stopped", ["Stopped: the time limit", "objective, best so far 9", "proven bound 7"]),
        ("cases", ["Case 1. Solved", "Case 2. Unsatisfiable: there is no solution"]),
        ("plan", ["Tables are cheap here.", "1 4 3 1 2^7.0 sat 76% ██████████████████▎", "order[a,b]"]),
        ("tradeoff", ["3 3 4 2 2^7.5 18 ms 40 MB", "2 2 5 3 2^8.0 26 ms 40 MB <- knee"]),
    ],
)
def test_each_task_shows_its_answer(results, kind, expected):
    assert not set(expected) - set(lines(results[kind]))


def test_a_conflict_says_whether_it_is_minimal(results):
    assert "is minimal" in text.render(results["conflict"])
    results["conflict"].conflict_minimal = False
    assert "may not be minimal" in text.render(results["conflict"])


def test_only_checks_that_were_done_are_claimed():
    check = {"level": "sample", "witness": False, "clusters_checked": 0, "engines": []}
    assert "checked at level sample: nothing" in lines(Result("solved", "count", count="1", check=check))


def test_families_are_rows_and_grids():
    grid = {f"x[{i},{j}]": 10 * i + j for i in range(2) for j in range(3)}
    shown = lines(satisfied({"on": True, "q[0]": 5, "q[1]": 6} | grid))
    assert not {"on = true", "q[*] 5 6", "0 1 2", "x[0,*] 0 1 2", "x[1,*] 10 11 12"} - set(shown)


def test_a_wide_grid_is_turned():
    shown = lines(satisfied({f"x[{n},{day}]": day + k for k, n in enumerate("ab") for day in range(100)}))
    assert "x[*,99] 99 100" in shown


def test_a_long_family_loses_nothing_unless_it_is_abridged():
    result = satisfied({f"x[{n}]": n for n in range(1000)})
    assert text.render(result, None).count(" = ") == 1000
    assert text.render(result).count(" = ") < 200
    assert "... and more" in text.render(result)


def test_the_headline_follows_a_lazy_listing(lazy):
    assert lines(lazy)[-5:] == ["2 g1 stuck at 1", "3 g2 stuck at 0", "", "Optimal", "count 3"]


def test_names_cannot_control_the_terminal(named):
    for result in named("a\x1b[2J\x9b\r\u202e\nb").values():
        assert text.render(result).replace("\n", "").isprintable()
        assert "\nb" not in text.render(result)


def test_our_own_text_needs_only_ascii(results):
    for result in results.values():
        with io.TextIOWrapper(io.BytesIO(), "ascii", errors="strict") as terminal:
            text.write(result, terminal)
            assert terminal.tell()


def test_a_schedule_leaves_out_absent_tasks_and_branches_that_do_not_hold(results):
    saw, crew = resources(results["schedule"])
    assert saw == Resource("saw", [Task("rain", 0, 2, 1), Task("start[b]", 2, 5, 1)], None)
    assert (crew.capacity, [task.demand for task in crew.tasks]) == (3, [1, 1, 2])


def test_a_schedule_in_decimals_is_exact():
    tenth = Fraction(1, 10)
    rule = Expr("no_overlap", (Expr("var", 0), 3 * tenth), (2 * tenth, 1), (True, True))
    model = Model("", (Variable("a", (0, tenth)),), (Constraint("room", rule),))
    (room,) = resources(Result("satisfiable", "satisfy", assignment={"a": 0.1}, details=Details(model)))
    assert [task.end for task in room.tasks] == [3 * tenth, 13 * tenth]


def test_a_boolean_in_a_schedule_is_a_number():
    rule = Expr("cumulative", (Expr("var", 0),), (2,), (Expr("var", 1),), (True,), 1)
    model = Model("", (Variable("late", (False, True)), Variable("on", (False, True))), (Constraint("crew", rule),))
    result = Result("satisfiable", "satisfy", assignment={"late": False, "on": True}, details=Details(model))
    assert f"late 0 2 {'█' * 24} crew: 1" in lines(result)


def test_numbers_beyond_a_double():
    assert wording.from_log10(-5000 + 0.30102999566) == "2e-5000"
    assert wording.from_log10(1963 - 1e-9) == "1e+1963"
    assert wording.count_text("12346" + "0" * 5000).endswith("(about 1.235e+5004)")
    assert wording.duration_text(float("inf")) == wording.bytes_text(10**400) == "beyond reach"


def test_near_certainty_is_not_shown_as_certainty():
    assert [wording.probability_text(p) for p in (0.0, 1e-9, 1 - 1e-9, 1.0)] == ["0", "1.0e-09", ">0.9999", "1"]


def test_progress_shows_the_prediction_once_and_then_the_standing():
    terminal = io.StringIO()
    line = ProgressLine(terminal, delay=0)
    for fraction in (0.25, 0.5):
        line(ProgressReport("solve", fraction, 30, 58, 55, predicted_seconds=60, predicted_bytes=2 * 10**8))
    line.close()
    line(ProgressReport("check"))
    shown = terminal.getvalue()
    assert shown.count("Predicted: 60 s and 200 MB.") == 1
    assert "Solving  50%" in shown
    assert "30 s left, best 58, bound 55" in shown
    assert "Checking" not in shown


def test_a_short_run_shows_no_progress():
    terminal = io.StringIO()
    line = ProgressLine(terminal, delay=3600)
    line(ProgressReport("solve", 0.5))
    line.close()
    assert not terminal.getvalue()
