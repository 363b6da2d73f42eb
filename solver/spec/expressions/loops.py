"""The loops of comprehensions and headers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from solver.model.expressions import Expr, Term
from solver.spec.documents.scalars import describe
from solver.spec.errors import SpecError
from solver.spec.expressions.containers import Containers
from solver.spec.expressions.positions import counter
from solver.spec.expressions.syntax import Clause, Syntax, names_in, too_deep
from solver.spec.expressions.terms import defined, never_holds
from solver.spec.expressions.values import Code, Env, Guarded
from solver.spec.limits import EXPRESSION_DEPTH

# For each pass of the loops, binds the loop names in the Env and yields the pass's guard: the condition on variables
# under which it happens. The Term is the guard of the enclosing loops.
Passes = Callable[[Env, Term], Iterator[Term]]
Compile = Callable[[Syntax, frozenset[str]], Code]


def target_names(target: Syntax) -> list[str] | None:
    """The names that `target` would bind, or None if it is not a name or nested tuples of names."""
    if target.kind == "name":
        return [target.parts[0]]
    if target.kind != "list" or not target.parts[0]:
        return None
    parts = [target_names(item) for item in target.parts[0]]
    return None if None in parts else [name for part in parts for name in part or ()]


class Loops:
    """Compiled clauses. `names` are all the loop names inside them."""

    def __init__(self, clauses: Sequence[Clause], names: frozenset[str], code: Compile, containers: Containers) -> None:
        if len(clauses) > EXPRESSION_DEPTH:
            raise too_deep(clauses[0][1].token)
        self.containers, self.terms = containers, containers.terms
        self.independent: list[tuple[Code, int]] = []  # the leading loops that do not depend on one another
        compiled, bound = [], set[str]()
        for target, source in clauses:
            compiled.append((target, code(source, frozenset(bound) | names), source.token))
            if target is not None:
                if len(self.independent) == len(compiled) - 1 and not bound & names_in(source):
                    self.independent.append(compiled[-1][1:])
                if not (new := target_names(target)):
                    raise SpecError("a loop binds a name or a tuple of names", token=target.token)
                bound.update(filter(None, [counter(target, source), *new]))
        self.names = frozenset(bound) | names  # in this order, so that an inner name hides an outer Position
        self.is_product = len(self.independent) == len(clauses)  # so `least_steps` is the exact count
        inner: Passes | None = None
        for target, values, token in reversed(compiled):
            inner = self._loop(target, values, token, inner) if target else self._filter(values, token, inner)
        self.passes: Passes = inner or (lambda env, guard: iter((guard,)))

    def least_steps(self, env: Env) -> int:
        """How many passes the leading loops make, so that a huge product is refused before it starts."""
        steps, meter = 1, self.terms.meter
        for values, token in self.independent:
            try:
                steps *= len(self.containers.iterate(values(env))) if steps else 0
                meter.require(steps)
            except SpecError as error:
                raise error.at(token) from None
        return steps

    def _loop(self, target: Syntax, values: Code, token: int, inner: Passes | None) -> Passes:
        iterate, connect = self.containers.iterate, self.terms.connect
        name = target.parts[0] if target.kind == "name" else None

        def passes(env: Env, outer: Term) -> Iterator[Term]:
            try:
                items = iterate(values(env))
            except SpecError as error:
                if outer is not True:  # Undefined becomes a plain error: no Expr can mark just these passes
                    raise SpecError(error.message, error.hint, error.token).at(token) from None
                raise error.at(token) from None
            for item in items if len(items) < 1000 else self.terms.meter.paced(items):
                guard = outer
                if type(item) is Guarded:
                    holds, item = item
                    guard = connect("and", (outer, holds))
                    yield from self._false_guard(guard, holds, inner)
                    if never_holds(holds):
                        continue
                if name:
                    env[name] = item
                else:
                    self._unpack(target, item, env)
                if inner:
                    yield from inner(env, guard)
                else:
                    yield guard

        return passes

    def _false_guard(self, guard: Term, holds: Term, inner: Passes | None) -> Iterator[Term]:
        """An extra pass that never happens, so that an undefined filter makes the result undefined, as in Python."""
        if never_holds(holds) or (inner and self.terms.is_partial(holds)):
            yield Expr("and", guard, False)

    def _unpack(self, target: Syntax, item: Any, env: Env) -> None:
        if target.kind == "name":
            env[target.parts[0]] = item
            return
        targets = target.parts[0]
        if type(item) is not tuple or len(item) != len(targets):
            found = f"a list of {len(item)}" if type(item) is tuple else describe(item)
            raise SpecError(f"expected a list of {len(targets)} to unpack, but an item is {found}", token=target.token)
        for part, value in zip(targets, item):
            self._unpack(part, value, env)

    def _filter(self, test: Code, token: int, inner: Passes | None) -> Passes:
        condition, connect = self.terms.condition, self.terms.connect

        def passes(env: Env, guard: Term) -> Iterator[Term]:
            try:
                holds = condition(test(env) if guard is True else defined(test, env))
            except SpecError as error:
                raise error.at(token) from None
            if type(holds) is Expr:
                guard = holds if guard is True else connect("and", (guard, holds))
                yield from self._false_guard(guard, holds, inner)
            if holds is False or never_holds(holds):
                return
            if inner:
                yield from inner(env, guard)
            else:
                yield guard

        return passes
