"""One Boolean for each value of a variable, shared by everything that is worked out from that variable alone.

`x == v`, `cost[x]` and `x // 3` then become sums of those Booleans, which the linear relaxation sees whole.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from solver.backends.cp_model import CpModel, Sum, combine, indicator
from solver.compiling.nodes import children, compared, sole_variables
from solver.compiling.tabulate import unary_values
from solver.model.formula import Node, Operand

_MOST_VALUES = 256
_MOST_COMPARED = 64  # values of a variable that is only compared with others: each takes a clause in each comparison


def _is_number(node: Node) -> bool:
    return node.op == "var" or (node.op == "linear" and all(term.op == "var" for term in node.args[1]))


class Cases:
    def __init__(self, model: CpModel) -> None:
        self._model = model
        self._sources: dict[Node, Any] = {}  # the one variable that a node reads, if there is just one
        self._spelled: set[int] = set()
        self._classes: dict[Node, dict[int, list[int]]] = {}
        self._unions: dict[tuple[int, ...], int] = {}

    def survey(self, roots: Sequence[Node]) -> None:
        """A variable gets Booleans if it is looked up, tested for most of its values, or never used as a number."""
        uses: dict[str, set[Node]] = defaultdict(set)
        self._sources |= sole_variables(roots)
        for root in roots:
            self._note_uses(root, uses)
        numbers, paired = ({self._sources[node] for node in uses[role]} for role in ("number", "pair"))
        tested, sizes = Counter[int](), self._model.network.sizes
        for node in uses["case"]:
            tested[self._sources[node]] += _MOST_VALUES if node.op == "element" else node.op in ("eq", "ne")
        for v in sorted({*tested, *paired}):
            few = 1 < sizes[v] <= (_MOST_VALUES if tested[v] else _MOST_COMPARED)
            if few and (2 * tested[v] >= sizes[v] or (v not in numbers and (v in paired or sizes[v] <= 16))):
                self._spelled.add(v)
                if v in numbers:
                    self._model.value(v)

    def _note_uses(self, root: Node, uses: dict[str, set[Node]]) -> None:
        stack = [(root, "number")]
        while stack:
            node, role = stack.pop()
            if self._sources[node] is not None:
                uses[role if _is_number(node) or role == "pair" else "case"].add(node)
            elif node not in uses["seen"]:
                uses["seen"].add(node)
                pair = compared(node)
                if pair and all(self._sources[side] is not None for side in pair[:2]):
                    stack += [(side, "pair") for side in pair[:2]]
                else:
                    tests_rows = node.op == "in" and node is not root  # CP-SAT's own table takes numbers
                    stack += [(child, "pair" if tests_rows else "number") for child in children(node)]

    def cover(self, node: object) -> bool:
        """Whether the node is worked out from one variable that has Booleans."""
        return isinstance(node, Node) and self._sources.get(node) in self._spelled

    def classes(self, node: Node) -> dict[int, list[int]]:
        """For each value of such a node, the Booleans of which one gives it."""
        if node not in self._classes:
            v, classes = self._sources[node], defaultdict(list)
            for value, literal in zip(unary_values(node, v, self._model.network.values), self._model.literals(v)):
                classes[value].append(literal)
            self._classes[node] = dict(classes)
        return self._classes[node]

    def literal(self, node: Node, value: int) -> int:
        """Whether the node has this value."""
        model, classes = self._model, self.classes(node)
        inside = classes.get(value, [])
        if len(inside) <= 1 or len(classes) == 1:
            return -model.true if not inside else model.true if len(classes) == 1 else inside[0]
        if len(classes) == 2 and len(other := next(c for c in classes.values() if c is not inside)) < len(inside):
            return -self._union(other)
        return self._union(inside)

    def _union(self, literals: Sequence[int]) -> int:
        if len(literals) > 1 and tuple(literals) not in self._unions:
            self._unions[tuple(literals)] = union = self._model.fresh()
            self._model.exactly_one([*literals, -union])
        return self._unions.get(tuple(literals), literals[0])

    def value(self, node: Node) -> Sum | None:
        """As a sum of the Booleans, unless the variable's own number is simpler."""
        if _is_number(node) and self._model.is_read(self._sources[node]):
            return None
        classes = self.classes(node)
        usual = max(classes, key=lambda value: len(classes[value])) if len(classes) <= 2 else min(classes)
        return combine([(value - usual, indicator(each)) for value, own in classes.items() for each in own], usual)

    def matches(self, test: Operand) -> list[tuple[int, int, int]] | None:
        """For a comparison of two such nodes: each value of the first, with the Booleans that make them equal."""
        pair = compared(test) if isinstance(test, Node) else None
        if not pair or not self.cover(pair[0]) or not self.cover(pair[1]):
            return None
        a, b, gap = pair
        return [(value, self.literal(a, value), self.literal(b, value - gap)) for value in self.classes(a)]

    def given(self, expression: Sum, node: Node, value: int) -> Sum:
        """The expression, where the node has this value."""
        classes = self.classes(node)
        truths = {each: False for other, own in classes.items() if other != value for each in own}
        truths |= {classes[value][0]: True} if len(classes[value]) == 1 else {}
        known = {abs(literal) - 1: int(truth == (literal > 0)) for literal, truth in truths.items()}
        constant = expression.constant + sum([c * known.get(index, 0) for index, c in expression.terms.items()])
        return Sum({index: c for index, c in expression.terms.items() if index not in known}, constant)
