import os
from collections import Counter
from random import Random

import pytest

import solver
from solver.errors import InputError
from tests.minizinc.programs import Program

SEEDS = range(int(os.environ.get("FLATZINC_SEEDS", 12)))


@pytest.fixture
def solve(tmp_path):
    def solve(text, **options):
        (path := tmp_path / "model.fzn").write_text(text)
        return solver.solve(path, **options)

    return solve


def programs(seed, count):
    return (Program(Random(f"{seed} {number}")) for number in range(count))


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_and_lists_tell_solutions_apart_by_their_outputs(solve, seed):
    for number, program in enumerate(programs(seed, 24)):
        text, shown = program.text(), program.shown()
        options = {"backend": ("auto", "cp-sat", "auto")[number % 3], "check": "witness", "conflict": False}
        assert solve(text, task="count", **options).count == str(len(shown)), text
        listed = [tuple(each["assignment"].items()) for each in solve(text, all=True, **options).solutions]
        assert repr(sorted(listed)) == repr(sorted(shown)), text


@pytest.mark.parametrize("seed", SEEDS)
def test_optima_are_those_of_enumeration(solve, seed):
    for number, program in enumerate(programs(f"optimum {seed}", 12)):
        sense, best = (("minimize", min), ("maximize", max))[number % 2]
        text = program.text(f"{sense} {program.objective}")
        result = solve(text, backend=("auto", "cp-sat", "z3")[number % 3], check="witness", conflict=False)
        assert result.objective == best((row[program.objective] for row in program.rows), default=None), text
        assert result.status == ("optimal" if program.rows else "unsatisfiable")


@pytest.mark.parametrize("seed", SEEDS)
def test_marginals_and_samples_weigh_each_output_once(solve, seed, monkeypatch):
    if seed % 3 == 0:  # by listing the solutions
        monkeypatch.setattr("solver.driver.thresholds.listing_seconds", lambda *_: 60)
    for number, program in enumerate(programs(f"marginals {seed}", 6)):
        text, shown, space = program.text(), program.shown(), (None, 2, 1)[number % 3]
        if not shown or not program.outputs:
            continue
        tally = Counter((name, str(value).lower()) for solution in shown for name, value in solution)
        marginals = solve(text, task="marginals", space=space).marginals
        found = {(name, value): p for name, row in marginals.items() for value, p in row.items() if p}
        assert found == pytest.approx({key: count / len(shown) for key, count in tally.items()}), text
        samples = [tuple(each["assignment"].items()) for each in solve(text, samples=400, space=space).solutions]
        drawn = Counter((name, str(value).lower()) for sample in samples for name, value in sample)
        assert shown.issuperset(samples)
        assert {key: drawn[key] / 400 for key in found} == pytest.approx(found, abs=0.13), text


def test_arrays_keep_their_indices_aliases_and_constants(solve):
    text = """
        var 1..2: a; var 0..0x9: b :: is_defined_var; var int: alias = a;
        array [1..4] of var int: m :: output_array([0..1, -1..0]) = [a, 7, b, alias];
        array [1..2] of var 1..3: xs :: output_array([1..2]);
        constraint int_times(a, 0o3, b) :: defines_var(b);
        constraint int_lt(xs[1], xs[2]); % the old way to name a member
        constraint int_lt(a, xs[1]);
        solve satisfy;"""
    expected = {"m[0,-1]": 1, "m[0,0]": 7, "m[1,-1]": 3, "m[1,0]": 1, "xs[1]": 2, "xs[2]": 3}
    assert [each["assignment"] for each in solve(text, all=True).solutions] == [expected]
    assert solve(text, given={"m[1,-1]": 6}).status == "unsatisfiable"
    assert list(solve(text, task="marginals", query=["xs"]).marginals) == ["xs[1]", "xs[2]"]


def test_a_sum_of_defined_costs_is_as_narrow_as_its_terms(solve):
    cells = range(200)
    lines = [f"var 0..2: x{i} :: output_var;" for i in cells] + [f"var 0..4: c{i};" for i in cells[1:]]
    lines += ["var 0..796: total :: output_var;"]
    lines += [f"constraint int_times(x{i - 1}, x{i}, c{i}) :: defines_var(c{i});" for i in cells[1:]]
    costs = ",".join(f"c{i}" for i in cells[1:])
    lines += [f"constraint int_lin_eq([-1{',1' * 199}], [total,{costs}], 0);", "solve maximize total;"]
    result = solve("\n".join(lines), backend="cutset")
    assert (result.objective, result.plan["max_cluster"]) == (796, 2)


def test_a_long_chain_of_definitions_is_read(solve):
    lines = [f"var 0..1: x{i};" for i in range(30_000)]
    lines += [f"constraint int_lin_eq([1,1],[x{i},x{i + 1}],1) :: defines_var(x{i});" for i in range(29_999)]
    assert solve("\n".join([*lines, "constraint int_eq(x29999, 1);", "solve maximize x0;"])).objective == 0


def test_variables_without_bounds(solve):
    free = "var int: x :: output_var; var int: y :: output_var;"
    implied = f"{free} constraint int_le(0,x); constraint int_le(x,y); constraint int_lin_le([2,3],[x,y],12);"
    assert (solve(f"{implied} solve satisfy;", task="count").count, solve(f"{implied} solve maximize y;").notes) == (
        "9",
        None,
    )
    far = solve(f"{free} constraint int_le(5000000000,x); constraint int_lt(x,y); solve minimize y;")
    assert far.objective == 5_000_000_001 and "unbounded (x, y)" in far.notes[0]
    endless = solve(f"{free} constraint int_lt(x,y); solve maximize x;")
    assert endless.status == "stopped" and "unbounded" in endless.reason
    with pytest.raises(InputError, match="needs bounds on x"):
        solve(f"{free} solve satisfy;", task="count")


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("var 0.0..1.5: f;", "f is a float variable"),
        ("array [1..1] of var float: f = [1.0];", "f is a float variable"),
        ("constraint float_le(1.0, 2.0);", "float_le is about floats"),
        ("var set of 1..3: s;", "turns sets into Booleans"),
        ("constraint gecode_regular(x);", "there is no predicate gecode_regular"),
        ("constraint int_le(x);", "takes 2 arguments"),
        ("constraint int_le(x, [1]);", "argument 2 of int_le"),
        ("constraint int_lin_le([x], [x], 1);", "argument 1 of int_lin_le"),
        ("constraint int_lin_le([1, 2], [x], 1);", "differ in number"),
        ("constraint int_le(x, y);", "'y' is not declared"),
        ("constraint x < 2;", "must be flattened first"),
        ("var 1..3: y var 1..3: z;", "is a ';' missing"),
        ("var 1..2: x;", "declared twice"),
        ("array [1..2] of int: a = [1];", "a value for each index"),
        ("array [1..9999999999] of var bool: a;", "more variables than the limit"),
    ],
)
def test_what_cannot_be_solved_is_refused_at_its_line(solve, item, message):
    with pytest.raises(InputError, match=message) as caught:
        solve(f"var 1..3: x;\n{item}\nsolve satisfy;\n")
    assert (caught.value.place.line, caught.value.excerpt) == (2, item)


def test_a_caller_hears_of_the_best_solution_and_its_own_error_comes_back(solve):
    text, heard = "var 1..9: x :: output_var; constraint int_ne(x, 9); solve maximize x;", []
    solve(text, on_solution=heard.append)
    assert heard[-1] == {"objective": 8, "assignment": {"x": 8}}
    with pytest.raises(KeyError):
        solve(text, on_solution=lambda solution: solution["missing"])
