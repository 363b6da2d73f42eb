"""The functions that an expression may call."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from solver.constraints import GLOBALS
from solver.model.expressions import Expr, Term, value_text
from solver.spec.documents.scalars import choices, describe
from solver.spec.errors import SpecError, Undefined
from solver.spec.expressions.comparisons import Comparisons
from solver.spec.expressions.containers import make_range
from solver.spec.expressions.terms import UNDEFINED
from solver.spec.expressions.values import NUMBERS, TERMS, Family, Filtered, Guarded, Record, unguarded

MANY = 10**9


class Builtin(NamedTuple):
    usage: str
    apply: Callable[..., Any]
    least: int = 1
    most: int = 1
    keywords: tuple[str, ...] = ()


class Functions:
    """Each function by name, in `table`. `variables` holds every variable by its full name."""

    def __init__(self, comparisons: Comparisons, variables: dict[str, Expr]) -> None:
        self.comparisons, self.containers, self.terms = comparisons, comparisons.containers, comparisons.terms
        self.variables = variables
        self.table = {
            function.usage.partition("(")[0]: function
            for function in (
                Builtin("abs(x)", self.terms.abs),
                Builtin("min(xs, default=x) or min(a, b, ...)", partial(self.extreme, min), 1, MANY, ("default",)),
                Builtin("max(xs, default=x) or max(a, b, ...)", partial(self.extreme, max), 1, MANY, ("default",)),
                Builtin("sum(xs)", self.sum, 1, 2),
                Builtin("all(xs)", partial(self.quantify, "and")),
                Builtin("any(xs)", partial(self.quantify, "or")),
                Builtin("len(xs)", self.len),
                Builtin("range(stop) or range(start, stop, step)", self.range, 1, 3),
                Builtin("zip(xs, ys, ...)", lambda *lists: tuple(zip(*map(self.containers.items, lists))), 1, MANY),
                Builtin("enumerate(xs, start=0)", self.enumerate, 1, 2, ("start",)),
                Builtin("var(name)", self.var),
                Builtin("implies(a, b)", self.implies, 2, 2),
                *(
                    Builtin(kind.usage, partial(kind.call, self), *kind.arity, kind.keywords)
                    for kind in GLOBALS.values()
                ),
            )
        }

    def range(self, *bounds: Any) -> Any:
        return make_range(*map(self.terms.spellings.number, bounds))

    def sum(self, items: Any, start: Any = 0) -> Any:
        terms = self.terms
        addends = self.containers.iterate(items)
        if isinstance(addends, Filtered):
            addends = [terms.branch(present, terms.number(item), 0) for present, item in map(unguarded, addends)]
        return terms.add([*addends, start])

    def len(self, items: Any) -> Any:
        if isinstance(items, Filtered):
            return self.terms.add(self.terms.branch(unguarded(item)[0], 1, 0) for item in items)
        return len(items if isinstance(items, tuple | range | Record) else self.containers.items(items))

    def extreme(self, pick: Callable[..., Any], *arguments: Any, default: Any = UNDEFINED) -> Any:
        terms = self.terms
        items = self.containers.iterate(arguments[0]) if len(arguments) == 1 else arguments
        if not items:
            if default is UNDEFINED:
                raise Undefined(f"{pick.__name__}() of an empty list", "Give it a default=.")
            return default
        if all(type(item) is str for item in items):
            return pick(zip(terms.spellings.ranks(items), items))[1]
        if terms.spellings.cells:
            items = list(map(terms.spellings.number, items))
        if all(type(item) in NUMBERS for item in items):
            return pick(items)
        pairs = [(present, terms.number(item)) for present, item in map(unguarded, items)]
        # An item that a filter drops is replaced by one that it keeps, which cannot change the result.
        stand_in = next((item for present, item in pairs if present is True), None)
        if stand_in is None:
            some, first = self._first_present(pairs)
            stand_in = terms.branch(some, first, terms.number(default))
        return Expr(pick.__name__, *(terms.branch(present, item, stand_in) for present, item in pairs))

    def _first_present(self, pairs: Sequence[tuple[Term, Term]]) -> tuple[Term, Term]:
        """Whether any item is present, and the first that is. Halving the list keeps the terms shallow."""
        if len(pairs) == 1:
            return pairs[0]
        half = len(pairs) // 2
        (early, first), (late, second) = self._first_present(pairs[:half]), self._first_present(pairs[half:])
        return Expr("or", early, late), Expr("if", early, first, second)

    def quantify(self, op: str, items: Any) -> Any:
        """`all` or `any` of a list."""
        tests = list(self.tests(op, self.containers.iterate(items)))
        return self.terms.strictly(tests, self.terms.connect(op, tests))

    def tests(self, op: str, items: Iterable[Any]) -> Iterable[Any]:
        """The operands of `all` or `any`. An item that a filter drops becomes the neutral truth value."""
        for item in items:
            if type(item) is Guarded:
                yield self.implies(*item) if op == "and" else self.terms.connect("and", item)
            else:
                yield item

    def implies(self, premise: Any, conclusion: Any) -> Any:
        return self.terms.connect("or", (self.terms.negate(premise), conclusion))

    def enumerate(self, items: Any, start: Any = 0) -> Any:
        return tuple(enumerate(self.containers.items(items), make_range(start, start).start))

    def var(self, name: Any) -> Expr:
        text = value_text(name) if self.terms.is_constant(name) else describe(name)
        if text not in self.variables:
            raise SpecError(f"there is no variable '{text}'", choices(text, self.variables))
        return self.variables[text]

    def plain(self, items: Sequence[Any]) -> Sequence[Term] | None:
        """The items as terms that can be compared; None if one is a list or depends on a filter."""
        return self.terms.spellings.aligned(items) if TERMS.issuperset(map(type, items)) else None

    def pairwise(self, items: Sequence[Any], test: Callable[[Any, Any], Any]) -> Any:
        """The term that says `test` holds for every two items that no filter drops."""
        terms = self.terms
        terms.meter.spend(len(items) ** 2)
        pairs = [unguarded(item) for item in items]
        tests = [
            self.implies(terms.connect("and", (first, second)), test(a, b))
            for (first, a), (second, b) in combinations(pairs, 2)
        ]
        evaluated = [terms.branch(present, item, 0) for present, item in pairs]
        return terms.strictly([*evaluated, *tests], terms.connect("and", tests))

    def columns(self, lists: dict[str, Any], present: Any) -> list[tuple[Term, ...]]:
        """Each list as numbers, and then whether each task is present. A filter on any list can drop a task."""
        terms = self.terms
        lists = lists if present is None else {**lists, "present": present}
        columns = [[unguarded(item) for item in self.containers.iterate(items)] for items in lists.values()]
        if len(set(map(len, columns))) > 1:
            lengths = ", ".join(f"{len(column)} {name}" for name, column in zip(lists, columns))
            raise SpecError(f"the lists differ in length: {lengths}", "Give each an item for every task.")
        flags = [[item for _, item in columns[-1]]] if present is not None else []
        guards = [[condition for condition, _ in column] for column in columns]
        presences = tuple(terms.connect("and", tests) for tests in zip(*guards, *flags))
        numbers = [
            tuple(self._unless_absent(condition, terms.number(item)) for condition, item in column)
            for column in columns[: len(columns) - len(flags)]
        ]
        return [*numbers, presences]

    def square(self, matrix: Any, size: int) -> tuple[Term, ...]:
        """The numbers of a list of lists, or of a family with two indices, row after row."""
        hint, items = "Give it a row and a column for every task.", self.containers.items
        if isinstance(matrix, Family) and all(len(index) == 2 for index in matrix.members):
            across, down = (dict.fromkeys(index[axis] for index in matrix.members) for axis in (1, 0))
            labels = down if down.keys() == across.keys() else across
            rows: Any = [
                [
                    0 if a == b and (a, b) not in matrix.members else self.containers.index(matrix, (a, b))
                    for b in labels
                ]
                for a in down
            ]
        elif isinstance(matrix, Record) or Record in map(type, items(matrix)):
            raise SpecError("the setup times must be a list of lists, not of mappings", hint)
        else:
            rows = [items(row) for row in items(matrix)]
        if {len(rows), *map(len, rows)} != {size}:
            raise SpecError(f"the setup times are not a matrix of {size} by {size}", hint)
        return tuple(
            0 if a == b else self.terms.number(cell) for a, row in enumerate(rows) for b, cell in enumerate(row)
        )

    def successor_arcs(self, successors: Any) -> tuple[Term, ...]:
        """Whether each node follows each, row after row. The nodes are a family's indices, or a list's positions."""
        items = self.containers.items(successors)
        nodes: Sequence[Any] = range(len(items))
        if isinstance(successors, Family):
            nodes = [index[0] if len(index) == 1 else index for index in successors.members]
        self.terms.meter.spend(len(items) ** 2)
        for item in items:
            if type(item) is Expr and item.op == "var":
                name, values = self.terms.variables[item.args[0]]
                if not self.terms.spellings.cells and not any(node in values for node in nodes):
                    hint = f"Its values must be among {', '.join(map(value_text, nodes[:3]))}, ..."
                    raise SpecError(f"no value of {name} is a node of the circuit", hint)
        # No domain has these nodes, so there is no tour; a comparison would take them for misspellings.
        unreached = (
            {node for node in nodes if type(node) is str} - self.terms.listed - self.terms.spellings.cells.keys()
        )
        return tuple(
            not (type(item) is Expr and node in unreached) and self.comparisons.equal(item, node)
            for item in items
            for node in nodes
        )

    def arcs(self, drive: Any, depot: Any) -> tuple[Term, ...]:
        """Whether each arc of a family with two indices is taken, row after row, with the depot as the first node."""
        if not isinstance(drive, Family) or {len(index) for index in drive.members} != {2}:
            raise SpecError("routes needs a family with two indices", "Declare it like drive[i in stops, j in stops].")
        nodes = dict.fromkeys(node for index in drive.members for node in index)
        depot = self.terms.spellings.matching(self.containers.flatten([depot]), lambda index: index[0] in nodes)
        if len(depot) != 1 or depot[0] not in nodes:
            raise SpecError(f"the depot is not an index of {drive.name}", choices(None, nodes))
        order = [*depot, *(node for node in nodes if node != depot[0])]
        self.terms.meter.spend(len(order) ** 2)
        taken = dict(zip(drive.members, map(self.terms.condition, self.containers.items(drive))))
        return tuple(taken.get((tail, head), False) for tail in order for head in order)

    def _unless_absent(self, condition: Term, item: Term) -> Term:
        """`item`, guarded if it may be undefined: Python does not evaluate what a filter drops."""
        return self.terms.branch(condition, item, 0) if self.terms.is_partial(item) else item
