"""What each predicate means, as a term.

A signature has a letter for each argument: `v` a variable or a constant, `c` a constant, `s` a set, a capital for an
array, and `r` the result of a function.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from solver.formats.flatzinc.bounds import Bounds
from solver.formats.flatzinc.syntax import IntSet
from solver.model.expressions import Expr, Term

_PADDING = 4  # times the length of an array


class Misuse(Exception):
    """The arguments have the right types, and still do not fit."""


class Builtin(NamedTuple):
    signature: str
    meaning: Callable[..., Term]  # of the Terms and all arguments but the result
    implies: bool = False  # the result is half-reified: where it is true, so is the meaning


def negation(test: Term) -> Term:
    if type(test) is not Expr:
        return not test
    return test.args[0] if test.op == "not" else Expr("not", test)


def linear(weights: Sequence[int], terms: Sequence[Any], constant: int = 0) -> Term:
    if len(weights) != len(terms):
        raise Misuse("the coefficients and the variables differ in number")
    parts: list[Term] = []
    for weight, term in zip(weights, terms):
        if type(term) is not Expr:
            constant += weight * term
        elif weight:
            parts.append(term if weight == 1 else Expr("mul", weight, term))
    parts += [constant] * (constant != 0 or not parts)
    return Expr("add", *parts) if len(parts) > 1 else parts[0]


def _affine(term: Any) -> tuple[int, Term, int]:
    """The term as a factor times another, plus a constant."""
    if type(term) is Expr and len(term.args) == 2 and int in map(type, term.args) and term.op in ("add", "mul"):
        constant, other = term.args if type(term.args[0]) is int else term.args[::-1]
        factor, core, offset = _affine(other)
        return (factor, core, offset + constant) if term.op == "add" else (factor * constant, core, offset * constant)
    return 1, term, 0


def _comparison(op: str, weights: Sequence[int], terms: Sequence[Term], constant: Term) -> Term:
    return Expr(op, linear(weights, terms), constant)


def _parity(tests: Sequence[Term]) -> Term:
    middle = len(tests) // 2
    return Expr("ne", _parity(tests[:middle]), _parity(tests[middle:])) if middle else bool(tests) and tests[0]


def _extreme(op: str, terms: Sequence[Term]) -> Term:
    if not terms:
        raise Misuse("the array is empty")
    return Expr(op, *terms)


class Terms:
    """The meanings that depend on bounds. What a partial function needs of its arguments goes into `guards`."""

    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds
        self.guards: list[Term] = []
        self._rows: dict[tuple[int, tuple[int, ...]], frozenset] = {}

    def within(self, term: Term, low: Any, high: Any) -> list[Term]:
        """The tests that its bounds do not settle."""
        least, most = self.bounds(term)
        return [*[Expr("le", low, term)] * (least < low), *[Expr("le", term, high)] * (most > high)]

    def member(self, term: Term, values: IntSet) -> Term:
        if isinstance(values, range):
            return Expr("and", *self.within(term, values.start, values.stop - 1))
        return Expr("in", (term,), frozenset(zip(values)))

    def element(self, index: Term, entries: Sequence[Term]) -> Term:
        """A row or a column of a matrix is looked up by the one index that varies."""
        self.guards += self.within(index, 1, len(entries))
        step, key, offset = _affine(index)
        low, high = self.bounds(key)
        if not entries or high - low > _PADDING * len(entries):
            step, key, offset, low, high = 1, index, 0, 1, len(entries)
        # The guards rule out the keys beyond the array. Giving them entries spares each reader of the term that test.
        places, count = enumerate(itertools.count(step * low + offset - 1, step), low), len(entries)
        found = {
            k: entries[at] if 0 <= at < count else entries[0]
            for k, at in itertools.islice(places, max(high - low + 1, 0))
        }
        return Expr("lookup", key, found)

    def _size(self, term: Term) -> Term:
        return term if self.bounds(term)[0] >= 0 else Expr("abs", term)

    def _is_negative(self, term: Term) -> Term:
        low, high = self.bounds(term)
        return high < 0 or (low < 0 and Expr("lt", term, 0))

    def divide(self, dividend: Term, divisor: Term, op: str) -> Term:
        """Quotients are truncated, so a remainder has the sign of the dividend."""
        low, high = self.bounds(divisor)
        self.guards += [Expr("ne", divisor, 0)] * (low <= 0 <= high)
        size, flips = Expr(op, self._size(dividend), self._size(divisor)), self._is_negative(dividend)
        if op == "floordiv" and (negative := self._is_negative(divisor)):
            flips = Expr("ne", flips, negative)
        return Expr("if", flips, Expr("neg", size), size) if flips else size

    def power(self, base: Term, exponent: Term) -> Term:
        """With a negative exponent it is 1 div the power."""
        whole = Expr("pow", base, self._size(exponent))
        if not (negative := self._is_negative(exponent)):
            return whole
        self.guards.append(Expr("or", Expr("ne", base, 0), Expr("le", 0, exponent)))
        return Expr("if", Expr("and", negative, Expr("ne", Expr("abs", base), 1)), 0, whole)

    def table(self, columns: Sequence[Term], cells: tuple[int, ...]) -> Term:
        if not columns or len(cells) % len(columns):
            raise Misuse("the table does not have a column for each variable")
        if (key := (len(columns), cells)) not in self._rows:
            self._rows[key] = frozenset(zip(*[iter(map(int, cells))] * len(columns)))
        return Expr("in", tuple(columns), self._rows[key])

    def circuit(self, successors: Sequence[Term], first: int) -> Term:
        nodes = range(first, first + len(successors))
        spans = zip(successors, map(self.bounds, successors))
        arcs = [low <= node <= high and Expr("eq", each, node) for each, (low, high) in spans for node in nodes]
        return Expr("circuit", tuple(arcs)) if len(successors) > 1 else not successors


def _tasks(op: str, *columns: Any) -> Term:
    if len({len(column) for column in columns if type(column) is tuple}) > 1:
        raise Misuse("the arrays differ in length")
    return Expr(op, *columns)


def _plain(signature: str, meaning: Callable[..., Term]) -> Builtin:
    return Builtin(signature, lambda _, *arguments: meaning(*arguments))


_CONNECTIVES = {"and": "and", "or": "or", "xor": "ne", "not": "ne"}
_BUILTINS: dict[str, Builtin] = {
    **{f"{kind}_{op}": _plain("vv", partial(Expr, op)) for kind in ("int", "bool") for op in ("eq", "ne", "le", "lt")},
    **{f"int_lin_{op}": _plain("CVc", partial(_comparison, op)) for op in ("eq", "ne", "le")},
    **{f"bool_lin_{op}": _plain("CVv", partial(_comparison, op)) for op in ("eq", "ne", "le")},
    **{f"bool_{name}": _plain("vv", partial(Expr, op)) for name, op in _CONNECTIVES.items()},
    "bool_le": _plain("vv", lambda a, b: Expr("or", negation(a), b)),
    "bool_lt": _plain("vv", lambda a, b: Expr("and", negation(a), b)),
    "bool_clause": _plain("VV", lambda positive, negative: Expr("or", *positive, *map(negation, negative))),
    "array_bool_and": _plain("V", lambda tests: Expr("and", *tests)),
    "array_bool_or": _plain("V", lambda tests: Expr("or", *tests)),
    "array_bool_xor": _plain("V", _parity),
    "set_in": Builtin("vs", Terms.member),
    "bool2int": _plain("vr", lambda test: test),
    "int_abs": _plain("vr", partial(Expr, "abs")),
    "int_plus": _plain("vvr", partial(Expr, "add")),
    "int_times": _plain("vvr", partial(Expr, "mul")),
    "int_min": _plain("vvr", partial(Expr, "min")),
    "int_max": _plain("vvr", partial(Expr, "max")),
    "int_div": Builtin("vvr", partial(Terms.divide, op="floordiv")),
    "int_mod": Builtin("vvr", partial(Terms.divide, op="mod")),
    "int_pow": Builtin("vvr", Terms.power),
    "int_pow_fixed": Builtin("vcr", Terms.power),
    "array_int_minimum": _plain("rV", partial(_extreme, "min")),
    "array_int_maximum": _plain("rV", partial(_extreme, "max")),
    **{f"array_{kind}_element": Builtin("vVr", Terms.element) for kind in ("int", "bool", "var_int", "var_bool")},
    # The library's own.
    "stc_all_different": _plain("V", lambda terms: Expr("all_different", *terms)),
    "stc_table": Builtin("VC", Terms.table),
    "stc_circuit": Builtin("Vc", Terms.circuit),
    "stc_no_overlap": _plain("VVV", partial(_tasks, "no_overlap")),
    "stc_cumulative": _plain("VVVVv", partial(_tasks, "cumulative")),
}
NAMES = tuple(_BUILTINS)


@cache
def builtin(name: str, count: int) -> Builtin | None:
    """A test is reified by `_reif` or just by one argument more, and half-reified by `_imp`."""
    stem = name.removesuffix("_imp") if name.endswith("_imp") else name.removesuffix("_reif")
    found = _BUILTINS.get(stem)
    if not found or "r" in found.signature:
        return found if stem == name else None
    if stem != name or (count == len(found.signature) + 1 and stem.startswith(("bool_", "array_bool_"))):
        return Builtin(found.signature + "r", found.meaning, name.endswith("_imp"))
    return found
