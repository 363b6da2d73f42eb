"""A CP-SAT model as the text of its proto. All arithmetic is on Python ints, and is range-checked before it is sent."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from solver.backends.clauses import ClauseEncoder
from solver.errors import UnsuitableError
from solver.model.network import Network
from solver.runtime.budget import Budget
from solver.runtime.child import ensure_room

LIMIT = 2**62 - 1  # of every value and every sum
WIDE = 2**31  # CP-SAT has proved falsehoods about variables whose values reach this far
_DIGIT_BITS = 24
_MOST_TABULATED = 20_000
_MOST_ADDED = 4  # terms, from one running total to the next
_LINEAR = ("linear", "bool_", "exactly_one", "lin_max")  # the constraints that a MIP solver can be given


class Sum(NamedTuple):
    """A linear expression over the proto's variables."""

    terms: dict[int, int]
    constant: int = 0


def combine(parts: Iterable[tuple[int, Sum]], constant: int = 0) -> Sum:
    terms: dict[int, int] = {}
    for factor, part in parts:
        constant += factor * part.constant
        for index, coefficient in part.terms.items():
            terms[index] = terms.get(index, 0) + factor * coefficient
    return Sum({index: coefficient for index, coefficient in terms.items() if coefficient}, constant)


def difference(left: Sum, right: Sum) -> Sum:
    return combine([(1, left), (-1, right)])


def indicator(literal: int) -> Sum:
    """1 if the literal holds, else 0. The literal n is the proto's variable n - 1."""
    return Sum({literal - 1: 1}) if literal > 0 else Sum({-literal - 1: -1}, 1)


def references(literals: Iterable[int]) -> list[int]:
    return [literal - 1 if literal > 0 else literal for literal in literals]


def domain_of(values: Iterable[int]) -> list[int]:
    """A set of integers as CP-SAT writes it: the two ends of each run."""
    ends: list[int] = []
    for value in sorted(set(values)):
        if ends and ends[-1] == value - 1:
            ends[-1] = value
        else:
            ends += (value, value)
    return ends


def complement(domain: Sequence[int]) -> list[int]:
    ends = [-LIMIT, *(end + (1 if place % 2 else -1) for place, end in enumerate(domain)), LIMIT]
    return [end for low, high in zip(ends[::2], ends[1::2]) if low <= high for end in (low, high)]


def _in_range(magnitude: int) -> None:
    if magnitude >= LIMIT:
        raise UnsuitableError("cp-sat holds only numbers below 2^62, and this problem's can be larger")


class CpModel(ClauseEncoder):
    """Each of the network's variables is one of the proto's, its column, which holds a *code* for its position.

    The code is the position itself, unless the values are an uneven set: then it is the value, and `codes` has it.
    """

    def __init__(self, network: Network, budget: Budget) -> None:
        super().__init__(network, budget)
        self.columns: dict[int, int] = {}
        self.codes: dict[int, Sequence[int]] = {}
        self.bounds: list[tuple[int, int]] = []
        self._lines: list[str] = []
        self.constraints = 0
        self._values: dict[int, Sum] = {}
        self._literals: dict[int, Sequence[int]] = {}
        self._tests: dict[tuple, int] = {}
        self._singles: dict[tuple, Sum] = {}
        self._totals: dict[tuple, Sum] = {}  # each bounded sum so far, by its terms, in its shortest form
        self.is_linear = True
        self.plain_sums = self.conditional_sums = (
            0  # constraints on several variables. A relaxation sees the first kind
        )
        self.has_wide_variables = False
        self.true = self.variable([1, 1]) + 1

    def variable(self, domain: Sequence[int]) -> int:
        _in_range(max(-domain[0], domain[-1]))
        self.has_wide_variables |= max(-domain[0], domain[-1]) >= WIDE
        self.bounds.append((domain[0], domain[-1]))
        self._lines.append(f"variables{{domain:{list(domain)}}}")
        return len(self.bounds) - 1

    def fresh(self) -> int:
        return self.variable([0, 1]) + 1

    def integer(self, low: int, high: int) -> Sum:
        offset = low if max(-low, high) >= WIDE else 0  # timestamps are large, but their range is not
        return Sum({self.variable([low - offset, high - offset]): 1}, offset)

    def declare(self, variable: int) -> int:
        values = self.network.values[variable]
        uneven = not isinstance(values, range) and len(values) > 2 and len(set(values)) == len(values)
        if uneven and max(map(abs, values)) < WIDE:
            self.codes[variable] = values
        domain = domain_of(values) if variable in self.codes else [0, len(values) - 1]
        self.columns[variable] = self.variable(domain)
        return self.columns[variable]

    def value(self, variable: int) -> Sum:
        """What a Formula reads."""
        values = self.network.values[variable]
        if len(values) == 1:
            return Sum({}, values[0])
        if variable not in self._values:
            code = Sum({self.columns[variable]: 1})
            if isinstance(values, range) or len(values) == 2:
                code = combine([(values[1] - values[0], code)], values[0])
            elif max(values) - min(values) >= WIDE:
                code = combine((value, indicator(self.test(code, [p, p]))) for p, value in enumerate(values))
            elif variable not in self.codes:
                code = self.lookup(code, values)
            self._values[variable] = code
        return self._values[variable]

    def is_read(self, variable: int) -> bool:
        return variable in self._values

    def literals(self, variable: int) -> Sequence[int]:
        if variable not in self._literals:
            self._literals[variable] = self._spell_out(variable)
        return self._literals[variable]

    def _spell_out(self, variable: int) -> Sequence[int]:
        size = len(self.network.values[variable])
        if size == 1:
            return [self.true]
        column, codes = self.columns[variable], self.codes.get(variable, range(size))
        if size == 2:
            return [-column - 1, column + 1]
        if self.is_read(variable):
            literals = [self.test(Sum({column: 1}), [code, code]) for code in codes]
        else:  # one equation, which presolve drops along with the column
            literals = [self.fresh() for _ in codes]
            self.restrict(combine([*zip(codes, map(indicator, literals)), (-1, Sum({column: 1}))]), [0, 0])
        self.exactly_one(literals)
        return literals

    def exactly_one(self, literals: Sequence[int]) -> None:
        self.post(f"exactly_one{{literals:{references(literals)}}}")

    def post(self, body: str, when: Sequence[int] = ()) -> int:
        """Add a constraint that holds when all of some literals do, and return its number."""
        guard = f"enforcement_literal:{references(when)} " if when else ""
        self._lines.append(f"constraints{{{guard}{body}}}")
        self.constraints += 1
        self.is_linear &= body.startswith(_LINEAR)
        self.tick(50)
        return self.constraints - 1

    def span(self, expression: Sum) -> tuple[int, int]:
        """The least and the greatest value."""
        low = high = expression.constant
        for index, coefficient in expression.terms.items():
            ends = self.bounds[index]
            low += coefficient * ends[coefficient < 0]
            high += coefficient * ends[coefficient > 0]
        return low, high

    def checked(self, expression: Sum) -> Sum:
        _in_range(self._magnitude(expression))
        return expression

    def _magnitude(self, expression: Sum) -> int:
        sizes = (abs(c) * max(1, -self.bounds[i][0], self.bounds[i][1]) for i, c in expression.terms.items())
        return abs(expression.constant) + sum(sizes)

    def digits(self, expression: Sum) -> list[tuple[int, Sum]]:
        """Place values and digits that add up to the expression, the highest first; only that one can be negative.

        An expression that CP-SAT can hold is its own only digit. Others are written out as in long addition.
        """
        place, lower = 1, list[tuple[int, Sum]]()
        excess = max(map(abs, expression.terms.values()), default=0).bit_length() - _DIGIT_BITS
        for shift in range(excess if self._magnitude(expression) >= LIMIT else 0, 0, -_DIGIT_BITS):
            base, (terms, constant) = 2 ** min(shift, _DIGIT_BITS), expression
            rest = Sum({index: c % base for index, c in terms.items() if c % base}, constant % base)
            carry, digit = self.integer(*(end // base for end in self.span(rest))), self.integer(0, base - 1)
            self.restrict(combine([(1, rest), (-base, carry), (-1, digit)]), [0, 0])
            expression = combine(
                [(1, Sum({index: c // base for index, c in terms.items()})), (1, carry)], constant // base
            )
            lower.insert(0, (place, digit))
            place *= base
        return [(place, self.checked(expression)), *lower]

    def same_sign(self, expression: Sum) -> Sum:
        """An expression that CP-SAT can hold, and that is negative, zero or positive just where this one is."""
        (_, highest), *lower = self.digits(expression)
        if not lower:
            return highest
        return combine([(2, highest), (1, indicator(self.test(combine((1, digit) for _, digit in lower), [1, LIMIT])))])

    def text(self, field: str, *expressions: Sum) -> str:
        return " ".join(
            f"{field}{{vars:{list(terms)} coeffs:{list(terms.values())} offset:{constant}}}"
            for terms, constant in map(self.checked, expressions)
        )

    def restrict(self, expression: Sum, domain: Sequence[int], when: Sequence[int] = ()) -> None:
        terms, constant = self.checked(expression)
        ends = [end - constant for end in self._clip(expression, domain)]
        if not ends:
            self.clauses.append([-literal for literal in when])
        elif terms:
            self.plain_sums += len(terms) > 1 and not when
            self.conditional_sums += len(terms) > 1 and bool(when)
            self.post(f"linear{{vars:{list(terms)} coeffs:{list(terms.values())} domain:{ends}}}", when)

    def test(self, expression: Sum, domain: Sequence[int]) -> int:
        """A literal that holds exactly when the expression is in the domain."""
        inside = self._clip(self.checked(expression), domain)
        outside = self._clip(expression, complement(inside))
        if not inside or not outside:
            return self.true if inside else -self.true
        if len(expression.terms) == 1 and self.bounds[index := next(iter(expression.terms))] == (0, 1):
            off, on = (
                any(low <= value <= high for low, high in zip(inside[::2], inside[1::2]))
                for value in (expression.constant, expression.constant + expression.terms[index])
            )
            return (self.true if on else -self.true) if on == off else index + 1 if on else -index - 1
        key = (*expression.terms.items(), *(end - expression.constant for end in inside))
        if key not in self._tests:
            self._tests[key] = literal = self.fresh()
            self.restrict(expression, inside, [literal])
            self.restrict(expression, outside, [-literal])
        return self._tests[key]

    def affine(self, expression: Sum) -> Sum:
        """The same value over one variable at most, which is all that most constraints take."""
        if len(expression.terms) <= 1:
            return expression
        terms = Sum(expression.terms)
        if (key := tuple(terms.terms.items())) not in self._singles:
            self._singles[key] = single = self.integer(*self.span(terms))
            self.restrict(difference(terms, single), [0, 0])
        return combine([(1, self._singles[key])], expression.constant)

    def running_total(self, expression: Sum) -> Sum:
        """The same value. If it only adds a few terms to an earlier sum, both get a variable."""
        terms = tuple(expression.terms.items())
        if self._magnitude(expression) >= WIDE:
            return expression
        if terms not in self._totals:
            self._totals[terms] = Sum(expression.terms)
            for cut in range(len(terms) - 1, max(len(terms) - _MOST_ADDED, 2) - 1, -1):
                if earlier := self._totals.get(terms[:cut]):
                    self._totals[terms[:cut]] = earlier = self.affine(earlier)
                    self._totals[terms] = self.affine(combine([(1, earlier), (1, Sum(dict(terms[cut:])))]))
                    break
        return combine([(1, self._totals[terms])], expression.constant)

    def element(self, index: Sum, choices: Sequence[Sum], low: int, high: int) -> Sum:
        result = self.integer(low, high)
        self._post_element(index, self.text("exprs", *map(self.affine, choices)), result)
        return result

    def _post_element(self, index: Sum, choices: str, result: Sum) -> None:
        heads = f"{self.text('linear_index', self.affine(index))} {self.text('linear_target', result)}"
        self.post(f"element{{{heads} {choices}}}")

    def lookup(self, index: Sum, entries: Sequence[int]) -> Sum:
        """A matrix becomes a table. Through one flat index, only bounds would reach its row and column."""
        result = self.checked(self.integer(min(entries), max(entries)))
        axes = [range(self.bounds[v][0], self.bounds[v][1] + 1) for v in index.terms]
        if len(axes) != 2 or len(axes[0]) * len(axes[1]) > min(2 * len(entries), _MOST_TABULATED):
            self._post_element(index, " ".join([f"exprs{{offset:{entry:d}}}" for entry in entries]), result)
            return result
        (x, a), (y, b) = index.terms.items()
        cells = ((i, j, a * i + b * j + index.constant) for i, j in product(*axes))
        values = [v for i, j, at in cells if 0 <= at < len(entries) for v in (i, j, int(entries[at]))]
        self.post(f"table{{{self.text('exprs', Sum({x: 1}), Sum({y: 1}), result)} values:{values}}}")
        return result

    def flush(self) -> str:
        """The text of all that was added since the last flush."""
        clauses, self.clauses = self.clauses, []
        for clause in clauses:
            self.post(f"bool_or{{literals:{references(clause)}}}")
        lines, self._lines = self._lines, []
        if len(lines) > 1000:
            ensure_room(self.budget, sum(map(len, lines)))
        return "\n".join(lines)

    def _clip(self, expression: Sum, domain: Sequence[int]) -> list[int]:
        least, most = self.span(expression)
        runs = ((max(low, least), min(high, most)) for low, high in zip(domain[::2], domain[1::2]))
        return [end for low, high in runs if low <= high for end in (low, high)]
