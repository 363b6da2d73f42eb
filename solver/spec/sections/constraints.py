"""The `constraints` and objectives of a spec."""

from collections.abc import Iterator
from typing import Any

from solver.model.expressions import Expr, Term
from solver.model.problem import Constraint, Objective
from solver.spec.documents.document import QUOTE_IT
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler
from solver.spec.expressions.entries import NO_NAMES, Header, body, split_key
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.values import NUMBERS, Code, member_name


def read_constraints(compiler: Compiler, section: DocNode, prefix: str, rows: dict[str, Any]) -> Iterator[Constraint]:
    """The constraints, except those that always hold. An unnamed one is called `prefix` + constraints[position].

    `rows` gains the rows of data that each stands for.
    """
    if isinstance(section.value, dict):
        for key, node in section.pairs():
            yield from _named(compiler, key, node, rows)
        return
    for position, node in enumerate(section.items()):
        if isinstance(node.value, dict):
            for key, value in node.pairs():
                if any(mark in key.text.partition("[")[0] for mark in "=<>!*+("):
                    raise key.error("YAML splits this constraint at ': '", QUOTE_IT)
                yield from _named(compiler, key, value, rows)
        elif (term := compile_test(compiler, node, NO_NAMES)({})) is not True:
            yield Constraint(f"{prefix}constraints[{position}]", term, node.place)


def _named(compiler: Compiler, key: DocNode, node: DocNode, rows: dict[str, Any]) -> Iterator[Constraint]:
    name, parts = split_key(key)
    header = Header(compiler, key, parts)
    test, place = compile_test(compiler, node, header.names), key.place
    with errors_at(key):
        for index, env in header:
            if (term := test(env)) is not True:
                yield Constraint(member := member_name(name, index), term, place)
                if found := header.rows():
                    rows[member] = found


def compile_test(compiler: Compiler, node: DocNode, names: frozenset[str]) -> Code:
    """A YAML list of expressions is a test that they all hold."""
    terms = compiler.terms

    def finish(value: Any) -> Term:
        if type(value) is Expr or type(value) in NUMBERS:
            return terms.condition(value)
        hint = "Use all(...) or any(...)." if not isinstance(value, str) else "Remove the inner quotes, or compare it."
        raise SpecError(f"a constraint must be true or false, but this is {describe(value)}", hint)

    if not isinstance(node.value, list):
        return body(compiler, node, names, finish)
    tests = [compile_test(compiler, item, names) for item in node.value]
    return lambda env: terms.connect("and", [test(env) for test in tests])


def read_objectives(compiler: Compiler, section: DocNode, maximize: bool) -> list[Objective]:
    """A list ranks objectives, whether YAML or an expression makes it."""

    def finish(value: Any) -> list[Term]:
        return [compiler.terms.number(term) for term in (value if type(value) is tuple else (value,))]

    return [Objective(maximize, term) for node in section.items() for term in body(compiler, node, finish=finish)({})]
