"""The names of a spec. Each is expanded when it is first used, so they may be declared in any order."""

from typing import Any

from solver.errors import suggestion
from solver.model.expressions import Expr
from solver.spec.errors import SpecError
from solver.spec.expressions.comparisons import Comparisons
from solver.spec.expressions.containers import Containers
from solver.spec.expressions.functions import Functions
from solver.spec.expressions.terms import Terms
from solver.spec.expressions.values import Family, Index, Pending
from solver.spec.sections.data import Data

_NESTED_DEFINITIONS = 12  # how many may be in progress at once, so that Python's stack does not overflow


class _Postponed(Exception):
    """A chain of definitions is too long for the stack: ground the member in `args` first, then start again."""


class Namespace:
    def __init__(self, data: Data) -> None:
        self.data, self.is_numbered = data.values, data.is_numbered
        self.undated = data.undated
        self.families: dict[str, dict[str, Family]] = {"variable": {}, "definition": {}}
        self.variables: dict[str, Expr] = {}  # by full name
        self.terms = Terms(data.spellings)
        self.containers = Containers(self.terms, self.member)
        self.comparisons = Comparisons(self.containers)
        self.functions = Functions(self.comparisons, self.variables)
        self._depth = 0

    def meanings(self, name: str) -> list[str]:
        places = (*self.families.items(), ("data entry", self.data), ("listed value", self.terms.listed))
        return [kind for kind, names in places if name in names]

    def resolve(self, name: str, loop_names: frozenset[str]) -> Any:
        """What a global name stands for: a value, or a Family, which may not be unrolled yet."""
        meanings = self.meanings(name)
        if not meanings:
            raise self.unknown(name, loop_names)
        if len(meanings) > 1:
            hint = "Rename one of them." + (" In quotes, it is the value." if "listed value" in meanings else "")
            raise SpecError(f"'{name}' is both a {meanings[0]} and a {meanings[1]}", hint)
        if meanings[0] in self.families:
            return self.families[meanings[0]][name]
        return self.data.get(name, name)

    def unknown(self, name: str, loop_names: frozenset[str], otherwise: str = "") -> SpecError:
        known = [*loop_names, *self.data, *self.terms.listed, "true", "false"]
        known += [other for families in self.families.values() for other in families]
        hint = suggestion(name, known) or otherwise or "Declare it under variables, data or define; text needs quotes."
        return SpecError(f"unknown name '{name}'", hint)

    def value(self, family: Family) -> Any:
        """The family with all its members known or, if it has no header, its one member."""
        self.unroll(family)
        return family if family.indexed else self.member(family, ())

    def unroll(self, family: Family) -> None:
        if family.unrolling:
            raise SpecError(f"{family.name} is used in its own header or domain")
        family.unrolling = True
        depth, self._depth = self._depth, 0  # _Postponed must not escape, since unrolling cannot be restarted
        while family.unrollers:
            family.unrollers.popleft()()
        family.unrolling, self._depth = False, depth

    def member(self, family: Family, index: Index) -> Any:
        if type(family.members[index]) is Pending:
            if self._depth:
                self._ground(family, index)
            else:
                self._ground_chain(family, index)
        return family.members[index]

    def _ground_chain(self, family: Family, index: Index) -> None:
        """Ground a definition. Those that it needs too deep down are ground first, from a stack of our own."""
        waiting: list[tuple[Family, Index]] = []
        while True:
            try:
                self._ground(family, index)
            except _Postponed as postponed:
                family.members[index].busy = True
                waiting.append((family, index))
                family, index = postponed.args
                continue
            if not waiting:
                return
            family, index = waiting.pop()
            family.members[index].busy = False

    def _ground(self, family: Family, index: Index) -> None:
        pending = family.members[index]
        if pending.busy:
            raise SpecError(f"{pending.name} is defined in terms of itself")
        if self._depth >= _NESTED_DEFINITIONS:
            raise _Postponed(family, index)
        pending.busy = True
        self._depth += 1
        try:
            family.members[index] = pending.compute()
        finally:
            pending.busy = False
            self._depth -= 1
