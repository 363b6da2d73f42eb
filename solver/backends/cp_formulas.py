"""Formulas as CP-SAT constraints.

For a count, every auxiliary is a function of the variables. For a least cost, some need only exist.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from solver.backends.cp_cases import Cases
from solver.backends.cp_model import (
    LIMIT,
    WIDE,
    CpModel,
    Sum,
    combine,
    complement,
    difference,
    domain_of,
    indicator,
    references,
)
from solver.compiling.nodes import bottom_up, bounded, compared
from solver.constraints import GLOBALS
from solver.model.formula import Node, Operand
from solver.model.network import Formula, Kind

_ZERO, _NEGATIVE, _POSITIVE = [0, 0], [-LIMIT, -1], [1, LIMIT]
_FEW_TERMS = 100  # of a fixed charge, each of which then implies it by itself
_FEW_CASES = 8
_DIFFERENCES = {"eq": _ZERO, "ne": complement(_ZERO), "le": [-LIMIT, 0]}  # where left - right must lie


class _Known(dict[Node, Sum]):
    """The translated nodes. One that `Cases` can translate needs nothing below it."""

    def __init__(self, cases: Cases, shortcut: Callable[[Node], Sum | None]) -> None:
        self._cases, self._shortcut = cases, shortcut

    def __contains__(self, node: Any) -> bool:
        if not super().__contains__(node):
            value = self._cases.value(node) if self._cases.cover(node) else self._shortcut(node)
            if value is None:
                return False
            self[node] = value
        return True


class Formulas:
    def __init__(self, model: CpModel, counts: bool) -> None:
        self.model, self._counts, self._cases = model, counts, Cases(model)
        self._windows: dict[Node, tuple[Any, Any]] = {}  # what the constraints allow a node
        self._sums = _Known(self._cases, self._equality)
        self._literals: dict[Operand, int] = {}
        self._intervals: dict[tuple, int] = {}
        self._products: dict[tuple[int, int], Sum] = {}

    def survey(self, formulas: Sequence[Formula]) -> None:
        """Look at all the formulas before any is translated."""
        self._cases.survey([formula.node for formula in formulas])
        for _, kind, test in formulas:
            if kind is Kind.HARD and (limit := bounded(test)):
                least, most = self._windows.get(limit[0], limit[1])
                self._windows[limit[0]] = max(least, limit[1][0]), min(most, limit[1][1])

    def value(self, operand: Operand) -> Sum:
        if not isinstance(operand, Node):
            return Sum({}, int(operand))
        if operand not in self._sums:
            for node in bottom_up(operand, self._sums):
                self._sums[node] = self._translate(node)
        return self._sums[operand]

    def literal(self, test: Operand) -> int:
        if test not in self._literals:
            self._literals[test] = self._equals(test, 1)
        return self._literals[test]

    def references(self, tests: Sequence[Operand]) -> list[int]:
        return references(map(self.literal, tests))

    def require(self, root: Operand) -> None:
        """Make a test hold, by CP-SAT's own constraint for it where there is one."""
        model, pending = self.model, [root]
        while pending:
            test = pending.pop()
            op, args = (test.op, test.args) if isinstance(test, Node) else ("", ())
            if op == "and":
                pending += args
            elif self._cases.cover(test):
                model.clauses.append([self.literal(test)])
            elif (matches := self._cases.matches(test)) is not None:
                model.clauses += [(-own, other if op == "eq" else -other) for _, own, other in matches]
            elif op == "not" and args[0].op == "in" and all(map(self._cases.cover, args[0].args[0])):
                model.clauses += [[-cell for cell in row] for row in self._rows(*args[0].args)]
            elif op == "or":
                self._require_any(args)
            elif op in _DIFFERENCES:
                model.restrict(self._comparison(*args), _DIFFERENCES[op])
            elif op == "in" and len(args[0]) > 1:
                self._require_row(*args)
            elif op in GLOBALS:
                GLOBALS[op].post(self, args)
            else:
                model.clauses.append([self.literal(test)])

    def _require_any(self, parts: Sequence[Operand]) -> None:
        """A comparison of variables is enforced where the other parts fail, and gets no literal of its own.

        So "before or after" takes one literal, and CP-SAT sees that the loads on a route follow its arcs.
        """
        tests = {
            part: gap
            for part in parts
            if isinstance(part, Node) and part.op in _DIFFERENCES and not self._is_cased(part)
            for gap in [self._comparison(*part.args)]
            if len(gap.terms) > 1
        }
        if not tests or (len(tests) > 1 and self._counts):
            self.model.clauses.append([self.literal(part) for part in parts])
            return
        others = [part for part in parts if part not in tests]
        choices = [self.model.fresh() for _ in range(len(tests) - 1)]
        for when, simplified in self._situations(others):
            for place, (test, gap) in enumerate(tests.items()):
                chosen = choices[place : place + 1] or [-choice for choice in choices]
                self.model.restrict(simplified(gap), _DIFFERENCES[test.op], [*when, *chosen])

    def _is_cased(self, test: Node) -> bool:
        pair = compared(test)
        return self._cases.cover(test) or bool(pair and all(map(self._cases.cover, pair[:2])))

    def _situations(self, tests: Sequence[Operand]) -> Iterator[tuple[list[int], Callable[[Sum], Sum]]]:
        """The ways in which all the tests fail, and what each settles of a sum.

        Where two choices must be the same, such as of a machine, each one is a way, and settles what depends on it.
        """
        split = next(
            (t for t in tests if isinstance(t, Node) and t.op == "ne" and self._is_cased(t) and compared(t)), None
        )
        matches = [match for match in self._cases.matches(split) or () if match[2] != -self.model.true] if split else []
        if not split or len(matches) > _FEW_CASES or not (pair := compared(split)) or self._cases.cover(split):
            yield [-self.literal(test) for test in tests], lambda gap: gap
            return
        when, given = [-self.literal(test) for test in tests if test is not split], self._cases.given
        for value, own, other in matches:
            yield [*when, own, other], lambda gap, v=value: given(given(gap, pair[0], v), pair[1], v - pair[2])  # type: ignore[misc]

    def _comparison(self, left: Operand, right: Operand) -> Sum:
        return self.model.same_sign(difference(self.value(left), self.value(right)))

    def affines(self, operands: Sequence[Operand]) -> list[Sum]:
        return [self.model.affine(self.value(operand)) for operand in operands]

    def _require_row(self, operands: Sequence[Operand], rows: frozenset[tuple[int, ...]]) -> None:
        model, heads = self.model, self.affines(operands)
        spans = [model.span(head) for head in heads]
        within = sorted(row for row in rows if all(low <= cell <= high for cell, (low, high) in zip(row, spans)))
        if within:
            model.post(f"table{{{model.text('exprs', *heads)} values:{[int(c) for row in within for c in row]}}}")
        else:
            model.clauses.append([])

    def interval(self, start: Operand, duration: Operand, presence: Operand) -> int:
        if (key := (start, duration, presence)) not in self._intervals:
            model, (begin, size) = self.model, self.affines([start, duration])
            end = model.affine(combine([(1, begin), (1, size)]))
            if model.span(size)[0] < 0:  # never so in a solution, but CP-SAT refuses a negative lower bound
                size, loose = model.integer(0, model.span(size)[1]), size
                model.restrict(difference(size, loose), _ZERO)
            parts = f"{model.text('start', begin)} {model.text('size', size)} {model.text('end', end)}"
            present = self.literal(presence)
            self._intervals[key] = model.post(f"interval{{{parts}}}", [] if present == model.true else [present])
        return self._intervals[key]

    def if_present(self, amount: Operand, presence: Operand) -> Sum:
        """An amount that varies, or 0 where a test fails. A constant stays as it is."""
        if isinstance(amount, Node) and isinstance(presence, Node):
            return self._choose(self.literal(presence), self.value(amount), Sum({}), 0, amount.high)
        return self.value(amount)

    def _translate(self, node: Node) -> Sum:
        """The value of a node whose children are translated."""
        model, args = self.model, node.args
        match node.op:
            case "var":
                return model.value(args[0])
            case "linear":
                total = combine(zip(args[0], map(self.value, args[1])), args[2])
                return model.running_total(total) if node in self._windows else total
            case "mul":
                return self._product(self.value(args[0]), self.value(args[1]), node.low, node.high)
            case "floordiv" | "mod":
                return self._divide(*map(self.value, args))[node.op == "mod"]
            case "abs":
                return self._greatest([self.value(args[0]), combine([(-1, self.value(args[0]))])], node.low, node.high)
            case "max":
                return self._greatest(list(map(self.value, args)), node.low, node.high)
            case "min":
                negated = [combine([(-1, self.value(operand))]) for operand in args]
                return combine([(-1, self._greatest(negated, -node.high, -node.low))])
            case "if":
                return self._choose(
                    self.literal(args[0]), self.value(args[1]), self.value(args[2]), node.low, node.high
                )
            case "element" if node.high - node.low < WIDE and Node not in map(type, args[1]):
                return model.lookup(self.value(args[0]), args[1])
            case "element":
                return self._element(self.value(args[0]), list(map(self.value, args[1])), node.low, node.high)
        return indicator(self._reify(node))

    def _reify(self, node: Node) -> int:
        model, args = self.model, node.args
        match node.op:
            case "not":
                return -self.literal(args[0])
            case "and":
                return self._all([self.literal(part) for part in args])
            case "or":
                return -self._all([-self.literal(part) for part in args])
            case "in" if len(args[0]) == 1:
                return model.test(self.value(args[0][0]), domain_of(int(row[0]) for row in args[1]))
            case "in":
                return -self._all([-self._all(cells) for cells in self._rows(*args)])
        literal = model.test(self._comparison(*args), _DIFFERENCES[node.op])
        if node.op == "le" and (limit := bounded(node)):
            self._tie_to_window(*limit, literal)
        return literal

    def _rows(self, columns: Sequence[Node], rows: frozenset[tuple[int, ...]]) -> list[list[int]]:
        """For each cell, whether its column has that value."""
        return [[self._equals(column, int(cell)) for column, cell in zip(columns, row)] for row in sorted(rows)]

    def _equals(self, node: Operand, value: int) -> int:
        if isinstance(node, Node) and self._cases.cover(node):
            return self._cases.literal(node, value)
        return self.model.test(self.value(node), [value, value])

    def _equality(self, node: Node) -> Sum | None:
        """A comparison of two nodes that have Booleans."""
        if (matches := self._cases.matches(node)) is None:
            return None
        equal = self.model.fresh()
        for _, own, other in matches:
            self.model.clauses += [(-own, -other, equal), (-own, other, -equal), (own, -other, -equal)]
        return indicator(equal if node.op == "eq" else -equal)

    def _tie_to_window(self, node: Node, window: tuple[Any, Any], literal: int) -> None:
        """A fixed charge: a sum passes its threshold only as far as its literal, times its capacity, allows."""
        model, (least, most), total = self.model, window, self.value(node)
        threshold, passes = (least, literal) if most == math.inf else (most + 1, -literal)
        capacity = min(self._windows.get(node, (0, math.inf))[1], model.span(total)[1])
        if len(total.terms) < 2 or threshold != model.span(total)[0] + 1 or not threshold <= capacity < WIDE:
            return
        model.restrict(combine([(1, total), (threshold - 1 - capacity, indicator(passes))]), [-LIMIT, threshold - 1])
        if len(total.terms) <= _FEW_TERMS:
            booleans = [
                index + 1 if c > 0 else -index - 1 for index, c in total.terms.items() if model.bounds[index] == (0, 1)
            ]
            model.clauses += [(-boolean, passes) for boolean in booleans]

    def _all(self, literals: list[int]) -> int:
        model, every = self.model, self.model.fresh()
        model.post(f"bool_and{{literals:{references(literals)}}}", [every])
        model.clauses.append([every, *(-literal for literal in literals)])
        return every

    def _greatest(self, operands: list[Sum], low: int, high: int) -> Sum:
        model, result = self.model, self.model.integer(low, high)
        model.post(f"lin_max{{{model.text('target', result)} {model.text('exprs', *operands)}}}")
        return result

    # A result with a wide range gets no variable: it is multiplied out, which leaves large numbers in coefficients.

    def _element(self, index: Sum, choices: list[Sum], low: int, high: int) -> Sum:
        if high - low < WIDE:
            return self.model.element(index, choices, low, high)
        chosen = [indicator(self.model.test(index, [place, place])) for place in range(len(choices))]
        return combine((1, self._multiplied_out(*pair)) for pair in zip(chosen, choices))

    def _choose(self, literal: int, then: Sum, otherwise: Sum, low: int, high: int) -> Sum:
        gap = difference(then, otherwise)
        if not gap.terms or high - low >= WIDE:
            return combine([(1, self._multiplied_out(indicator(literal), gap)), (1, otherwise)])
        result = self.model.integer(low, high)
        self.model.restrict(difference(result, then), _ZERO, [literal])
        self.model.restrict(difference(result, otherwise), _ZERO, [-literal])
        return result

    def _product(self, left: Sum, right: Sum, low: int, high: int) -> Sum:
        if not left.terms or not right.terms or high - low >= WIDE:
            return self._multiplied_out(left, right)
        return self._product_variable(left, right, low, high)

    def _multiplied_out(self, left: Sum, right: Sum) -> Sum:
        parts = [(left.constant, right), (right.constant, Sum(left.terms))]
        for (x, a), (y, b) in product(left.terms.items(), right.terms.items()):
            if (x, y) not in self._products:
                ends = [p * q for p, q in product(self.model.bounds[x], self.model.bounds[y])]
                self._products[x, y] = self._product_variable(Sum({x: 1}), Sum({y: 1}), min(ends), max(ends))
            parts.append((a * b, self._products[x, y]))
        return combine(parts)

    def _product_variable(self, left: Sum, right: Sum, low: int, high: int) -> Sum:
        model, result = self.model, self.model.integer(low, high)
        factors = model.text("exprs", model.affine(left), model.affine(right))
        model.post(f"int_prod{{{model.text('target', result)} {factors}}}")
        return result

    def _divide(self, dividend: Sum, divisor: Sum) -> tuple[Sum, Sum]:
        """Python's divmod. CP-SAT's own division truncates, and refuses a divisor whose domain spans 0."""
        model = self.model
        (least, most), (low, high) = model.span(dividend), model.span(divisor)
        divisors = [d for d in (low, -1, 1, high) if d and low <= d <= high]
        quotients = [end // d for end in (least, most) for d in divisors]
        quotient = model.integer(min(quotients), max(quotients))
        remainder = model.integer(min(low + 1, 0), max(high - 1, 0))
        multiple = self._product(quotient, divisor, least - max(high - 1, 0), most - min(low + 1, 0))
        model.restrict(combine([(1, multiple), (1, remainder), (-1, dividend)]), _ZERO)
        if divisor.terms:
            positive = model.test(divisor, _POSITIVE)
            for literal, wrong_sign, gap in ((positive, _NEGATIVE, _POSITIVE), (-positive, _POSITIVE, _NEGATIVE)):
                model.restrict(remainder, complement(wrong_sign), [literal])
                model.restrict(difference(divisor, remainder), gap, [literal])
        return quotient, remainder
