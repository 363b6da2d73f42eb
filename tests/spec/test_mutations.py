"""Damaged files give a model or a located error, and nothing else."""

import random
import re
from pathlib import Path

import pytest

from solver.errors import InputError
from solver.spec.evidence import read_evidence
from solver.spec.load import load_model

SPECS = Path(__file__).parents[2] / "specs"
PIECES = [
    *"[](){},:|.-*/%'\"!&#=<\n\t é",
    "..",
    " in ",
    " for ",
    " if ",
    "not ",
    "null",
    "true",
    "0",
    "-1",
    "0.5",
    ": ",
]


def mutated(text, rng):
    words = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(words))
        words[at : at + rng.randint(0, 2)] = [rng.choice(["", rng.choice(PIECES), rng.choice(words)])]
    return "".join(words[: rng.randrange(len(words))] if rng.random() < 0.05 else words)


def count_refusals(read, write, name, text, rounds):
    rng, refused = random.Random(name), 0
    for _ in range(rounds):
        try:
            read(write(name, mutated(text, rng)))
        except InputError as error:
            assert error.place, error
            assert error.place.line or name.endswith(".csv"), error
            refused += 1
    return refused


@pytest.mark.parametrize(
    "name", ["australia", "chest-clinic", "full-adder", "job-shop", "queens", "renovation", "roster", "wildcatter"]
)
def test_mutated_specs(name, write):
    write("renovation.csv", (SPECS / "renovation.csv").read_text(encoding="utf-8"))
    text = (SPECS / f"{name}.yaml").read_text(encoding="utf-8").replace("days: 364", "days: 4")
    assert 0 < count_refusals(load_model, write, f"{name}.yaml", text, 150) < 150


@pytest.mark.parametrize(
    ("name", "text"),
    [("e.json", '{"asia": "yes", "xray": {"yes": 0.5, "no": 1}}'), ("e.csv", "asia,xray\nyes,no\n,yes\n")],
)
def test_mutated_evidence(name, text, write):
    model = load_model(SPECS / "chest-clinic.yaml")
    assert 0 < count_refusals(lambda path: read_evidence(model, path), write, name, text, 200) < 200
