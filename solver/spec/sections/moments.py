"""Which of a spec's values and indices stand for moments, and so are shown as dates.

Dates are plain numbers once they are ground, so this is read from how the spec is written.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from solver.model.clock import Clock
from solver.model.problem import Model
from solver.spec.dates import is_moment
from solver.spec.documents.nodes import DocNode
from solver.spec.errors import SpecError
from solver.spec.expressions.entries import binder, split_key
from solver.spec.expressions.loops import target_names
from solver.spec.expressions.syntax import Syntax, parse_expression
from solver.spec.expressions.values import NUMBERS, Record
from solver.spec.sections.data import Data

Entry = tuple[DocNode, DocNode]
Kind = bool | frozenset[Any]  # true for a moment or a list of them; for rows, the fields that hold moments
Scope = dict[str, Kind]
_LABEL, _EVERY = object(), object()  # among the fields: what a row stands for as an index, and any key of a mapping
_KEEPING = ("min", "max", "range")  # the functions that give moments for moments


def with_moments(model: Model, data: Data, entries: list[Entry], rules: Iterable[DocNode]) -> Model:
    """`entries` declare the variables and definitions, and `rules` are the sections of constraints and preferences."""
    assert model.clock
    reader = _Reader(model.clock, data, entries)
    families = {name for name in reader.entries if reader.of_name(name) is True}
    names = (*(variable.name for variable in model.variables), *model.definitions)
    mappings = (item for section in rules for item in section.items() if isinstance(item.value, dict))
    clock = model.clock._replace(
        timed=frozenset(name for name in names if name.partition("[")[0] in families),
        axes=reader.axes(key for key, _ in entries),
        rule_axes=reader.axes(key for item in mappings for key, _ in item.pairs()),
    )
    return replace(model, clock=clock)


class _Reader:
    def __init__(self, clock: Clock, data: Data, entries: list[Entry]) -> None:
        self.clock = clock
        self.known: Scope = {name: self._of_data(data.nodes.get(name), value) for name, value in data.values.items()}
        self.known["time"] = True
        self.entries: dict[str, list[Entry]] = {}
        for key, node in entries:
            self.entries.setdefault(split_key(key)[0], []).append((key, node))

    def _of_data(self, node: DocNode | None, value: Any) -> Kind:
        items = value if isinstance(value, tuple) else [value]
        if not (rows := [item for item in items if type(item) is Record]):
            return node is not None and self._holds_dates(node)
        fields: set[Any] = {str(name).casefold() for row in rows for name in row.dates}
        if all(any(row[name] == row.label for name in row.dates) for row in rows):
            fields.add(_LABEL)
        if type(value) is Record and len(value.dates) == len(value):
            fields.add(_EVERY)
        return frozenset(fields)

    def _holds_dates(self, node: DocNode) -> bool:
        values = [item.value for item in node.items()]
        return NUMBERS.isdisjoint(map(type, values)) and any(is_moment(self.clock, value) for value in values)

    def axes(self, keys: Iterable[DocNode]) -> dict[str, tuple[bool, ...]]:
        """For each family, which of its indices are moments."""
        found: dict[str, tuple[bool, ...]] = {}
        for key in keys:
            name, parts = split_key(key)
            axes = self._header(parts)[1]
            found[name] = tuple(map(min, found.get(name, axes), axes))
        return {name: axes for name, axes in found.items() if any(axes)}

    def _header(self, parts: list[Syntax]) -> tuple[Scope, tuple[bool, ...]]:
        scope: Scope = {}
        axes: list[Kind] = []
        for part in parts:
            if loop := binder(part, frozenset(scope)):
                axes += self._bind(scope, *loop).values()
            elif part.kind == "constant":
                axes.append(self._of(part, scope))
        return scope, tuple(kind if isinstance(kind, bool) else _LABEL in kind for kind in axes)

    def _bind(self, scope: Scope, target: Syntax, values: Syntax) -> Scope:
        kind = target.kind == "name" and self._of(values, scope)
        scope |= (bound := dict.fromkeys(target_names(target) or (), kind))
        return bound

    def of_name(self, name: str) -> Kind:
        if name not in self.known:
            self.known[name] = False  # while it is worked out, since one member may be defined by another
            with suppress(SpecError, RecursionError):
                kinds = {self._of_entry(*entry) for entry in self.entries.get(name, ())}
                self.known[name] = len(kinds) == 1 and kinds.pop()
        return self.known[name]

    def _of_entry(self, key: DocNode, node: DocNode) -> Kind:
        if self._holds_dates(node):
            return True
        scope = self._header(split_key(key)[1])[0]
        return isinstance(node.value, str) and self._of(parse_expression(node.text), scope)

    def _of(self, syntax: Syntax, scope: Mapping[str, Kind]) -> Kind:
        def some(parts: Iterable[Syntax]) -> Kind:
            return next(filter(None, (self._of(part, scope) for part in parts)), False)

        shape: tuple[Any, ...] = (syntax.kind, *syntax.parts)
        match shape:
            case "constant", value:
                return is_moment(self.clock, value)
            case "name", name:
                return scope[name] if name in scope else self.of_name(name)
            case "sum", terms, signs:  # a difference may be a delay as well as a moment, so it stays a number
                return "-" not in signs and [self._of(term, scope) for term in terms].count(True) == 1
            case ("binary", "..", *parts) | ("if", _, *parts) | ("list" | "set", [*parts]):
                return some(parts)
            case "call", function, arguments, _:
                return function.kind == "name" and function.parts[0] in _KEEPING and some(arguments)
            case "collect" | "slice", inside, _:
                return self._of(inside, scope)
            case "generator", element, clauses:
                inner = dict(scope)
                for target, values in clauses:
                    if target:
                        self._bind(inner, target, values)
                return self._of(element, inner)
            case "field", container, name:
                return _field(self._of(container, scope), name)
            case "index", container, [first, *_]:
                kind = self._of(container, scope)
                named = first.kind == "constant" and isinstance(first.parts[0], str)
                if isinstance(kind, frozenset) and (named or _EVERY in kind):
                    return _field(kind, first.parts[0])
                return kind
        return False


def _field(kind: Kind, name: Any) -> bool:
    return isinstance(kind, frozenset) and (_EVERY in kind or name.casefold() in kind)
