"""Evidence and queries from outside a spec: files, options and Python."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from solver.errors import InputError, Place, suggestion
from solver.formats.text import FilePath, is_table, suffix_of
from solver.model.caching import per_model
from solver.model.expressions import value_text
from solver.model.problem import Evidence, Model
from solver.spec.documents.document import read_document
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.python import node_of
from solver.spec.documents.scalars import describe, split_commas
from solver.spec.errors import SpecError
from solver.spec.expressions.placing import errors_at
from solver.spec.matching import Matcher


def read_evidence(
    model: Model, source: Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | FilePath
) -> Evidence | list[Evidence]:
    """What is observed. A CSV file or a sequence of mappings gives a list, with an item for each case."""
    found = _read(model, source)
    if model.misnamed:
        cases = found if isinstance(found, list) else [found]
        _refuse_misnamed(model, {v for case in cases for v in (*case.hard, *case.soft)})
    return found


def _refuse_misnamed(model: Model, named: Collection[int]) -> None:
    """Refuse an ambiguous name such as start[2], unless another of its family can only mean a position."""
    settled = {model.variables[v].name.partition("[")[0] for v in named if v not in model.misnamed}
    for v in sorted(named):
        if (name := model.variables[v].name).partition("[")[0] not in settled:
            raise InputError(f"{name} could mean a position or a row's own number", hint=model.misnamed[v])


def _read(model: Model, source: Any) -> Evidence | list[Evidence]:
    if type(source) is dict and (hard := _spelled_exactly(model, source)) is not None:
        return Evidence(hard)
    if not isinstance(source, str | os.PathLike):
        document = node_of(source, "evidence")
    elif suffix_of(source) == ".evid":
        from solver.formats.uai import read_evid

        return read_evid(source, model)
    elif is_table(source):
        return _cases(model, source)
    else:
        document = read_document(Path(source))
    if isinstance(document.value, list):
        return [_evidence(_matcher(model), case) for case in document.value]
    return _evidence(_matcher(model), document)


def _spelled_exactly(model: Model, source: dict[Any, Any]) -> dict[int, int] | None:
    """A fast path for a dict of exact names and values; else None. Building nodes can take longer than the query."""
    hard = {}
    for name, value in source.items():
        if (v := model.index.get(name)) is None or type(value) not in (str, bool, int) or model.clock:
            return None
        values = model.variables[v].values
        if type(value) is str and type(values) is tuple and value in values:
            hard[v] = values.index(value)
        elif len(found := _matcher(model).candidates(v, value)) == 1:
            hard[v] = found[0]
        else:
            return None
    return hard


def resolve_query(model: Model, names: FilePath | Sequence[str]) -> tuple[int, ...]:
    """The variables with these names, in order, or those of a UAI file. A family's name stands for all its members."""
    if isinstance(names, os.PathLike) or (
        isinstance(names, str) and names not in model.index and suffix_of(names) == ".query"
    ):
        from solver.formats.uai import read_query

        return read_query(names, model)
    names = query_names(model, names)
    try:
        if model.misnamed:
            _refuse_misnamed(model, [_matcher(model).variable(name) for name in map(str, names) if "[" in name])
        return tuple(dict.fromkeys(v for name in names for v in _matcher(model).members(str(name))))
    except SpecError as error:
        defined = (suggestion(str(name), model.definitions) for name in names if f"'{name}'" in error.message)
        raise InputError(f"in the query, {error.message}", hint=next(defined, "") or error.hint) from None


def query_names(model: Model, names: FilePath | Sequence[str]) -> Sequence[str]:
    if isinstance(names, str):
        return [names] if names in model.index else [name for name in split_commas(names) if name]
    return () if isinstance(names, os.PathLike) else names


@per_model
def _matcher(model: Model) -> Matcher:
    return Matcher(model.variables, model.clock)


class EvidenceBuilder:
    """Evidence as it is gathered."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.hard: dict[int, int] = {}
        self.soft: dict[int, np.ndarray] = {}

    def add(self, v: int, value: Any) -> None:
        """A value, a mapping of values to likelihoods, or None for a variable that was not observed."""
        if v in self.hard or v in self.soft:
            raise SpecError(f"{self.matcher.variables[v].name} is observed twice")
        if isinstance(value, dict):
            self.soft[v] = self.matcher.likelihoods(v, value)
        elif value is not None or self.matcher.candidates(v, None):
            self.hard[v] = self.matcher.position(v, value)

    def evidence(self) -> Evidence:
        return Evidence(self.hard, self.soft)


def _evidence(matcher: Matcher, document: DocNode) -> Evidence:
    if not isinstance(document.value, dict):
        hint = "Write it like {wet: yes}, with a space after each colon."
        raise document.error(
            f"evidence must be a mapping from variables to values, not {describe(document.value)}", hint
        )
    builder = EvidenceBuilder(matcher)
    for key, node in document.pairs():
        with errors_at(key):
            v = matcher.variable(key.text or value_text(key.plain()))
        with errors_at(node):
            builder.add(v, as_written(matcher, v, node))
    return builder.evidence()


def as_written(matcher: Matcher, v: int, node: DocNode) -> Any:
    """A node's value, or its text where that is a value's exact spelling: the state 01, and not the state 1."""
    values = matcher.variables[v].values
    if node.line and node.text and not isinstance(values, range) and node.text in values:
        return node.text
    if isinstance(node.value, dict):
        return {as_written(matcher, v, key): value.plain() for key, value in node.pairs()}
    return _hashable(node) if isinstance(node.value, list) else node.value


def _hashable(node: DocNode) -> Any:
    if isinstance(node.value, dict):
        raise SpecError("a value cannot hold a mapping")
    return node.value if node.is_scalar else tuple(map(_hashable, node.value))


def _cases(model: Model, path: FilePath) -> list[Evidence]:
    from solver.formats.table import read_rows

    matcher, sheet = _matcher(model), read_rows(path, model.index, keep_empty=True)
    line, text, word = sheet.header_line, sheet.header_text, ""
    try:
        columns: dict[int, dict[str, int]] = {}  # each variable's positions, by the cells seen so far
        for word in sheet.header:
            if (v := matcher.variable(word)) in columns:
                raise SpecError(f"two columns name {model.variables[v].name}")
            columns[v] = {}
        if not sheet.rows:
            raise SpecError("there are no cases below the header")
        cases = []
        for line, cells, text, _ in sheet.rows:  # noqa: B007
            hard = {}
            for (v, positions), word in zip(columns.items(), cells):
                if word:
                    if word not in positions:
                        positions[word] = matcher.position(v, word)
                    hard[v] = positions[word]
            cases.append(Evidence(dict(sorted(hard.items())), row=line))
        return cases
    except SpecError as error:
        raise InputError(error.message, Place(sheet.file, line, text.find(word) + 1), error.hint, text) from None
