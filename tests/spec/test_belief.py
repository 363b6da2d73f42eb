from pathlib import Path

import numpy as np
import pytest

from solver.errors import InputError
from solver.model.problem import Decision
from solver.spec.load import load_model

SPECS = Path(__file__).parents[2] / "specs"


def test_chest_clinic_gives_the_enumerated_probability():
    model = load_model(SPECS / "chest-clinic.yaml")
    joint = np.einsum(*(part for factor in model.factors for part in (factor.weights, list(factor.scope))), range(8))
    observed = tuple(model.evidence.hard.get(v, slice(None)) for v in range(8))
    assert np.log10(joint[observed].sum()) == pytest.approx(-2.3466548054026126, abs=1e-12)


def test_families_of_tables_and_evidence(load):
    model = load("""
        data:
          transition: {sun: [0.9, 0.1], rain: {rain: 0.6, sun: 0.4}}
          seen: [null, rain, {sun: 0.5, rain: 2}]
          rate: {pump: 0.25}
        variables:
          state[t in range(3)]: [sun, rain]
          fails[p in rate]: bool
        probabilities:
          state[0]: [1/3, 2/3]
          state[t in range(1, 3)] | state[t - 1]: transition[state[t - 1]]
          fails[p in rate]: {true: "rate[p]", false: "1 - rate[p]"}
        evidence:
          state[t in range(3)]: seen[t]
          fails[pump]: 1
    """)
    step = [[0.9, 0.1], [0.4, 0.6]]
    assert [factor.scope for factor in model.factors] == [(0,), (0, 1), (1, 2), (3,)]
    assert [factor.weights.tolist() for factor in model.factors] == [[1 / 3, 2 / 3], step, step, [0.75, 0.25]]
    assert model.evidence.hard == {1: 1, 3: 1}
    assert model.evidence.soft[2].tolist() == [0.5, 2]


@pytest.mark.parametrize(
    "table",
    [
        '{true: "1 - 0.5 ** sum(cause)", false: "0.5 ** sum(cause)"}',
        '["0.5 ** count", "1 - 0.5 ** count"]',
        '"[1, 0] if not any(cause) else [0.5 ** count, 1 - 0.5 ** count]"',
        '{"false, false": {false: 1}, [true, true]: [0.25, 0.75], default: [0.5, 0.5]}',
        '{"0, 0": [1, 0], default: ["1 / (2 * count)", "1 - 1 / (2 * count)"]}',
    ],
)
def test_ways_to_write_a_noisy_or(load, table):
    model = load(f"""
        variables:
          cause[i in range(2)]: bool
          effect: bool
        define: {{count: sum(cause)}}
        probabilities:
          effect | cause: {table}
    """)
    assert model.factors[0].weights[..., 1].tolist() == [[0, 0.5], [0.5, 0.75]]


def test_a_rounded_row_is_scaled_to_one(load):
    model = load("variables: {x: 1..3}\nprobabilities: {x: [0.333333, 0.333333, 0.333333]}")
    assert model.factors[0].weights.sum() == pytest.approx(1, abs=1e-15)


def test_decisions_see_only_what_is_new(load):
    model = load("""
        variables:
          sign[t in range(2)]: bool
          act[t in range(2)]: bool
        decisions:
          act[t in range(2)]: ["sign[:t + 1]", "act[:t]"]
        constraints:
          - implies(sign[0], act[1])
        maximize: sum(act)
    """)
    assert model.decisions == (Decision(2, (0,)), Decision(3, (1,)))
    assert model.default_task == "meu"


def test_states_of_an_included_network_are_text(load, write, solutions):
    write(
        "a.bif",
        "network n {}\nvariable A { type discrete [ 2 ] { TRUE, FALSE }; }\nprobability ( A ) { table 0.5, 0.5; }\n",
    )
    model = load("include: a.bif\nconstraints: [A == false]\nevidence: {A: true}")
    assert (solutions(model), model.evidence.hard, len(model.factors)) == ([("FALSE",)], {0: 0}, 1)


def test_a_file_of_evidence_may_hold_dates(load, write):
    write("seen.yaml", "day: 2027-03-03")
    model = load("""
        time: {from: 2027-03-01, to: 2027-03-05, unit: day}
        variables: {day: time}
        evidence: seen.yaml
    """)
    assert model.evidence.hard == {0: 2}


def test_a_wrong_sum_is_refused_when_its_column_also_holds_words(load, write):
    write("odds.csv", "name,p\na,0.5\nb,0.4\nc,unknown\n")
    with pytest.raises(InputError, match=r"sum to 0\.9, not 1"):
        load("""
            data: {odds: {file: odds.csv}}
            variables: {x: bool}
            probabilities: {x: "[odds[0].p, odds[1].p]"}
        """)
