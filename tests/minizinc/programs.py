"""Random FlatZinc, with its solutions by enumeration. The meanings are written here from MiniZinc's reference."""

import itertools
import math
import operator
from fractions import Fraction


def quotient(a, b):
    return math.trunc(Fraction(a, b)) if b else None


def power(a, b):
    return a**b if b >= 0 else quotient(1, a**-b)


def dot(weights, items):
    return sum(map(operator.mul, weights, items))


def element(index, items):
    return items[index - 1] if 1 <= index <= len(items) else None


def is_circuit(successors, first):
    node, seen = first, set()
    while node not in seen and 0 <= node - first < len(successors):
        seen.add(node)
        node = successors[node - first]
    return node == first and len(seen) == len(successors) > 1


def fits(starts, durations, demands, present, capacity):
    tasks = [task for *task, there in zip(starts, durations, demands, present) if there]
    loads = [sum(need for start, length, need in tasks if start <= t < start + length) for t in range(-30, 30)]
    return max(loads) <= capacity and all(length >= 0 and need >= 0 for _, length, need in tasks)


# The kinds of the arguments: i and b are variables, c a constant, s a set, t a table's cells; a capital is an array.
TESTS = {
    **{f"int_{op}": ("ii", getattr(operator, op)) for op in ("eq", "ne", "le", "lt")},
    **{f"bool_{op}": ("bb", getattr(operator, op)) for op in ("eq", "le", "lt", "xor")},
    "bool_not": ("bb", operator.ne),
    "int_lin_eq": ("CIc", lambda w, x, c: dot(w, x) == c),
    "int_lin_ne": ("CIc", lambda w, x, c: dot(w, x) != c),
    "int_lin_le": ("CIc", lambda w, x, c: dot(w, x) <= c),
    "bool_lin_eq": ("CBi", lambda w, x, c: dot(w, x) == c),
    "bool_lin_le": ("CBc", lambda w, x, c: dot(w, x) <= c),
    "bool_clause": ("BB", lambda positive, negative: any(positive) or not all(negative)),
    "array_bool_xor": ("B", lambda x: sum(x) % 2 == 1),
    "set_in": ("is", lambda x, values: x in values),
    "stc_all_different": ("I", lambda x: len(set(x)) == len(x)),
    "stc_table": ("It", lambda x, cells: x in [cells[at : at + len(x)] for at in range(0, len(cells), len(x))]),
    "stc_circuit": ("Ic", is_circuit),
    "stc_no_overlap": ("IIB", lambda starts, lengths, there: fits(starts, lengths, [1] * len(starts), there, 1)),
    "stc_cumulative": ("IIIBi", fits),
}
FUNCTIONS = {
    "int_abs": ("i", "i", abs),
    "int_plus": ("ii", "i", operator.add),
    "int_times": ("ii", "i", operator.mul),
    "int_min": ("ii", "i", min),
    "int_max": ("ii", "i", max),
    "int_div": ("ii", "i", quotient),
    "int_mod": ("ii", "i", lambda a, b: a - b * quotient(a, b) if b else None),
    "int_pow": ("ie", "i", power),
    "int_pow_fixed": ("ic", "i", power),
    "bool2int": ("b", "i", int),
    "bool_and": ("bb", "b", operator.and_),
    "bool_or": ("bb", "b", operator.or_),
    "bool_xor": ("bb", "b", operator.xor),
    "bool_not": ("b", "b", operator.not_),
    "array_bool_and": ("B", "b", all),
    "array_bool_or": ("B", "b", any),
    "array_int_element": ("iC", "i", element),
    "array_var_int_element": ("iI", "i", element),
    "array_var_bool_element": ("iB", "b", element),
    "array_int_maximum": ("I", "i", max),
    "array_int_minimum": ("I", "i", min),
    **{f"{name}_reif": (kinds, "b", test) for name, (kinds, test) in TESTS.items()},
}


def text_of(argument):
    if isinstance(argument, range):
        return f"{argument.start}..{argument.stop - 1}"
    if isinstance(argument, list | set):
        inside = ",".join(map(text_of, sorted(argument) if isinstance(argument, set) else argument))
        return f"[{inside}]" if isinstance(argument, list) else f"{{{inside}}}"
    return str(argument).lower()


def value_of(argument, row):
    if isinstance(argument, list):
        return [value_of(item, row) for item in argument]
    return row[argument] if isinstance(argument, str) else argument


class Program:
    """It grows by one item at a time, and `rows` always holds its solutions."""

    def __init__(self, rng):
        self.rng, self.names, self.declared, self.lines, self.rows = rng, {"i": [], "b": []}, {}, [], [{}]
        for kind in "iiibb":
            domain = [False, True] if kind == "b" else self._set(-2)
            name = self._declare(kind, domain)
            self.rows = [row | {name: value} for row in self.rows for value in domain]
        for _ in range(rng.randint(2, 8)):
            rng.choice([self._define, self._define, self._define_sum, self._constrain])()
        self.outputs = [name for name in self.declared if rng.random() < 0.6]
        self.objective = rng.choice(self.names["i"])

    def text(self, goal="satisfy"):
        variables = [
            f"var {kind}: {name}{' :: output_var' * (name in self.outputs)};" for name, kind in self.declared.items()
        ]
        return "\n".join([*variables, *self.rng.sample(self.lines, len(self.lines)), f"solve {goal};"])

    def shown(self):
        return {tuple((name, row[name]) for name in self.outputs) for row in self.rows}

    def _set(self, least):
        first = self.rng.randint(least, 1)
        values = range(first, first + self.rng.randint(2, 2 - least))
        return values if self.rng.random() < 0.7 else {*self.rng.sample(values, 2), values.stop + 1}

    def _declare(self, kind, domain):
        self.names[kind].append(name := f"{kind}{len(self.declared)}")
        self.declared[name] = "bool" if kind == "b" else "int" if domain is None else text_of(domain)
        return name

    def _argument(self, kind, length):
        rng = self.rng
        if kind.isupper() or kind == "t":
            return [
                self._argument(kind.lower().replace("t", "c"), 0) for _ in range(length * (6 if kind == "t" else 1))
            ]
        if kind in "se":
            return self._set(-2) if kind == "s" else rng.choice(self.names["i"][:3])
        if kind == "c" or rng.random() < 0.15:
            return rng.random() < 0.5 if kind == "b" else rng.randint(-2, 3)
        return rng.choice(self.names[kind])

    def _arguments(self, kinds):
        length = self.rng.randint(1, 3)
        return [self._argument(kind, length) for kind in kinds]

    def _post(self, predicate, arguments, defines=None):
        annotation = f" :: defines_var({defines})" if defines and self.rng.random() < 0.85 else ""
        self.lines.append(f"constraint {predicate}({text_of(arguments)[1:-1]}){annotation};")

    def _with_result(self, kind, function):
        """A new variable with this value, or None if that would leave too few solutions or too large numbers."""
        domain = self.rng.choice([None, range(-9, 10), self._set(-4)]) if kind == "i" else None
        pairs = [(row, value) for row in self.rows if (value := function(row)) is not None]
        kept = [(row, value) for row, value in pairs if domain is None or value in domain]
        if 4 * len(kept) < len(self.rows) or any(abs(value) > 25 for _, value in pairs):
            return None
        name = self._declare(kind, domain)
        self.rows = [row | {name: value} for row, value in kept]
        return name

    def _define(self):
        kinds, kind, function = FUNCTIONS[predicate := self.rng.choice(list(FUNCTIONS))]
        arguments = self._arguments(kinds)
        if name := self._with_result(kind, lambda row: function(*value_of(arguments, row))):
            self._post(predicate, [name, *arguments] if predicate.endswith("imum") else [*arguments, name], name)

    def _define_sum(self):
        (weights, items, constant), sign = self._arguments("CIc"), self.rng.choice([1, -1])
        if name := self._with_result("i", lambda row: sign * (constant - dot(weights, value_of(items, row)))):
            self._post("int_lin_eq", [[sign, *weights], [name, *items], constant], name)

    def _constrain(self):
        """A test, perhaps half-reified; or a function of an old variable, which may close a loop of definitions."""
        rng, result = self.rng, None
        if rng.random() < 0.3:
            kinds, kind, function = FUNCTIONS[predicate := rng.choice([f for f in FUNCTIONS if "imum" not in f])]
            arguments = [*self._arguments(kinds), result := self._argument(kind, 0)]
            verdicts = [function(*values[:-1]) == values[-1] for values in (value_of(arguments, r) for r in self.rows)]
        else:
            kinds, test = TESTS[predicate := rng.choice(list(TESTS))]
            arguments = self._arguments(kinds)
            verdicts = [test(*value_of(arguments, row)) for row in self.rows]
            if rng.random() < 0.4:
                predicate, arguments = f"{predicate}_imp", [*arguments, result := self._argument("b", 0)]
                verdicts = [holds or not value_of(result, row) for holds, row in zip(verdicts, self.rows)]
        if any(verdicts) or rng.random() < 0.1:
            self._post(predicate, arguments, result if isinstance(result, str) else None)
            self.rows = list(itertools.compress(self.rows, verdicts))
