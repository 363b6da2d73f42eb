"""Building Nodes: equal ones are one object, bounds are tight, and what is constant is folded."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from math import gcd, inf
from typing import Any

from solver.errors import InputError
from solver.model.formula import Node, Operand, high, low

MAX_BITS = 2**16  # of a product or a power


def magnitude(operand: Operand) -> int:
    return max(-low(operand), high(operand))


def is_test(operand: Operand) -> bool:
    return low(operand) >= 0 and high(operand) <= 1


def children(node: Node) -> list[Node]:
    """The nodes directly below `node`."""
    found = []
    for arg in node.args:
        if isinstance(arg, Node):
            found.append(arg)
        elif isinstance(arg, tuple):
            found += [item for item in arg if isinstance(item, Node)]
    return found


def descendants(node: Node) -> list[Node]:
    """`node` and all below it, once each."""
    found, seen = [node], {node}
    for parent in found:
        if parent.op != "var":
            for child in children(parent):
                if child not in seen:
                    seen.add(child)
                    found.append(child)
    return found


def bottom_up(root: Operand, done: Container[Node]) -> Iterator[Node]:
    """The nodes under `root` that are not in `done`, children first. The caller must add each to `done`."""
    stack = [(root, False)] if isinstance(root, Node) else []
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in done:
            stack.append((node, True))
            stack += [(child, False) for child in children(node)]


def sole_variables(roots: Iterable[Node]) -> dict[Node, Any]:
    """For each node below these, the one variable that it reads, or None if there are more."""
    sources: dict[Node, Any] = {}
    for root in roots:
        for node in bottom_up(root, sources):
            below = {node.args[0]} if node.op == "var" else {sources[child] for child in children(node)}
            sources[node] = below.pop() if len(below) == 1 else None
    return sources


def variables_in(node: Node) -> tuple[int, ...]:
    return tuple(sorted({below.args[0] for below in descendants(node) if below.op == "var"}))


def conjuncts(test: Operand) -> Iterator[Operand]:
    """Tests that all hold exactly when `test` does: none is an `and`, and none is 1."""
    stack, seen = [test], set()
    while stack:
        part = stack.pop()
        if part != 1 and part not in seen:
            seen.add(part)
            if isinstance(part, Node) and part.op == "and":
                stack += reversed(part.args)
            else:
                yield part


def bounded(test: Node) -> tuple[Node, tuple[Any, Any]] | None:
    """The node that a comparison bounds, and the least and the most that it allows, which may be infinite."""
    if test.op not in ("le", "eq") or len(children(test)) != 1:
        return None
    a, b = test.args
    node, constant = (a, b) if isinstance(a, Node) else (b, a)
    return node, (constant, constant) if test.op == "eq" else (-inf, b) if node is a else (a, inf)


def compared(test: Node) -> tuple[Node, Node, int] | None:
    """For `a == b + c` or `a != b + c`: a, b and c."""
    difference = test.args[0] if test.op in ("eq", "ne") and not isinstance(test.args[1], Node) else None
    if isinstance(difference, Node) and difference.op == "linear" and difference.args[0] == (1, -1):
        return *difference.args[1], test.args[1] - difference.args[2]
    return None


def refuse_huge(bits: int) -> None:
    if bits > MAX_BITS:
        raise InputError(
            "a power or product could grow too large to work with exactly",
            hint="Use a smaller exponent, or narrow the domains of its variables.",
        )


class Builder:
    """Makes Nodes. A comparison is always between a constant and a node, which is no multiple of a simpler sum."""

    def __init__(self) -> None:
        self.kept: set[Operand] = set()  # shared nodes, which are not flattened into those that use them
        self._made: dict[tuple[str, tuple[Any, ...]], Node] = {}
        self._variables: dict[int, Node] = {}
        self._domains: dict[Operand, Sequence[int]] = {}
        self._negations: dict[Node, Operand] = {}

    def make(self, op: str, args: tuple[Any, ...], least: int = 0, most: int = 1) -> Operand:
        if least == most:
            return least
        node = self._made.get((op, args))
        if node is None:
            node = self._made[op, args] = Node(op, args, least, most)
        return node

    def variable(self, number: int, values: Sequence[int]) -> Operand:
        node = self._variables.get(number)
        if node is not None and self._domains[node] is values:  # the number of a discarded auxiliary is used again
            return node
        if len(values) == 1:
            return values[0]
        ends = (values[0], values[-1]) if isinstance(values, range) else values
        node = self._variables[number] = Node("var", (number,), min(ends), max(ends))
        self._domains[node] = values
        return node

    def _span(self, operand: Operand) -> Sequence[int]:
        """Values among which the operand's lies."""
        return self._domains.get(operand) or range(low(operand), high(operand) + 1)

    def _collect(self, terms: Iterable[tuple[int, Operand]], constant: int) -> tuple[dict[Node, int], int]:
        weights: dict[Node, int] = {}
        for weight, term in terms:
            if not isinstance(term, Node):
                constant += weight * term
            elif term.op == "linear" and term not in self.kept:
                constant += weight * term.args[2]
                for inner, node in zip(term.args[0], term.args[1]):
                    weights[node] = weights.get(node, 0) + weight * inner
            else:
                weights[term] = weights.get(term, 0) + weight
        if 0 in weights.values():
            weights = {node: weight for node, weight in weights.items() if weight}
        return weights, constant

    def _sum(self, weights: dict[Node, int], constant: int) -> Operand:
        least = most = constant
        for node, weight in weights.items():
            if weight == 1 and not constant and len(weights) == 1:
                return node
            least += weight * (node.low if weight > 0 else node.high)
            most += weight * (node.high if weight > 0 else node.low)
        return self.make("linear", (tuple(weights.values()), tuple(weights), constant), least, most)

    def linear(self, terms: Iterable[tuple[int, Operand]], constant: int = 0) -> Operand:
        return self._sum(*self._collect(terms, constant))

    def add(self, a: Operand, b: Operand) -> Operand:
        return self.linear(((1, a), (1, b)))

    def mul(self, a: Operand, b: Operand) -> Operand:
        if a == 1 or b == 1:
            return b if a == 1 else a
        refuse_huge(magnitude(a).bit_length() + magnitude(b).bit_length() - 1)
        if not isinstance(a, Node):
            return self.linear(((a, b),))
        if not isinstance(b, Node):
            return self.linear(((b, a),))
        if is_test(a) and is_test(b):
            return self.all((a, b))
        corners = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
        return self.make("mul", (a, b), max(min(corners), 0) if a is b else min(corners), max(corners))

    def _nonzero(self, divisor: Operand) -> Operand:
        if 0 not in self._span(divisor):
            return divisor
        return self.max((divisor, 1)) if low(divisor) == 0 else self.choose(self.eq(divisor, 0), 1, divisor)

    def floordiv(self, a: Operand, b: Operand) -> Operand:
        """A divisor of 0 counts as 1, here and in `mod`."""
        b = self._nonzero(b)
        if b == 1:
            return a
        divisors = [d for d in (low(b), high(b), -1, 1) if d and low(b) <= d <= high(b)]
        corners = [n // d for n in (low(a), high(a)) for d in divisors]
        return self.make("floordiv", (a, b), min(corners), max(corners))

    def mod(self, a: Operand, b: Operand) -> Operand:
        b = self._nonzero(b)
        if not isinstance(b, Node) and low(a) // b == high(a) // b:
            return self.add(a, -(low(a) // b) * b)
        most = max(high(b) - 1, 0)
        return self.make("mod", (a, b), min(low(b) + 1, 0), min(most, high(a)) if low(a) >= 0 else most)

    def abs(self, a: Operand) -> Operand:
        if low(a) >= 0 or high(a) <= 0:
            return self.mul(1 if low(a) >= 0 else -1, a)
        return self.make("abs", (a,), 0, magnitude(a))

    def min(self, operands: Iterable[Operand]) -> Operand:
        parts = self._flat("min", operands)
        best = min(parts, key=high)
        parts = [part for part in parts if part == best or low(part) < high(best)]
        return self.make("min", tuple(parts), min(map(low, parts)), high(best)) if len(parts) > 1 else best

    def max(self, operands: Iterable[Operand]) -> Operand:
        parts = self._flat("max", operands)
        best = max(parts, key=low)
        parts = [part for part in parts if part == best or high(part) > low(best)]
        return self.make("max", tuple(parts), low(best), max(map(high, parts))) if len(parts) > 1 else best

    def _flat(self, op: str, operands: Iterable[Operand]) -> list[Operand]:
        parts: list[Operand] = []
        for operand in operands:
            if isinstance(operand, Node) and operand.op == op and operand not in self.kept:
                parts += operand.args
            else:
                parts.append(operand)
        return list(dict.fromkeys(parts))

    def _difference(self, a: Operand, b: Operand) -> tuple[int, Operand, int]:
        """a - b as factor * core + constant."""
        if isinstance(a, Node) and a.op != "linear" and not isinstance(b, Node):
            return 1, a, -b
        weights, constant = self._collect(((1, a), (-1, b)), 0)
        factor = gcd(*weights.values()) or 1
        if next(iter(weights.values()), 0) < 0:
            factor = -factor
        return factor, self._sum({node: weight // factor for node, weight in weights.items()}, 0), constant

    def le(self, a: Operand, b: Operand) -> Operand:
        factor, core, constant = self._difference(a, b)
        return self._at_most(core, -constant // factor) if factor > 0 else self._at_least(core, -(constant // factor))

    def _at_most(self, core: Operand, limit: int) -> Operand:
        if not isinstance(core, Node) or not core.low <= limit < core.high:
            return int(high(core) <= limit)
        if core.op == "max":
            return self.all([self.le(part, limit) for part in core.args])
        return self.negation(core) if is_test(core) else self.make("le", (core, limit))

    def _at_least(self, core: Operand, limit: int) -> Operand:
        if not isinstance(core, Node) or not core.low < limit <= core.high:
            return int(low(core) >= limit)
        if core.op == "min":
            return self.all([self.le(limit, part) for part in core.args])
        return core if is_test(core) else self.make("le", (limit, core))

    def lt(self, a: Operand, b: Operand) -> Operand:
        return self.le(self.add(a, 1), b)

    def eq(self, a: Operand, b: Operand) -> Operand:
        if not isinstance(a, Node) and not isinstance(b, Node):
            return int(a == b)
        factor, core, constant = self._difference(a, b)
        value, remainder = divmod(-constant, factor)
        if remainder or value not in self._span(core):
            return 0
        if not isinstance(core, Node):
            return 1
        if is_test(core):
            return core if value else self.negation(core)
        return self.make("eq", (core, value))

    def ne(self, a: Operand, b: Operand) -> Operand:
        return self.negation(self.eq(a, b))

    def negation(self, test: Operand) -> Operand:
        if not isinstance(test, Node):
            return 1 - test
        if test not in self._negations:
            self._negations[test] = self._negate(test)
        return self._negations[test]

    def _negate(self, test: Node) -> Operand:
        op, args = test.op, test.args
        if op == "not":
            return args[0]
        if op in ("eq", "ne"):
            return self.make("ne" if op == "eq" else "eq", args)
        if op == "le":
            return self.lt(args[1], args[0])
        if op in ("and", "or") and test not in self.kept:
            return (self.any if op == "and" else self.all)([self.negation(part) for part in args])
        return self.make("not", (test,))

    def all(self, tests: Iterable[Operand]) -> Operand:
        return self._connect("and", tests, 1)

    def any(self, tests: Iterable[Operand]) -> Operand:
        return self._connect("or", tests, 0)

    def _connect(self, op: str, tests: Iterable[Operand], neutral: int) -> Operand:
        parts = self._flat(op, [test for test in tests if test != neutral])
        if 1 - neutral in parts:
            return 1 - neutral
        return self.make(op, tuple(parts)) if len(parts) > 1 else parts[0] if parts else neutral

    def implies(self, condition: Operand, consequence: Operand) -> Operand:
        return 1 if consequence == 1 else self.any((self.negation(condition), consequence))

    def choose(self, test: Operand, then: Operand, otherwise: Operand) -> Operand:
        if not isinstance(test, Node) or then == otherwise:
            return then if test else otherwise
        if not isinstance(then, Node) and not isinstance(otherwise, Node):
            return self.linear(((then - otherwise, test),), otherwise)
        if is_test(then) and is_test(otherwise):
            if not isinstance(otherwise, Node):
                return self.implies(test, then) if otherwise else self.all((test, then))
            if not isinstance(then, Node):
                return self.choose(self.negation(test), otherwise, then)
        bounds = min(low(then), low(otherwise)), max(high(then), high(otherwise))
        return self.make("if", (test, then, otherwise), *bounds)

    def element(self, index: Operand, entries: Sequence[Operand]) -> Operand:
        """An index outside the entries counts as the nearest inside."""
        index = self.min((self.max((index, 0)), len(entries) - 1))
        entries = tuple(entries[low(index) : high(index) + 1])
        index = self.add(index, -low(index))
        if len(set(entries)) == 1:
            return entries[0]
        if len(entries) == 2:
            return self.choose(self.eq(index, 1), entries[1], entries[0])
        return self.make("element", (index, entries), min(map(low, entries)), max(map(high, entries)))

    def lookup(self, key: Operand, entries: Mapping[int, Operand], default: Operand | None = None) -> Operand:
        """The entry for a key. Without a default, a missing key gives any entry."""
        least, most = low(key), high(key)
        keys = [k for k in entries if least <= k <= most]
        if not keys:
            return default or 0
        first, last = min(keys), max(keys)
        if default is None:
            default = entries[first]
        else:
            first, last = first - 1, last + 1
        if last - first > 4 * len(keys) + 256:
            index = self.linear((place, self.eq(key, k)) for place, k in enumerate(keys, 1))
            return self.element(index, [default, *(entries[k] for k in keys)])
        return self.element(self.add(key, -first), [entries.get(k, default) for k in range(first, last + 1)])

    def member(self, operands: Sequence[Operand], rows: Iterable[tuple[int, ...]]) -> Operand:
        spans = [set(span) if isinstance(span, tuple) else span for span in map(self._span, operands)]
        columns = [place for place, operand in enumerate(operands) if isinstance(operand, Node)]
        possible = (row for row in rows if all(value in span for value, span in zip(row, spans)))
        allowed = frozenset(tuple(row[place] for place in columns) for row in possible)
        nodes = tuple(operands[place] for place in columns)
        if len(allowed) <= 1:
            return self.any([self.all(map(self.eq, nodes, row)) for row in allowed])
        if len(nodes) == 1:
            (first,), (last,) = min(allowed), max(allowed)
            if last - first + 1 == len(allowed):
                return self.all((self.le(first, nodes[0]), self.le(nodes[0], last)))
            if len(allowed) == len(self._domains.get(nodes[0], ())):
                return 1
        return self.make("in", (nodes, allowed))
