"""From positions to the user's names and values, as JSON data."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from solver.checking.witness import Witness
from solver.model.evaluation import UndefinedError
from solver.model.expressions import Value

LN10 = math.log(10)


def json_value(value: Value) -> Any:
    if isinstance(value, Fraction):
        return round(value) if value.denominator == 1 or abs(value) > 1e300 else float(value)
    return [json_value(item) for item in value] if isinstance(value, tuple) else value


def assignment_of(witness: Witness) -> dict[str, Any]:
    variables, values = witness.model.variables, witness.values
    if (outputs := witness.model.outputs) is not None:
        return {name: json_value(witness.value(output.term)) for name, output in outputs.items()}
    return {variables[v].name: json_value(values[v]) for v in witness.model.shown}


def values_of(witness: Witness) -> dict[str, Any] | None:
    values = {}
    for name, term in witness.model.definitions.items() if witness.model.outputs is None else ():
        try:
            values[name] = json_value(witness.value(term))
        except UndefinedError:
            values[name] = None
    return values or None


def violated_in(witness: Witness) -> list[str] | None:
    preferences = witness.model.preferences
    return None if preferences is None else [each.name for each in preferences if not witness.value(each.term)]


def changed_in(witness: Witness) -> dict[str, list[Any]] | None:
    model, new = witness.model, witness.values
    changed = ((v, old) for v, old in sorted(model.near.items()) if old != new[v])
    return (
        {model.variables[v].name: [json_value(old), json_value(new[v])] for v, old in changed} if model.near else None
    )


def count_text(count: int) -> str:
    """`str` refuses integers of more than 4,300 digits."""
    return format(Decimal(count), "f")


def log10_of(cost: float) -> float:
    """Of the weight whose negative natural logarithm this is."""
    return 0.0 - float(cost) / LN10
