"""Arithmetic and logic on terms: constants fold, and the rest becomes Exprs.

A part that mentions a variable is dropped only if it cannot be undefined.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from fractions import Fraction
from typing import Any

from solver.constraints import GLOBALS
from solver.model.expressions import Expr, Term, operands
from solver.model.problem import Variable
from solver.spec.documents.scalars import describe, exact
from solver.spec.errors import SpecError, Undefined
from solver.spec.expressions.spellings import Spellings
from solver.spec.expressions.values import NUMBERS, SCALARS, TERMS, Choice, Family, Filtered
from solver.spec.limits import BITS, Meter, too_many_digits

UNDEFINED = Expr("undefined")
_TESTS = frozenset(("eq", "ne", "lt", "le", "not", "and", "or", "in", *GLOBALS))
_DIVISIONS: dict[str, Callable[[Any, Any], Any]] = {"div": Fraction, "floordiv": operator.floordiv, "mod": operator.mod}


class Terms:
    """The variables of one spec, and the operators over them."""

    def __init__(self, spellings: Spellings) -> None:
        self.spellings = spellings
        self.meter = Meter()
        self.variables = spellings.variables
        self.exprs: list[Expr] = []  # the one Expr of each variable
        self.listed: set[str] = set()  # the text in any domain
        self.textual: set[Expr] = set()  # the variables whose values are all text
        self._picks_text: dict[Expr, Any] = {}  # terms that may give text, each with its numeric form once it is made
        self._all_text: dict[int, bool] = {}  # by the identity of a domain, which a family shares

    def declare(self, variable: Variable) -> Expr:
        expr = Expr("var", len(self.variables))
        self.variables.append(variable)
        self.exprs.append(expr)
        if not isinstance(values := variable.values, range):
            if id(values) not in self._all_text:
                words = [value for value in values if isinstance(value, str)]
                self.listed.update(words)
                self._all_text[id(values)] = len(words) == len(values)
            if self._all_text[id(values)]:
                self.textual.add(expr)
            if self.spellings.cells and "cell" in self.spellings.kinds(values):
                self._picks_text[expr] = None
        return expr

    def is_constant(self, value: Any) -> bool:
        """Whether `value` is a scalar or nested tuples of scalars."""
        if type(value) is not tuple:
            return type(value) in SCALARS
        self.meter.spend(len(value))
        return SCALARS.issuperset(map(type, value)) or all(map(self.is_constant, value))

    def term(self, value: Any) -> Term:
        if type(value) in TERMS or self.is_constant(value):
            return value
        if isinstance(value, Choice):
            return Expr("lookup", value.key, {key: self.term(option) for key, option in value.options.items()})
        raise SpecError(f"expected one value, but this is {describe(value)}")

    def number(self, value: Any) -> Any:
        """`value` as a term that gives only numbers. Text is an error only where it can be picked."""
        if type(value) in NUMBERS or (
            type(value) is Expr and value not in self.textual and value not in self._picks_text
        ):
            return value
        if type(value) is Expr:
            if value not in self._picks_text:
                raise self._text_variable(value, "a number")
            self._picks_text[value] = self._picks_text[value] or self.spellings.mapped(value, self.number)
            return self._picks_text[value]
        if type(value) is str and value in self.spellings.cells:
            return self.spellings.number(value)
        if type(value) is Choice:
            picked = self.select(value.key, self.spellings.reachable(value.key, value.options))
            if type(picked) is Expr:
                return self.number(picked)
        hint = "Index it, or use sum()." if isinstance(value, tuple | Family | Choice) else ""
        if value is None or isinstance(value, str):
            hint = "If it comes from the data, put a number there, or test for it first."
        raise SpecError(f"expected a number, but this is {describe(value)}", hint)

    def _text_variable(self, expr: Expr, wanted: str) -> SpecError:
        name, values = self.variables[expr.args[0]]
        return SpecError(f"the values of {name} are text, not {wanted}", f"Compare it, as in {name} == {values[0]}.")

    def add(self, values: Iterable[Any]) -> Any:
        terms: list[Expr] = []
        constant: int | Fraction = 0
        for value in values:
            if type(value) is int:
                constant += value
            elif type(value := self.number(value)) is Expr:
                terms.append(value)
            else:
                constant = exact(constant + value)
        if constant:
            constant = exact(constant)
            return Expr("add", *terms, constant) if terms else constant
        return Expr("add", *terms) if terms else 0

    def neg(self, value: Any) -> Any:
        value = self.number(value)
        return Expr("neg", value) if type(value) is Expr else -value

    def abs(self, value: Any) -> Any:
        value = self.number(value)
        return Expr("abs", value) if type(value) is Expr else abs(value)

    def mul(self, left: Any, right: Any) -> Any:
        if type(left) is tuple and type(right) is int:
            self.meter.spend(max(len(left), 1) * max(right, 0))
            return left * max(right, 0)
        left, right = self.number(left), self.number(right)
        return Expr("mul", left, right) if type(left) is Expr or type(right) is Expr else exact(left * right)

    def divide(self, op: str, left: Any, right: Any) -> Any:
        left, right = self.number(left), self.number(right)
        if right == 0:
            raise Undefined("division by zero")
        if type(left) is Expr or type(right) is Expr:
            return Expr(op, left, right)
        return exact(_DIVISIONS[op](left, right))

    def power(self, base: Any, exponent: Any) -> Any:
        base, exponent = self.number(base), self.number(exponent)
        if type(exponent) is Expr:
            return Expr("pow", base, exponent)
        if type(exponent) is Fraction:
            raise SpecError("an exponent must be a whole number", "Arithmetic is exact, so it has no roots.")
        bits = 1 if type(base) is Expr else max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
        if bits * abs(exponent) > BITS:
            raise too_many_digits()
        if type(base) is Expr:
            return Expr("pow", base, exponent)
        if base == 0 and exponent < 0:
            raise Undefined("division by zero")
        return exact(Fraction(base) ** exponent)

    def condition(self, value: Any) -> Expr | bool:
        """`value` as a test, by Python's rules of truth."""
        if self.spellings.cells and (type(value) is str or (type(value) is Expr and value in self._picks_text)):
            value = self.spellings.mapped(value, self.spellings.unless_name)
        if type(value) is Expr:
            if value in self.textual:
                raise self._text_variable(value, "true or false")
            return value
        if isinstance(value, Choice):
            return self.distribute(value, self.condition)
        if isinstance(value, Family | Filtered) or (type(value) is tuple and Expr in map(type, value)):
            raise SpecError(f"expected true or false, but this is {describe(value)}", "Use all() or any().")
        return bool(value)

    def negate(self, value: Any) -> Expr | bool:
        value = self.condition(value)
        return Expr("not", value) if type(value) is Expr else not value

    def connect(self, op: str, values: Iterable[Any]) -> Expr | bool:
        """`and` or `or`. Like Python, it stops taking from `values` at a constant that decides the result."""
        decisive = op == "or"
        terms: list[Any] = []
        try:
            for value in values:
                value = self.condition(value)
                if type(value) is Expr:
                    terms.append(value)
                elif value is decisive:
                    return Expr(op, *terms, value) if any(map(self.is_partial, terms)) else value
        except Undefined:
            if not terms:
                raise
            terms.append(UNDEFINED)
        if len(terms) == 1 and terms[0].op in _TESTS:  # anything else still has to become true or false
            return terms[0]
        return Expr(op, *terms) if terms else not decisive

    def branch(self, condition: Any, then: Any, otherwise: Any) -> Any:
        if type(condition) is not Expr:
            return then if condition else otherwise
        if type(then) in TERMS and type(otherwise) in TERMS:
            return self._picking(Expr("if", condition, then, otherwise), (then, otherwise))
        options = {key: value for key, value in ((True, otherwise), (False, then)) if value is not UNDEFINED}
        return Choice(Expr("not", condition), options)

    def select(self, key: Expr, options: dict[Any, Any]) -> Expr | Choice:
        """The option that `key` picks."""
        self.meter.spend(len(options))
        if self.spellings.cells and (change := self.spellings.clash([self.spellings.outcomes(key), options])):
            key, options = self.spellings.mapped(key, change), {change(k): option for k, option in options.items()}
        if not TERMS.issuperset(map(type, options.values())):
            return Choice(key, options)
        return self._picking(Expr("lookup", key, options), options.values())

    def _picking(self, expr: Expr, options: Collection[Term]) -> Expr:
        if str in map(type, options) or (self._picks_text and not self._picks_text.keys().isdisjoint(options)):
            self._picks_text[expr] = None
        return expr

    def distribute(self, choice: Choice, operation: Callable[[Any], Any]) -> Any:
        """Apply `operation` to each option. One on which it is undefined is dropped, so picking it is undefined."""
        results, failure = {}, None
        for key, option in choice.options.items():
            try:
                results[key] = operation(option)
            except Undefined as undefined:
                failure = failure or undefined
        if failure and not results:
            raise failure
        return self.select(choice.key, results)

    def strictly(self, items: Sequence[Any], test: Expr | bool) -> Expr | bool:
        """`test`, but undefined whenever one of `items` is: Python evaluates a whole list before it looks inside."""
        partial = [item for item in items if self.is_partial(item)]
        return Expr("and", *(Expr("eq", item, item) for item in partial), test) if partial else test

    def is_partial(self, root: Any) -> bool:
        """Whether some assignment may leave `root` undefined."""
        if type(root) is not Expr or root.op == "var":
            return False
        seen, stack = {root}, [root]
        while stack:
            expr = stack.pop()
            if expr.op in ("undefined", "pow") or (expr.op in _DIVISIONS and type(expr.args[1]) is Expr):
                return True
            if expr.op == "lookup" and not self._covers(*expr.args):
                return True
            fresh = {term for term in operands(expr) if isinstance(term, Expr)} - seen
            seen |= fresh
            stack += fresh
        self.meter.spend(len(seen))
        return False

    def _covers(self, key: Expr, options: dict[Any, Any]) -> bool:
        return key.op == "var" and all(value in options for value in self.variables[key.args[0]].values)


def never_holds(guard: Any) -> bool:
    """Whether `guard` is false wherever it is defined."""
    return type(guard) is Expr and guard.op == "and" and guard.args[-1] is False


def defined(code: Callable[[Any], Any], argument: Any) -> Any:
    """What `code` gives, or UNDEFINED. For code behind a test of variables, which may never reach it."""
    try:
        return code(argument)
    except Undefined:
        return UNDEFINED
