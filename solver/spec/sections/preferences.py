"""The `preferences` of a spec: constraints that may be broken, at a price."""

from collections.abc import Iterator
from typing import Any

from solver.model.expressions import Expr, Term, operands
from solver.model.problem import Objective, Preference
from solver.spec.documents.nodes import DocNode
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler
from solver.spec.expressions.entries import Header, body, split_key
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.values import Family, Pending, member_name
from solver.spec.schema import PREFERENCE, validate
from solver.spec.sections.constraints import compile_test

PENALTY = "penalty"


class Preferences:
    """Defines `penalty`, which is ground when it is first used. `sections` have the prefix for unnamed entries."""

    def __init__(self, compiler: Compiler, sections: list[tuple[str, DocNode]]) -> None:
        self._compiler, self._sections = compiler, sections
        self.found: list[Preference] = []
        self._family = compiler.namespace.families["definition"][PENALTY] = Family(PENALTY, False)
        self._family.members[()] = Pending(PENALTY, self._penalty)

    def _penalty(self) -> Term:
        terms = self._compiler.terms
        self.found = [found for entry in self._entries() for found in self._read(*entry)]
        return Expr("add", *(terms.mul(each.weight, terms.negate(each.term)) for each in self.found), 0)

    def _entries(self) -> Iterator[tuple[str, DocNode | None, DocNode]]:
        for prefix, section in self._sections:
            for position, item in enumerate(section.items()):
                if isinstance(item.value, dict) and (item is section or "holds" not in item.value):
                    yield from (("", key, node) for key, node in item.pairs())
                else:
                    yield f"{prefix}preferences[{position}]", None, item

    def _read(self, name: str, key: DocNode | None, node: DocNode) -> Iterator[Preference]:
        compiler, head, price = self._compiler, key or node, None
        if key and key.text in PREFERENCE["properties"]:
            raise key.error(f"'{key.text}' stands outside a preference", "Write name: {holds: ..., weight: ...}.")
        name, parts = split_key(key) if key else (name, [])
        header, place = Header(compiler, head, parts), head.place
        if isinstance(node.value, dict):
            validate(node, PREFERENCE, "a preference")
            if "weight" in node.value:
                price = body(compiler, node.value["weight"][1], header.names, self._weight)
            node = node.value["holds"][1]
        test = compile_test(compiler, node, header.names)
        with errors_at(key or node):
            for index, env in header:
                weight = price(env) if price else 1
                yield Preference(member_name(name, index), test(env), weight, place, header.rows())

    def _weight(self, value: Any) -> Term:
        weight = self._compiler.terms.number(value)
        if not isinstance(weight, Expr) and weight < 0:
            raise SpecError("a preference's weight cannot be negative", "Prefer the opposite instead.")
        return weight

    def objectives(self, written: tuple[Objective, ...]) -> tuple[Objective, ...]:
        """The spec's objectives, which must take the penalty into account; else the penalty."""
        penalty = self._compiler.namespace.value(self._family)
        seen: set[Expr] = set()
        stack = [goal.term for goal in written]
        while stack:
            if isinstance(term := stack.pop(), Expr) and term not in seen:
                seen.add(term)
                stack += operands(term)
        if written and penalty not in seen:
            hint = "Add it to the objective, as in 'minimize: cost + penalty', or rank it: [cost, penalty]."
            raise self._sections[-1][1].error("the objective never mentions 'penalty', so these would be ignored", hint)
        return written or (Objective(False, penalty),)
