"""The least and greatest values of integer terms, and bounds for the variables that were declared without any."""

import math
from collections.abc import Sequence
from typing import Any

from solver.formats.flatzinc.syntax import Var
from solver.model.expressions import Expr, Term, variables_of

Interval = tuple[Any, Any]  # both ends are included, and may be infinite
_EVERYTHING: Interval = (-math.inf, math.inf)
_HUGE_BITS = 500  # beyond this an end counts as infinite, so that adding it to an infinity cannot overflow
_USUAL_REACH, _FARTHEST = 2**30 - 1, 2**62 - 1  # CP-SAT is reliable within the first
_ROUNDS = 20


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


class Bounds:
    def __init__(self, variables: Sequence[Var]) -> None:
        """`variables` has each one under its number in the model."""
        self._variables = variables
        self._known: dict[Expr, Interval] = {}

    def __call__(self, term: Any) -> Interval:
        if type(term) is not Expr:
            return (term, term) if not term.bit_length() > _HUGE_BITS else _EVERYTHING
        if term.op == "var":
            variable = self._variables[term.args[0]]
            return variable.low, variable.high
        if term not in self._known:
            low, high = self._of(term.op, term.args)
            self._known[term] = (low, high) if max(-low, high) < 1 << _HUGE_BITS else self._clipped(low, high)
        return self._known[term]

    @staticmethod
    def _clipped(low: Any, high: Any) -> Interval:
        return low if abs(low) < 1 << _HUGE_BITS else -math.inf, high if abs(high) < 1 << _HUGE_BITS else math.inf

    def _of(self, op: str, args: Sequence[Any]) -> Interval:
        if op == "lookup":
            op, args = "if", (None, *(set(args[1].values()) or [0]))
        if op not in ("add", "neg", "abs", "mul", "min", "max", "if", "floordiv", "mod", "pow"):
            return 0, 1
        lows, highs = zip(*map(self, args[op == "if" :]))
        match op:
            case "add":
                return sum(lows), sum(highs)
            case "neg":
                return -highs[0], -lows[0]
            case "abs":
                return max(lows[0], -highs[0], 0), max(-lows[0], highs[0])
            case "mul":
                low, high = _product(*zip(lows, highs))
                return max(low, 0) if args[0] is args[1] else low, high
            case "min" | "max" | "if":
                return (max if op == "max" else min)(lows), (min if op == "min" else max)(highs)
            case "floordiv":  # here, neither operand of a division is negative, and no exponent is
                low = 0 if highs[1] == math.inf else lows[0] // max(highs[1], 1)
                return low, math.inf if highs[0] == math.inf else highs[0] // max(lows[1], 1)
            case "mod":
                return 0, min(highs[0], max(highs[1] - 1, 0))
        base = max(-lows[0], highs[0], 1)
        most = 1 if base == 1 else math.inf if math.log2(base) * max(highs[1], 1) > _HUGE_BITS else base ** highs[1]
        return 0 if lows[0] >= 0 else -most, most

    def settle(self, tests: Sequence[Term], defined: set[Var]) -> tuple[list[int], int]:
        """Give every variable finite bounds. Returns those for which the tests imply none, and how far they reach.

        One that is `defined` by others takes its bounds from theirs.
        """
        assumed, reach = list[int](), _USUAL_REACH
        loose = {v for v, each in enumerate(self._variables) if each.high - each.low == math.inf}
        compared = [test for test in tests if loose and type(test) is Expr and test.op in ("le", "lt", "eq")]
        compared = [test for test in compared if not loose.isdisjoint(variables_of(test))]
        while loose := self._infer(compared, loose):
            ends = [abs(end) for each in self._variables for end in (each.low, each.high) if abs(end) < math.inf]
            reach = reach if assumed else min(max(reach, 16 * max(ends, default=0) * self._is_large(ends)), _FARTHEST)
            for v in sorted([v for v in loose if self._variables[v] not in defined] or loose):
                self._variables[v].narrow(range(-reach, reach + 1))
                assumed.append(v)
        for v, each in enumerate(self._variables):
            if max(-each.low, each.high) > _FARTHEST and each.low <= each.high:
                each.narrow(range(-_FARTHEST, _FARTHEST + 1))
                assumed.append(v)
        self._known.clear()
        return assumed, reach

    @staticmethod
    def _is_large(ends: list[int]) -> bool:
        return max(ends, default=0) > _USUAL_REACH // 2

    def _infer(self, tests: Sequence[Any], loose: set[int]) -> set[int]:
        """The variables that still have an infinite end. Each round passes over the tests both ways."""
        for _ in range(_ROUNDS if loose else 0):
            before = [(self._variables[v].low, self._variables[v].high) for v in loose]
            self._known.clear()
            for test in (*tests, *tests[::-1]):
                left, right = test.args
                self._confine(left, (self(right)[0] if test.op == "eq" else -math.inf, self(right)[1]), loose)
                self._confine(right, (self(left)[0], self(left)[1] if test.op == "eq" else math.inf), loose)
            if before == [(self._variables[v].low, self._variables[v].high) for v in loose]:
                break
        return {v for v in loose if self._variables[v].high - self._variables[v].low == math.inf}

    def _confine(self, term: Any, window: Interval, loose: set[int]) -> None:
        """Fill in the infinite ends of the variables in a term that must lie within the window."""
        if type(term) is not Expr or window == _EVERYTHING:
            return
        op, args, (low, high) = term.op, term.args, self._clipped(*window)
        if op == "var" and args[0] in loose:
            variable = self._variables[args[0]]
            variable.low = low if variable.low == -math.inf else variable.low
            variable.high = high if variable.high == math.inf else variable.high
        elif op == "neg":
            self._confine(args[0], (-high, -low), loose)
        elif op == "abs" or (op == "mul" and args[0] is args[1]):
            self._confine(args[0], (-high, high), loose)
        elif op == "mul" and type(args[0]) is int and args[0]:
            ends = sorted(end * args[0] if abs(end) == math.inf else end // args[0] for end in (low, high))
            self._confine(args[1], (ends[0], ends[1]), loose)
        elif op in ("min", "max"):
            for arg in args:
                self._confine(arg, (low, math.inf) if op == "min" else (-math.inf, high), loose)
        elif op == "add":
            lows, highs = zip(*map(self, args))
            for arg, least, most in zip(args, _sums_of_others(lows), _sums_of_others(highs)):
                self._confine(arg, (low - most, high - least), loose)


def _sums_of_others(ends: Sequence[Any]) -> list[Any]:
    infinite = [end for end in ends if abs(end) == math.inf]
    total = sum(end for end in ends if abs(end) < math.inf)
    if len(infinite) > 1:
        return [infinite[0]] * len(ends)
    return [total if abs(end) == math.inf else infinite[0] if infinite else total - end for end in ends]
