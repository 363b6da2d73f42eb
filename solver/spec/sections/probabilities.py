"""The `probabilities` of a spec: a conditional table for each variable."""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from solver.formats.noisy import noisy_max
from solver.model.expressions import value_text
from solver.model.problem import Factor, Variable
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe, split_commas
from solver.spec.errors import SpecError
from solver.spec.evidence import as_written
from solver.spec.expressions.closures import Compiler, Names
from solver.spec.expressions.entries import body
from solver.spec.expressions.evaluation import RowEvaluator
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.syntax import parse_expression
from solver.spec.expressions.values import TERMS, Code, Env
from solver.spec.limits import TABLE_CELLS
from solver.spec.matching import Matcher, weight
from solver.spec.sections.variable_keys import VariableKey

TOLERANCE = Fraction(1, 10**6)
Positions = tuple[int, ...]


class ConditionalTables:
    def __init__(self, compiler: Compiler, matcher: Matcher) -> None:
        self.compiler, self.matcher, self.terms = compiler, matcher, compiler.terms
        self.evaluator = RowEvaluator(compiler.namespace)
        self._codes: dict[tuple[DocNode, Names], Code] = {}
        self._gates: dict[tuple[DocNode, Names], dict[str, Code]] = {}
        self.hidden: set[int] = set()

    def read(self, key: DocNode, node: DocNode) -> Iterator[Factor]:
        named = VariableKey(self.compiler, self.matcher, key, has_parents=True)
        for child, env in named:
            scope = (*named.parents(env), child)
            with errors_at(key, env):
                if len(set(scope)) < len(scope):
                    name = self.matcher.variables[max(scope, key=scope.count)].name
                    raise SpecError(f"{name} stands twice in this table", "No variable may depend on itself.")
                if isinstance(node.value, str) and re.match(r"\s*noisy_or\s*\(", node.value):
                    with errors_at(node, env):
                        factors = list(self._noisy_or(scope, node, named.names, env))
                else:
                    factors = [Factor(scope, self._table(scope, node, named.names, env), conditional=True)]
            yield from factors

    def _noisy_or(self, scope: Sequence[int], node: DocNode, names: Names, env: Env) -> Iterator[Factor]:
        if (node, names) not in self._gates:
            call, self.compiler.node = parse_expression(node.text), node
            _, arguments, keywords = call.parts if call.kind == "call" else (None, [], {})
            given = dict(zip(("strengths", "leak"), arguments)) | keywords
            if len(given) < len(arguments) + len(keywords) or given.keys() - {"leak"} != {"strengths"}:
                raise SpecError("write this as noisy_or(strengths, leak=0)", "It stands alone, for the whole table.")
            self._gates[node, names] = {word: self.compiler.code(part, names) for word, part in given.items()}
        values = {word: code(env) for word, code in self._gates[node, names].items()}
        (*parents, child), strengths = scope, values["strengths"]
        if isinstance(strengths, dict):
            raise SpecError("the strengths must be a list", "Write it like [strength[c] for c in causes].")
        strengths = (
            [strengths] * len(parents) if type(strengths) in TERMS else self.compiler.containers.items(strengths)
        )
        if len(strengths) != len(parents):
            hint = "Give one for each parent, or one number for them all."
            raise SpecError(f"there are {len(strengths)} strengths for {len(parents)} parents", hint)
        self.terms.meter.spend(len(parents))
        order = slice(None, None, 1 if self._true(child) else -1)

        def draw(chance: Any, what: str) -> list[float]:
            chance = self.terms.spellings.number(chance)
            if weight(chance, what) > 1:
                raise SpecError(f"{what} must be at most 1, but this is {describe(chance)}")
            return [float(1 - chance), float(chance)][order]

        def declare(variable: Variable) -> int:
            self.hidden.add(v := self.terms.declare(variable).args[0])
            return v

        effects = [
            np.array([draw(0, ""), draw(strength, "a strength")][:: 1 if self._true(parent) else -1])
            for parent, strength in zip(parents, strengths)
        ]
        leak = np.array(draw(values.get("leak", 0), "the leak"))
        return noisy_max(scope, self.matcher.variables[child], effects, leak, [0, 1][order], declare)

    def _true(self, v: int) -> int:
        """The position of the value that means true."""
        name, values = self.matcher.variables[v]
        found = {position for word in (True, "yes", "present") for position in self.matcher.candidates(v, word)}
        if len(values) != 2 or len(found) != 1:
            hint = "Declare it as bool, [yes, no] or [present, absent]."
            raise SpecError(f"noisy_or needs variables that are true or false, and {name} is not", hint)
        return found.pop()

    def _table(self, scope: Sequence[int], node: DocNode, names: Names, env: Env) -> np.ndarray:
        *parents, child = scope
        shape = [len(self.matcher.variables[v].values) for v in scope]
        if math.prod(shape) > TABLE_CELLS or len(shape) > 32:
            hint = "If each parent is a cause on its own, write noisy_or(strengths), which takes any number."
            raise SpecError(f"this table is past the limit of {TABLE_CELLS:,} entries and 32 variables", hint)
        self.terms.meter.spend(math.prod(shape) // 16)
        rows, default = self._rows(parents, node) if parents and self._has_rows(node, names, env) else ({}, node)
        weights = np.empty(shape)
        if len(rows) < math.prod(shape[:-1]):
            unlisted = (at for at in product(*map(range, shape[:-1])) if at not in rows)
            if default is None:
                missing = self._label(parents, next(unlisted))
                raise SpecError(f"this table has no row for {missing}", "Add it, or a 'default' row.")
            with errors_at(default, env):
                self._fill(weights, scope, self._value(default, child, names, env), unlisted)
        for at, row in rows.items():
            with errors_at(row, env):
                weights[at] = self._row(scope, self._value(row, child, names, env), at)
        return weights

    def _has_rows(self, node: DocNode, names: Names, env: Env) -> bool:
        """Whether the keys of a mapping are the parents' values. If not, they are the child's, and it is one row."""
        if not isinstance(node.value, dict):
            return False
        entries = [entry for _, entry in node.pairs()]
        if not any(isinstance(entry.value, str) for entry in entries):
            return True
        return any(not entry.is_scalar or type(self._code(entry, names)(env)) not in TERMS for entry in entries)

    def _rows(self, parents: Sequence[int], node: DocNode) -> tuple[dict[Positions, DocNode], DocNode | None]:
        rows: dict[Positions, DocNode] = {}
        default = None
        for label, row in node.pairs():
            if label.text == "default" and not (len(parents) == 1 and self.matcher.candidates(parents[0], "default")):
                default = row
                continue
            with errors_at(label):
                if (at := self._positions(parents, label)) in rows:
                    raise SpecError(f"the row for {self._label(parents, at)} is given twice")
            rows[at] = row
        return rows, default

    def _positions(self, parents: Sequence[int], label: DocNode) -> Positions:
        if len(parents) == 1:
            parts = [as_written(self.matcher, parents[0], label)]
        elif isinstance(label.value, list):
            parts = list(label.plain())
        else:
            parts = split_commas(label.text)
        if len(parts) != len(parents):
            names = ", ".join(self.matcher.variables[v].name for v in parents)
            raise SpecError(f"this row's label needs {len(parents)} values", f"Give one for each of {names}.")
        return tuple(map(self.matcher.position, parents, parts))

    def _label(self, parents: Sequence[int], at: Positions) -> str:
        variables = [self.matcher.variables[v] for v in parents]
        return ", ".join(f"{name} = {value_text(values[position])}" for (name, values), position in zip(variables, at))

    def _code(self, node: DocNode, names: Names) -> Code:
        if (node, names) not in self._codes:
            self._codes[node, names] = body(self.compiler, node, names)
        return self._codes[node, names]

    def _value(self, row: DocNode, child: int, names: Names, env: Env) -> Any:
        """A row, in which the parents are still variables."""
        if isinstance(row.value, dict):
            return {as_written(self.matcher, child, key): self._code(entry, names)(env) for key, entry in row.pairs()}
        return self._code(row, names)(env)

    def _fill(self, weights: np.ndarray, scope: Sequence[int], value: Any, places: Iterator[Positions]) -> None:
        if self.terms.is_constant(tuple(value.values()) if isinstance(value, dict) else value):
            weights[...] = self._distribution(scope[-1], value)
            return
        for at in places:
            weights[at] = self._row(scope, value, at)

    def _row(self, scope: Sequence[int], value: Any, at: Positions) -> list[float]:
        given = {self.terms.exprs[v]: self.matcher.variables[v].values[position] for v, position in zip(scope, at)}
        try:
            return self._distribution(scope[-1], self.evaluator.evaluate(value, given))
        except SpecError as error:
            where = f" (given {self._label(scope, at)})" if at else ""
            raise SpecError(error.message + where, error.hint) from None

    def _distribution(self, child: int, row: Any) -> list[float]:
        name, values = self.matcher.variables[child]
        if isinstance(row, dict):
            found = self.matcher.by_position(child, row)
            row = tuple(found.get(position, 0) for position in range(len(values)))
        if not isinstance(row, tuple) or len(row) != len(values):
            found_text = f"has {len(row)}" if isinstance(row, tuple) else f"is {describe(row)}"
            hint = "List them in the order of the domain, or write {value: probability}."
            raise SpecError(f"{name} needs {len(values)} probabilities, but this row {found_text}", hint)
        number = self.terms.spellings.number
        floats = [weight(number(entry), "a probability") for entry in row]
        total = math.fsum(floats)
        if abs(total - 1) > 1e-7 and abs(sum(map(number, row)) - 1) > TOLERANCE:
            raise SpecError(f"the probabilities of {name} sum to {total:.9g}, not 1")
        return [entry / total for entry in floats]
