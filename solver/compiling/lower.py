"""From the user's expressions to integer Nodes."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import lcm, prod
from typing import Any, NamedTuple

from solver.compiling.domains import Domains, is_number
from solver.compiling.nodes import MAX_BITS, Builder, conjuncts, variables_in
from solver.compiling.quantities import UNDEFINED, Arithmetic, Quantity
from solver.compiling.tabulate import distinct_values
from solver.constraints import GLOBALS
from solver.errors import InputError, Place
from solver.model.expressions import Expr, Term, Value, operands
from solver.model.formula import Node, Operand
from solver.model.network import Kind

MAX_DIVISORS = 2**20


class Item(NamedTuple):
    """A constraint, or a term of an objective."""

    term: Term
    weight: int | Fraction | None = None  # None for a constraint; 0 if the term need only be defined
    name: str = ""
    place: Place | None = None


class LoweredItem(NamedTuple):
    parts: list[tuple[Operand, Kind]]  # tests that must hold, and the numerator of the cost if there is one
    denominator: int = 1


def shared_expressions(terms: Iterable[Term]) -> set[Expr]:
    """The expressions that are used more than once."""
    seen: set[Expr] = set()
    shared = set()
    stack = list(terms)
    while stack:
        term = stack.pop()
        if isinstance(term, Expr) and term.op != "var":
            if term in seen:
                shared.add(term)
            else:
                seen.add(term)
                stack += operands(term)
    return shared


class Lowering:
    """Lowers each expression once. One that is `shared` stays a node of its own, if it has `keep_from` operands."""

    def __init__(self, build: Builder, domains: Domains, shared: Collection[Expr] = (), keep_from: int = 2) -> None:
        self.build = build
        self.arithmetic = Arithmetic(self.build)
        self._domains = domains
        self._shared = shared
        self._keep_from = keep_from
        self._lowered: dict[Expr | int, Quantity] = {}  # variables go by their number

    def item(self, item: Item) -> LoweredItem:
        try:
            if item.weight is None:
                return LoweredItem([(test, Kind.HARD) for test in self._conditions(item.term)])
            return self._cost(self.number(item.term), wanted=bool(item.weight))
        except InputError as error:
            raise InputError(f"in {item.name or 'the objective'}: {error.message}", item.place, error.hint) from None

    def _conditions(self, term: Term) -> list[Operand]:
        """Tests that all hold exactly where `term` is defined and true."""
        if isinstance(term, Expr) and term.op == "and" and term not in self._shared:
            return [test for part in term.args for test in self._conditions(part)]
        if isinstance(term, Expr) and (kind := GLOBALS.get(term.op)):
            args, defined, sound = kind.lower(self, term.args)
            items = kind.items(args)
            whole = any(isinstance(item, Node) for item in items) and (len(items) > 2 or kind.tasks(args))
            tests = [self.build.make(term.op, args)] if whole else kind.pieces(self.build, args)
            return list(conjuncts(self.build.all((defined, sound, *tests))))
        quantity = self.quantity(term)
        return [*conjuncts(quantity.defined), *conjuncts(self.arithmetic.truth(quantity))]

    def _cost(self, number: Quantity, wanted: bool) -> LoweredItem:
        numerator, denominator, _, defined = number
        conditions = [(test, Kind.HARD) for test in conjuncts(defined)]
        if not wanted:
            return LoweredItem(conditions)
        if isinstance(denominator, Node):
            multiple = self._common_multiple(denominator)
            numerator, denominator = self.build.floordiv(self.build.mul(multiple, numerator), denominator), multiple
        return LoweredItem([*conditions, (numerator, Kind.COST)], denominator)

    def _common_multiple(self, divisor: Node) -> int:
        scope = variables_in(divisor)
        divisors: Sequence[int] = range(max(divisor.low, 1), divisor.high + 1)
        if prod(self._domains.sizes[v] for v in scope) <= MAX_DIVISORS:
            divisors = distinct_values(divisor, scope, self._domains.values)
        multiple = 1
        for value in divisors:
            multiple = lcm(multiple, value)
            if multiple.bit_length() > MAX_BITS // 2:
                raise InputError(
                    "the objective divides by something that has too many values to keep the quotients exact",
                    hint="Round the quotient with //, as in 1000 * a // b, or narrow the divisor's domain.",
                )
        return multiple

    def quantity(self, term: Term) -> Quantity:
        if not isinstance(term, Expr):
            if is_number(term):
                return Quantity(term.numerator, term.denominator)
            return Quantity(0, code=self._domains.code(term))
        key = term.args[0] if term.op == "var" else term
        quantity = self._lowered.get(key)
        if quantity is None:
            quantity = self._lowered[key] = self._operation(term.op, term.args)
            if term in self._shared:
                self._keep(quantity.numerator)
                self._keep(quantity.defined)
        return quantity

    def _keep(self, node: Operand) -> None:
        if isinstance(node, Node) and len(node.args[1] if node.op == "linear" else node.args) >= self._keep_from:
            self.build.kept.add(node)

    def number(self, term: Term) -> Quantity:
        return self.arithmetic.number(self.quantity(term))

    def _operation(self, op: str, args: tuple[Any, ...]) -> Quantity:
        build, arithmetic = self.build, self.arithmetic
        match op:
            case "var":
                return self._variable(args[0])
            case "eq" | "ne":
                values = [self.quantity(arg) for arg in args]
                return Quantity(getattr(build, op)(*arithmetic.keys(values)), defined=arithmetic.all_defined(values))
            case "not":
                value = self.quantity(args[0])
                return Quantity(build.negation(arithmetic.truth(value)), defined=value.defined)
            case "and" | "or":
                return self._connective(op, [self.quantity(arg) for arg in args])
            case "if":
                return self._conditional(*[self.quantity(arg) for arg in args])
            case "lookup":
                return self._lookup(self.quantity(args[0]), args[1])
            case "in":
                return self._membership([self.quantity(arg) for arg in args[0]], args[1])
            case _ if op in GLOBALS:
                lowered, defined, sound = GLOBALS[op].lower(self, args)
                return Quantity(build.all((sound, *GLOBALS[op].pieces(build, lowered))), defined=defined)
            case "undefined":
                return UNDEFINED
        return self._numeric(op, [self.number(arg) for arg in (self._addends(args) if op == "add" else args)])

    def _addends(self, terms: Sequence[Term]) -> list[Term]:
        """Open nested sums first: `a + b + c + ...` would otherwise be flattened once for each term."""
        found, stack = [], list(reversed(terms))
        while stack:
            term = stack.pop()
            if isinstance(term, Expr) and term.op == "add" and term not in self._shared:
                stack += reversed(term.args)
            else:
                found.append(term)
        return found

    def _numeric(self, op: str, numbers: list[Quantity]) -> Quantity:
        build, arithmetic = self.build, self.arithmetic
        match op:
            case "add" | "neg":
                sign = 1 if op == "add" else -1
                return arithmetic.homogeneous(lambda terms: build.linear([(sign, term) for term in terms]), numbers)
            case "abs":
                return arithmetic.homogeneous(lambda terms: build.abs(*terms), numbers)
            case "min" | "max":
                return arithmetic.homogeneous(getattr(build, op), numbers)
            case "lt" | "le":
                return Quantity(
                    getattr(build, op)(*arithmetic.common(numbers)[0]), 1, 0, arithmetic.all_defined(numbers)
                )
        return getattr(arithmetic, op)(*numbers)

    def _variable(self, number: int) -> Quantity:
        coding = self._domains.codings[number]
        node = self.build.variable(number, coding.integers)
        if coding.mixed:
            options = [self.quantity(value) for value in self._domains.variables[number].values]
            return self.arithmetic.select(options, lambda entries: self.build.element(node, entries))
        return Quantity(node, coding.denominator) if coding.denominator else Quantity(0, code=node)

    def _connective(self, op: str, values: list[Quantity]) -> Quantity:
        build = self.build
        tests = [self.arithmetic.truth(value) for value in values]
        defined: Operand = 1
        for value, test in zip(reversed(values), reversed(tests)):
            if defined != 1:  # the rest matters only if this argument does not settle the answer
                defined = build.implies(test, defined) if op == "and" else build.any((test, defined))
                build.kept.add(defined)
            if value.defined != 1:
                defined = build.all((value.defined, defined))
        return Quantity(build.all(tests) if op == "and" else build.any(tests), defined=defined)

    def _conditional(self, condition: Quantity, *branches: Quantity) -> Quantity:
        test = self.arithmetic.truth(condition)
        chosen = self.arithmetic.select(branches, lambda pair: self.build.choose(test, *pair))
        return chosen._replace(defined=self.arithmetic.all_defined((condition, chosen)))

    def _keyed(self, value: Quantity, constants: Collection[Value]) -> tuple[Operand, dict[Value, Any]]:
        """An integer for `value`, and one for each constant: the two are equal where the values are."""
        build = self.build
        listed = [self.quantity(constant) for constant in constants]
        if isinstance(value.denominator, Node):
            denominator = self.arithmetic.common([Quantity(0), *listed])[1]
            scaled = build.mul(value.numerator, denominator)
            exact = build.any((build.ne(value.code, 0), build.eq(build.mod(scaled, value.denominator), 0)))
            unlisted = 1 + max((self._domains.code(c) for c in constants if not is_number(c)), default=0)
            code = build.choose(exact, value.code, unlisted)
            value = Quantity(build.floordiv(scaled, value.denominator), denominator, code)
        key, *keys = self.arithmetic.keys([value, *listed])
        return key, dict(zip(constants, keys))

    def _lookup(self, index: Quantity, entries: dict[Value, Term]) -> Quantity:
        if not entries:
            return UNDEFINED
        build = self.build
        if index[1:3] == (1, 0) and {*map(type, entries), *map(type, entries.values())} == {int}:  # data can be long
            numbers: dict[Any, Any] = entries
            first, last = min(numbers), max(numbers)
            if last - first + 1 == len(numbers):
                inside = build.all((index.defined, build.le(first, index.numerator), build.le(index.numerator, last)))
                return Quantity(build.lookup(index.numerator, numbers), defined=inside)
        key, keys = self._keyed(index, entries)
        options = [self.quantity(entry) for entry in entries.values()]

        def pick(column: Sequence[Operand]) -> Operand:
            return column[0] if len(set(column)) == 1 else build.lookup(key, dict(zip(keys.values(), column)))

        chosen = self.arithmetic.select(options, pick)
        found = build.member([key], zip(keys.values()))
        denominator = build.max((chosen.denominator, 1))
        return chosen._replace(denominator=denominator, defined=build.all((index.defined, found, chosen.defined)))

    def _membership(self, values: list[Quantity], rows: frozenset[tuple[Value, ...]]) -> Quantity:
        # Sorted, so that codes do not depend on the hashes of text.
        columns = [self._keyed(value, sorted({row[i] for row in rows}, key=repr)) for i, value in enumerate(values)]
        coded = (tuple(keys[item] for item, (_, keys) in zip(row, columns)) for row in rows)
        test = self.build.member([key for key, _ in columns], coded)
        return Quantity(test, defined=self.arithmetic.all_defined(values))
