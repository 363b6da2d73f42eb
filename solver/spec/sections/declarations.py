"""The `variables` and `define` of a spec, and the variables of a model that it includes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from solver.model.expressions import Expr, Term, Value, value_text
from solver.model.problem import BOOLEAN, Model, Variable
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe, read_scalar, split_commas
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler, Names
from solver.spec.expressions.containers import NO_VARIABLES
from solver.spec.expressions.depth import Depths
from solver.spec.expressions.entries import Header, body, split_key
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.positions import key_hint, numberings
from solver.spec.expressions.syntax import CONSTANTS, KEYWORDS, Syntax, names_in
from solver.spec.expressions.values import NUMBERS, Choice, Code, Env, Family, Index, Pending, member_name

Entries = Iterable[tuple[DocNode, DocNode]]
_MEANT_AS_CODE = re.compile(r"^-?\d+ ?\.\.|^range\(| for \w+ in ")
_OFFSET = re.compile(r"^-| ?[-+*/]+ ?\d+$")
_DOMAIN_HINT = "A domain is a list, a..b, bool, or an expression that gives a list."


class Declarations:
    def __init__(self, compiler: Compiler) -> None:
        self.compiler, self.namespace, self.terms = compiler, compiler.namespace, compiler.terms
        self.depths = Depths(self.terms)
        self.keys: dict[Family, DocNode] = {}
        self.domains: dict[str, Code] = {}  # a cache by text, for domains outside any loop
        self.last_checked: Sequence[Value] = BOOLEAN  # a family's members often share one list

    def include(self, variables: Sequence[Variable]) -> None:
        """Variables named like start[2,1] form a family."""
        families = self.namespace.families["variable"]
        for variable in variables:
            expr = self.namespace.variables[variable.name] = self.terms.declare(variable)
            name, _, rest = variable.name.partition("[")
            with suppress(SpecError):
                index = tuple(map(read_scalar, split_commas(rest[:-1]))) if rest else ()
                if (family := families.setdefault(name, Family(name, bool(index)))).indexed == bool(index):
                    family.members[index] = expr

    def declare(self, variables: Entries, definitions: Entries) -> None:
        """Make every name known, and then every variable."""
        families = []
        for key, domain in variables:
            if isinstance(domain.value, list):
                self._check_words(key, domain)
                self.terms.listed.update(item.value for item in domain.value if isinstance(item.value, str))
            families.append(self._enter("variable", key, partial(self._variables, domain)))
        families += [self._enter("definition", key, partial(self._definitions, node)) for key, node in definitions]
        for family in families:
            with errors_at(self.keys[family]):
                self.namespace.unroll(family)

    def _enter(self, kind: str, key: DocNode, fill: Callable[[Family, DocNode, list[Syntax]], None]) -> Family:
        name, parts = split_key(key)
        if name in KEYWORDS or name in CONSTANTS or (parts and not name.isidentifier()):
            raise key.error(f"'{name}' cannot be a {kind}'s name", "Use letters, digits and _, and no reserved word.")
        family = self.namespace.families[kind].get(name)
        if family and not (family.indexed and parts):
            raise key.error(f"the {kind} {name} is declared twice", "Rename or remove one of them.")
        family = self.namespace.families[kind].setdefault(name, Family(name, bool(parts)))
        family.unrollers.append(partial(fill, family, key, parts))
        self.keys.setdefault(family, key)
        return family

    def _members(self, family: Family, header: Header) -> Iterator[tuple[Index, str, Env]]:
        key = header.key
        for index, env in header:
            if self.namespace.is_numbered:
                family.numberings |= numberings(header.current)
            with errors_at(key):
                name = member_name(family.name, index)
            if index in family.members:
                raise key.error(f"{name} is declared twice", "Each member needs an index of its own.")
            if family.members and len(index) != len(first := next(iter(family.members))):
                raise key.error(f"{name} and {member_name(family.name, first)} differ in their number of indices")
            yield index, name, env

    def _variables(self, node: DocNode, family: Family, key: DocNode, parts: list[Syntax]) -> None:
        header = Header(self.compiler, key, parts)
        domain = self._domain(node, header.names)
        for index, name, env in self._members(family, header):
            if name in self.namespace.variables:
                raise key.error(f"two variables are named {name}")
            family.members[index] = self.namespace.variables[name] = self.terms.declare(Variable(name, domain(env)))

    def _domain(self, node: DocNode, names: Names) -> Code:
        if node.value is None:
            raise node.error("this variable has no domain", _DOMAIN_HINT)
        if node.value == "bool":
            return lambda env: BOOLEAN
        if isinstance(node.value, list):
            with errors_at(node):
                values = self._checked(tuple(map(self.namespace.undated, node.plain())))
            return lambda env: values
        if names:
            return body(self.compiler, node, names, self._checked)
        if node.text not in self.domains:
            computed = body(self.compiler, node, names, self._checked)({})
            self.domains[node.text] = lambda env: computed
        return self.domains[node.text]

    def _check_words(self, key: DocNode, domain: DocNode) -> None:
        """Refuse the text in a listed domain that was meant as an expression: [1..5], [0, n - 1], or loop names."""
        words = [item for item in domain.value if isinstance(item.value, str) and item.line and not item.style]
        loop_names = names_in(split_key(key)[1]) if words else set()
        has_numbers = any(type(item.value) in NUMBERS for item in domain.value)
        only_loop_names = all(item.text in loop_names for item in domain.value)
        for item in words:
            name = _OFFSET.sub("", item.text)
            computes = name in loop_names or name in self.namespace.data or (name.isdigit() and "/" in item.text)
            if only_loop_names or (has_numbers and computes) or _MEANT_AS_CODE.search(item.text):
                hint = "For an expression, put the whole list in quotes, and write a..b with no brackets."
                raise item.error(f"in a YAML list, '{item.text}' is text", f"{hint} If it is text, quote it alone.")

    def _checked(self, values: Any) -> Sequence[Value]:
        if values is self.last_checked:
            return self.last_checked
        if isinstance(values, dict):
            values = tuple(values)
        if not isinstance(values, tuple | range):
            raise SpecError(f"expected a domain, but this is {describe(values)}", _DOMAIN_HINT)
        if not values:
            raise SpecError("this domain is empty", "List at least one value; a..b needs a <= b.")
        if isinstance(values, tuple):
            if not self.terms.is_constant(values):
                raise SpecError("a domain holds only numbers, text, booleans and lists of them", NO_VARIABLES)
            if len(set(values)) < len(values) or len(set(map(value_text, values))) < len(values):
                raise SpecError(
                    f"this domain has the value '{_repeated(values)}' twice", "True counts as 1, false as 0."
                )
        self.last_checked = values
        return values

    def _definitions(self, node: DocNode, family: Family, key: DocNode, parts: list[Syntax]) -> None:
        header = Header(self.compiler, key, parts)
        code = body(self.compiler, node, header.names, self.depths.bounded)
        for index, name, env in self._members(family, header):
            family.members[index] = Pending(name, partial(code, env.copy()))

    def definitions(self) -> dict[str, Term]:
        """Ground every definition, and give those that depend on variables. A list gives its items."""
        found: dict[str, Term] = {}
        for family in self.namespace.families["definition"].values():
            with errors_at(self.keys[family]) if family in self.keys else nullcontext():
                for index in family.members:
                    self._add_definition(family.name, index, self.namespace.member(family, index), found)
        return found

    def indices(self) -> dict[str, tuple[Index, ...]]:
        kinds = self.namespace.families.values()
        return {name: tuple(family.members) for kind in kinds for name, family in kind.items() if family.indexed}

    def with_misnamed(self, model: Model) -> Model:
        """Record in the model each variable whose index is a position that is also another row's number."""
        misnamed: dict[int, str] = {}
        for family in self.namespace.families["variable"].values():
            for axis, (field, _, own, _) in family.numberings.items():
                why = f"{family.name} goes by the positions of its rows, from 0, and not by their {field}. "
                members = (
                    expr for index, expr in family.members.items() if own.get(index[axis], index[axis]) != index[axis]
                )
                misnamed |= dict.fromkeys((expr.args[0] for expr in members), f"The family {why}{key_hint(field)}")
        return replace(model, misnamed=misnamed, notes=(*model.notes, *dict.fromkeys(misnamed.values())))

    def _add_definition(self, name: str, index: Index, value: Any, found: dict[str, Term]) -> None:
        if type(value) is Expr:
            found[member_name(name, index)] = value
        elif type(value) is Choice:
            with suppress(SpecError):  # a row of data has no one value to show
                found[member_name(name, index)] = self.terms.term(value)
        elif type(value) is tuple and not self.terms.is_constant(value):
            for position, item in enumerate(value):
                self._add_definition(name, (*index, position), item, found)


def _repeated(values: Sequence[Value]) -> str:
    seen: set[Value] = set()
    for value in values:
        if value in seen or value_text(value) in seen:
            break
        seen |= {value, value_text(value)}
    return value_text(value)
