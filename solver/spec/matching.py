"""Finds the variables and values that people mean: forgivingly, but never ambiguously."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from solver.model.clock import Clock
from solver.model.expressions import Value, value_text
from solver.model.problem import Variable
from solver.spec.dates import number_of
from solver.spec.documents.scalars import choices, describe, read_scalar, split_commas
from solver.spec.errors import SpecError


def loose_name(text: str) -> str:
    """A name without its spaces, quotes and case."""
    return "".join(text.split()).casefold().replace("'", "").replace('"', "")


def _loose_value(value: Value) -> Any:
    """What a value has in common with its other spellings. TRUE is 1, as in Python."""
    if isinstance(value, tuple):
        return tuple(map(_loose_value, value))
    if not isinstance(value, str):
        return value
    text = " ".join(value.split()).casefold()
    if text[:1] + text[-1:] in ("()", "[]") and text.count("(") + text.count("[") < 100:
        return tuple(map(_loose_value, split_commas(text[1:-1])))
    try:
        return read_scalar(text)
    except SpecError:
        return text


class Matcher:
    def __init__(self, variables: Sequence[Variable], clock: Clock | None) -> None:
        self.variables, self._clock = variables, clock
        self._domains: dict[int, tuple[dict[Any, int], dict[Any, list[int]]]] = {}  # by the identity of the values

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {variable.name: v for v, variable in enumerate(self.variables)}

    @cached_property
    def _names(self) -> dict[str, dict[str, list[int]]]:
        """The variables of each name and of each family's name, grouped by loose spelling."""
        names: dict[str, dict[str, list[int]]] = {}
        for v, (name, _) in enumerate(self.variables):
            for written in {name, name.partition("[")[0]}:
                names.setdefault(loose_name(written), {}).setdefault(written, []).append(v)
        return names

    def undated(self, name: str) -> str:
        """A name like x[Ann,2027-03-06], as x[Ann,5]."""
        family, _, indices = name.partition("[")
        if not (clock := self._clock) or not indices.endswith("]") or name in self._exact:
            return name
        parts = (part if (n := number_of(clock, part.strip(" '\""))) is None else n for part in indices[:-1].split(","))
        return f"{family}[{','.join(map(str, parts))}]"

    def members(self, name: str) -> list[int]:
        """The variable, or the members of the family, with this name."""
        if name in self._exact:
            return [self._exact[name]]
        name = self.undated(name)
        spellings = self._names.get(loose_name(name), {})
        if len(spellings) > 1:
            tight = "".join(name.split())
            spellings = {
                written: v for written, v in spellings.items() if "".join(written.split()) == tight
            } or spellings
        if len(spellings) > 1:
            raise SpecError(f"'{name}' could be {' or '.join(spellings)}", "Spell it exactly.")
        if not spellings:
            known = {written: None for group in self._names.values() for written in group}
            raise SpecError(f"there is no variable '{name}'", choices(name, known))
        return next(iter(spellings.values()))

    def variable(self, name: str) -> int:
        first, *_ = self.members(name)
        if "[" in (found := self.variables[first].name) and "[" not in name:
            raise SpecError(f"{name} is a family", f"Name one member, such as {found}.")
        return first

    def candidates(self, v: int, value: Value) -> Sequence[int]:
        """The positions that `value` may mean."""
        name, values = self.variables[v]
        if self._clock and isinstance(value, str) and name in self._clock.timed:
            value = value if (moment := number_of(self._clock, value)) is None else moment
        if isinstance(values, range):
            number = _loose_value(value)
            return [values.index(int(number))] if isinstance(number, int) and int(number) in values else []
        if id(values) not in self._domains:
            loose: dict[Any, list[int]] = {}
            for position, known in enumerate(values):
                loose.setdefault(_loose_value(known), []).append(position)
            self._domains[id(values)] = ({value_text(known): at for at, known in enumerate(values)}, loose)
        exact, loose = self._domains[id(values)]
        text = value_text(value)
        return [exact[text]] if text in exact else loose.get(_loose_value(value), [])

    def position(self, v: int, value: Value) -> int:
        found = self.candidates(v, value)
        if len(found) == 1:
            return found[0]
        name, values = self.variables[v]
        text = value_text(value)
        if found:
            meant = " or ".join(f"'{value_text(values[position])}'" for position in found)
            raise SpecError(f"'{text}' could be {name}'s value {meant}", "Spell it exactly.")
        span = isinstance(values, range) and values.step == 1
        hint = f"Its values are {values[0]}..{values[-1]}." if span else choices(text, values)
        raise SpecError(f"'{text}' is not a value of {name}", hint)

    def by_position(self, v: int, entries: Mapping[Value, Any]) -> dict[int, Any]:
        found: dict[int, Any] = {}
        for value, entry in entries.items():
            if (position := self.position(v, value)) in found:
                raise SpecError(f"the value '{value_text(value)}' of {self.variables[v].name} is listed twice")
            found[position] = entry
        return found

    def likelihoods(self, v: int, entries: Mapping[Value, Any]) -> np.ndarray:
        """Soft evidence. A value that is left out could mean 0 or 1, so none may be."""
        name, values = self.variables[v]
        found = self.by_position(v, entries)
        if len(found) < len(values):
            missing = next(value for position, value in enumerate(values) if position not in found)
            hint = "Give every value a likelihood: 0 rules it out."
            raise SpecError(f"the soft evidence on {name} leaves out '{value_text(missing)}'", hint)
        return np.array([weight(_loose_value(found[position]), "a likelihood") for position in range(len(values))])


def weight(value: Any, what: str) -> float:
    """A constant that is not negative, as a double that keeps its precision."""
    if not isinstance(value, int | Fraction) or value < 0:
        raise SpecError(f"{what} must be a number, 0 or more, but this is {describe(value)}")
    if value and not -1020 < value.numerator.bit_length() - value.denominator.bit_length() < 1020:
        raise SpecError(f"{what} must be 0, or between 1e-306 and 1e306")
    return float(value)
