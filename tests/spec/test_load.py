import gzip
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import yaml

from solver.errors import InputError
from solver.spec.load import load_model

SPECS = Path(__file__).parents[2] / "specs"


def names(items):
    return [item.name for item in items]


def summary(model):
    return model.variables, [(rule.name, repr(rule.term)) for rule in model.constraints], repr(model.objectives)


@pytest.mark.parametrize(("spec", "data", "count"), [("australia", {}, 18), ("queens", {"n": 5}, 10)])
def test_published_counts(spec, data, count, solutions):
    assert len(solutions(load_model(SPECS / f"{spec}.yaml", data=data))) == count


def test_names_and_places(load):
    model = load("""
        data: {edges: [[a, b], [b, c]]}
        variables:
          flow[e in edges]: 0..2
          x[i in 1..2, j in range(i), j != 1]: bool
        constraints:
          - flow[a, b] <= flow['b', 'c']
          - cap[(u, v) in edges]: flow[u, v] < 2
          - 1 < 2
          - 2 < 1
    """)
    assert names(model.variables) == ["flow[a,b]", "flow[b,c]", "x[1,0]", "x[2,0]"]
    assert names(model.constraints) == ["constraints[0]", "cap[a,b]", "cap[b,c]", "constraints[3]"]
    assert [rule.place[1:] for rule in model.constraints] == [(6, 5), (7, 5), (7, 5), (9, 5)]


def test_definitions_in_any_order(load, value_of):
    model = load("""
        define:
          last: total[n - 1]
          total[i in range(1, n)]: total[i - 1] + x[i]
          total[0]: x[0]
          n: len(sizes)
          ends: ["x[0]", 4]
        data: {sizes: [1, 2, 3]}
        variables:
          x[i in range(n)]: 0..sizes[i]
    """)
    found = {name: value_of(term, (1, 2, 3)) for name, term in model.definitions.items()}
    assert found == {"last": 6, "total[0]": 1, "total[1]": 3, "total[2]": 6, "ends[0]": 1}


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("rows[i].size == 5", [(1, "pass"), (1, "fail")]),
        ("rows[i]['from'] == rows[0].from and grade == pass", [(0, "pass")]),
        ("distance[i, grade] == 2", [(1, "fail")]),
        ("sum(v for k, v in points.items() if k == grade) == 3 + i", [(0, "pass")]),
        ("grade in {r.from for r in rows[:1]} and i == 1", [(1, "fail")]),
        ("var('i') == 0 and grade != 'pass'", [(0, "fail")]),
    ],
)
def test_data_indexed_by_variables(load, solutions, constraint, expected):
    model = load(f"""
        data:
          rows: [{{from: fail, size: 4}}, {{from: b, size: 5}}]
          distance: {{[0, pass]: 1, [1, fail]: 2}}
          points: {{pass: 3, fail: 0}}
        variables: {{i: 0..2, grade: [pass, fail]}}
        constraints:
          only: {constraint}
    """)
    assert solutions(model) == expected


def test_family_indexed_by_variables(load, solutions):
    model = load("""
        variables:
          i: 0..2
          x[r in 0..1, c in 0..1]: "[2 * r + c]"
        constraints:
          - x[i, 1 - i] == 2 or x[0, i] == 0
    """)
    assert [row[0] for row in solutions(model)] == [0, 1]


def test_lists_as_values(load, solutions):
    model = load("""
        variables: {p: [[0, 1], [1, 1], [2, 0]], y: 0..1}
        constraints: ["p[0] > 0", "p != (2, 0)", "p == (y, 1)"]
    """)
    assert solutions(model) == [((1, 1), 1)]


def test_a_constant_test_guards_a_member_wherever_it_stands(load, solutions):
    model = load("""
        variables:
          x[i in range(2)]: bool
        constraints:
          next[i in range(2)]: implies(x[i] and i < 1, x[i + 1])
    """)
    assert solutions(model) == [(False, False), (False, True), (True, True)]


def test_ranked_objectives(load):
    model = load("variables: {x: 0..3}\nmaximize: [x, 0.5]")
    assert [(o.maximize, repr(o.term)) for o in model.objectives] == [(True, "var(0)"), (True, "Fraction(1, 2)")]


def test_names_in_any_script(load):
    model = load("variables: {µ: bool, μ: bool, संख्या: [甲, 乙]}\nconstraints: [µ and not μ and संख्या == 乙]")
    assert repr(model.constraints[0].term) == "and(var(0), not(var(1)), eq(var(2), '乙'))"


def test_python_values():
    model = load_model(
        {
            "data": {"w": np.array([0.1, 0.2], dtype=np.float32), "n": np.int64(2), "k": 0.3},
            "variables": {"x[i in range(n)]": (np.int8(0), 0.1), "t": range(10**12), "b": bool},
            "minimize": "sum(w) - k",
        }
    )
    assert [v.values for v in model.variables[1:]] == [(0, Fraction(1, 10)), range(10**12), (False, True)]
    assert model.objectives[0].term == 0


@pytest.mark.parametrize("value", [float("nan"), object(), [[1], print]])
def test_python_values_that_are_none_of_ours(value):
    with pytest.raises(InputError, match=r"spec\.data\.w"):
        load_model({"data": {"w": value}, "variables": {"x": "bool"}})


def test_saved_in_other_ways(tmp_path):
    text = (SPECS / "queens.yaml").read_text(encoding="utf-8")
    files = {
        "bom.yaml": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide.yml": text.encode("utf-16"),
        "packed.yaml.gz": gzip.compress(text.encode()),
        "plain.json": json.dumps(yaml.safe_load(text)).encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert summary(load_model(tmp_path / name)) == summary(load_model(SPECS / "queens.yaml"))


TASKS = """
    data: {tasks: {file: in/tasks.csv}}
    variables:
      start[t in tasks]: 0..t.days
    constraints:
      late[t in tasks, t.note == null]: start[t] >= t['rate'] + start[t.name] - start[strip]
"""


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("NAME;Days;Rate;Note\r\nstrip;3;1,5;a: b\r\n\r\n peindre ; 010 ;0,25;\r\n", "utf-16"),
        ("Tâches\n\nname\tdays\trate\tnote\nstrip\t3\t1.5\t#4\npeindre\t10\t.25\t\n", "cp1252"),
    ],
)
def test_data_csv_as_people_save_it(load, write, text, encoding):
    write("in/tasks.csv", "name,days,rate,note\nstrip,3,1.5,x\npeindre,10,0.25,\n")
    clean = load(TASKS)
    assert (names(clean.variables), names(clean.constraints)) == (["start[strip]", "start[peindre]"], ["late[peindre]"])
    write("in/tasks.csv", text, encoding)
    assert summary(load(TASKS)) == summary(clean)


def test_columns_that_differ_only_in_case_need_their_spelling(load, write):
    write("t.csv", "ab,AB\n1,2\n")
    spec = "data: {t: {file: t.csv}}\nminimize: t[0]."
    assert load(spec + "AB").objectives[0].term == 2
    with pytest.raises(InputError, match="no key 'Ab'"):
        load(spec + "Ab")


def test_text_keys_of_json_do_not_silently_miss_numbers(load, write):
    write("cost.json", '{"0": 5, "1": 6}')
    with pytest.raises(InputError, match="key is the text '0'"):
        load("data: {cost: {file: cost.json}}\nvariables: {x: 0..1}\nminimize: cost[x]")


def test_unknown_overrides(write):
    with pytest.raises(InputError, match="Did you mean 'days'"):
        load_model(SPECS / "roster.yaml", data={"day": 3})
    with pytest.raises(InputError, match="no data named 'n'"):
        load_model(write("a.cnf", "p cnf 1 1\n1 0\n"), data={"n": 3})
    with pytest.raises(InputError, match="only to a"):
        load_model(SPECS / "queens.yaml", colors=3)


def test_including_a_spec(load, write, solutions):
    write("in/n.yaml", "3")
    write("in/base.yaml", "data: {n: {file: n.yaml}}\nvariables: {x: 0..n}\nconstraints: [x > 0]\nminimize: x")
    spec = "include: in/base.yaml\nvariables: {y: 0..1}\nconstraints: [x + y == n]\nmaximize: y"
    model = load(spec)
    assert solutions(model) == [(2, 1), (3, 0)]
    assert names(model.constraints) == ["base.yaml:constraints[0]", "constraints[0]"]
    assert [objective.maximize for objective in model.objectives] == [False, True]
    assert solutions(load(spec, data={"n": 1})) == [(1, 0)]


def test_including_another_format(load, write, value_of):
    write("a.cnf", "p cnf 2 1\n1 2 0\n")
    model = load("include: a.cnf\nconstraints: {one: var(1) != var(2)}\nevidence: {2: true}\nquery: 1")
    assert [value_of(model.constraints[-1].term, (True, other)) for other in (True, False)] == [False, True]
    assert (model.evidence.hard, model.query) == ({1: 1}, (0,))


def test_circuit(load, write):
    write("v.csv", "a,b,s\n0,1,x\n")
    write(
        "adder.yaml", "circuit: {inputs: [a, b], outputs: [s], gates: {s: 'XOR(a, b)'}}\nobservations: [{a: 1, s: 0}]"
    )
    circuit = load("include: adder.yaml\nobservations: v.csv\nfaults: {model: stuck-at, priors: {s: 1/20}}").circuit
    assert circuit.gates == {"s": ("xor", ("a", "b"))}
    assert circuit.observations == ({"a": True, "s": False}, {"a": False, "b": True})
    assert (circuit.fault_model, circuit.prior, circuit.priors) == ("stuck-at", 0.01, {"s": 0.05})
