"""From FlatZinc's items to a Model. Flattening gave every subexpression a variable, and this puts them back.

A defined variable gives way to its expression, unless it has a much narrower domain, or the expression is large and
read from several places.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from solver.errors import InputError, suggestion
from solver.formats.flatzinc.bounds import Bounds
from solver.formats.flatzinc.builtins import NAMES, Builtin, Misuse, Terms, builtin, linear, negation
from solver.formats.flatzinc.syntax import Call, Program, Var
from solver.formats.text import Source
from solver.model.expressions import Expr, Term
from solver.model.problem import BOOLEAN, Constraint, Model, Objective, Output, Variable

_SMALL = 3  # readings of variables, in an expression that is copied to every place that uses it
_LOOSER = 2  # times the declared range: an expression with wider bounds would widen those of all that read it
_DEEPEST = 40  # definitions within one another
_SCALARS = (Var, int, bool)
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "v": (_SCALARS, "a variable, an integer or a Boolean"),
    "r": (_SCALARS, "a variable, an integer or a Boolean"),
    "c": ((int,), "an integer"),
    "s": ((range, frozenset), "a set of integers"),
    "V": ((tuple,), "an array of variables, integers or Booleans"),
    "C": ((tuple,), "an array of integers"),
}


class Assembly:
    def __init__(self, source: Source, program: Program) -> None:
        self._source, self._program = source, program
        self._variables: list[Var] = []  # those that stay
        self._terms = Terms(Bounds(self._variables))
        self._constraints: list[Constraint] = []
        self._known: dict[Var, Term] = {}
        self._sizes: dict[Var, tuple[int, int]] = {}  # of those that give way: the readings and the depth
        self._definitions: dict[Var, int] = {}  # the number of the call
        self._readings: list[list[Var]] = []  # of each call, without the variable that it defines
        self._builtins: list[Builtin] = []
        for call in program.calls:
            self._survey(call)
        self._uses = Counter(variable for readings in self._readings for variable in readings)

    def model(self) -> Model:
        program = self._program
        for variable in program.variables:
            if variable not in self._definitions:
                self._declare(variable)
        for variable in self._in_order():
            self._define(variable, self._definitions[variable])
        defining = set(self._definitions.values())
        for number in range(len(program.calls)):
            if number not in defining:
                self._require(number, self._test(number))
        assumed, reach = self._terms.bounds.settle([each.term for each in self._constraints], set(self._definitions))
        names = {member: name for name, member in reversed(program.outputs.items())}
        variables = tuple([Variable(names.get(each, each.name), self._domain(each)) for each in self._variables])
        outputs = {name: self._output(member) for name, member in program.outputs.items()}
        listed = ", ".join(variables[v].name for v in assumed[:3]) + ", ..." * (len(assumed) > 3)
        note = f"The file leaves some variables unbounded ({listed}), so the answer is for values within ±{reach:,}."
        kept = {name for name, _ in variables}
        return Model(
            name=self._source.name,
            variables=variables,
            constraints=tuple(self._constraints),
            objectives=(Objective(program.sense == "maximize", self._term(program.objective)),) * bool(program.sense),
            definitions={name: output.term for name, output in outputs.items() if name not in kept},
            index_sets=program.arrays,
            outputs=outputs,
            unbounded=tuple(assumed),
            notes=(note,) * bool(assumed),
        )

    def _survey(self, call: Call) -> None:
        """Check the arguments, and note what the call reads and defines."""
        if not (found := builtin(call.predicate, len(call.arguments))):
            raise self._unknown(call)
        if len(call.arguments) != len(found.signature):
            raise self._source.error(f"{call.predicate} takes {len(found.signature)} arguments", call.at)
        readings = []
        for place, (letter, argument) in enumerate(zip(found.signature, call.arguments), 1):
            kind = type(argument)
            if kind not in _KINDS[letter][0] or (letter == "C" and Var in map(type, argument)):
                raise self._source.error(f"argument {place} of {call.predicate} must be {_KINDS[letter][1]}", call.at)
            if kind is Var:
                readings.append(argument)
            elif letter == "V":
                readings += [item for item in argument if type(item) is Var]
        target = call.defines or self._program.objective
        is_open = target not in self._definitions and readings.count(target) == 1
        if isinstance(target, Var) and is_open and self._gives(call, found, target):
            self._definitions[target] = len(self._readings)
            readings.remove(target)
        self._readings.append(readings)
        self._builtins.append(found)

    def _unknown(self, call: Call) -> InputError:
        name, hint = call.predicate, 'Flatten the model with --solver "$(solve-fzn --msc)".'
        if "float" in name:
            return self._source.error(f"{name} is about floats, and only integers and Booleans can be solved", call.at)
        return self._source.error(f"there is no predicate {name}", call.at, f"{suggestion(name, NAMES)} {hint}".strip())

    @staticmethod
    def _gives(call: Call, found: Builtin, target: Var) -> bool:
        """Whether the call gives the variable, which it reads once, as a function of the others."""
        arguments = call.arguments
        if "r" in found.signature:
            return arguments[found.signature.index("r")] is target and not found.implies
        if call.predicate in ("int_lin_eq", "bool_lin_eq"):
            return arguments[2] is target or any(v is target and abs(w) == 1 for w, v in zip(*arguments[:2]))
        return call.predicate in ("int_eq", "bool_eq", "bool_not")

    def _in_order(self) -> Iterator[Var]:
        """The defined variables, each after those that it reads. One that closes a loop stays a variable."""
        seen: set[Var] = set()
        for root in self._definitions:
            stack = [(root, False)]
            while stack:
                variable, ready = stack.pop()
                if ready:
                    yield variable
                elif variable not in seen and variable not in self._known:
                    seen.add(variable)
                    stack.append((variable, True))
                    for read in self._readings[self._definitions[variable]]:
                        if read not in self._known and read in seen:
                            self._declare(read)
                        elif read not in self._known:
                            stack.append((read, False))

    def _declare(self, variable: Var) -> None:
        self._known[variable] = Expr("var", len(self._variables))
        self._variables.append(variable)

    def _define(self, variable: Var, number: int) -> None:
        term = self._meaning(number, variable)
        if variable not in self._known:
            sizes = [self._sizes.get(read, (1, 0)) for read in self._readings[number]]
            size, depth = sum([size for size, _ in sizes]), 1 + max([depth for _, depth in sizes], default=0)
            if type(term) is Expr and term.op == "lookup":
                term = self._within_domain(term, variable, number)
            (low, high), uses = self._terms.bounds(term), self._uses[variable]
            as_tight = high - low <= _LOOSER * (variable.high - variable.low + 1)
            if not uses or (as_tight and depth <= _DEEPEST and (uses == 1 or size <= _SMALL)):
                self._known[variable], self._sizes[variable] = term, (size, depth)
                self._require(number, *self._domain_tests(variable, term))
                return
            variable.low, variable.high = max(variable.low, low), min(variable.high, high)
            if variable.members:
                variable.narrow(variable.members)
            self._declare(variable)
        self._require(number, Expr("eq", self._known[variable], term))

    def _within_domain(self, lookup: Expr, variable: Var, number: int) -> Expr:
        """A domain for a constant that is looked up is one for the index."""
        index, entries = lookup.args
        if Expr in map(type, entries.values()):
            return lookup
        allowed = variable.members or ()
        inside = {key: entry for key, entry in entries.items() if variable.low <= entry <= variable.high}
        inside = {key: entry for key, entry in inside.items() if entry in allowed} if allowed else inside
        if not inside:
            return lookup
        if len(inside) < len(entries):
            self._require(number, self._terms.member(index, frozenset(inside)))
        usual = next(iter(inside.values()))
        return Expr("lookup", index, {key: inside.get(key, usual) for key in entries})

    def _domain_tests(self, variable: Var, term: Term) -> list[Term]:
        if not variable.members:
            return self._terms.within(term, variable.low, variable.high)
        if type(term) is Expr and term.op == "lookup" and variable.members.issuperset(term.args[1].values()):
            return []
        return [self._terms.member(term, variable.members)]

    def _term(self, argument: Any) -> Any:
        if type(argument) is tuple:
            return tuple([self._known[item] if type(item) is Var else item for item in argument])
        return self._known[argument] if type(argument) is Var else argument

    def _meaning(self, number: int, target: Var | None = None) -> Term:
        """Of a call, apart from its result. With a `target`, the value of that variable."""
        call, (signature, meaning, _) = self._program.calls[number], self._builtins[number]
        try:
            if target and "r" not in signature:
                return self._solved(call, target)
            pairs = zip(signature, call.arguments)
            term = meaning(self._terms, *[a if k == "C" else self._term(a) for k, a in pairs if k != "r"])
        except Misuse as misuse:
            raise self._source.error(f"in {call.predicate}, {misuse}", call.at) from None
        while self._terms.guards:
            self._require(number, self._terms.guards.pop())
        return term

    def _solved(self, call: Call, target: Var) -> Term:
        if len(call.arguments) == 2:
            other = self._term(call.arguments[call.arguments[0] is target])
            return negation(other) if call.predicate == "bool_not" else other
        weights, items = [*call.arguments[0], -1], [*call.arguments[1], call.arguments[2]]
        sign = -weights.pop(place := items.index(target))
        return linear([sign * weight for weight in weights], self._term((*items[:place], *items[place + 1 :])))

    def _test(self, number: int) -> Term:
        term, (signature, _, implies) = self._meaning(number), self._builtins[number]
        if "r" not in signature:
            return term
        result = self._term(self._program.calls[number].arguments[signature.index("r")])
        if implies:
            return term if result is True else Expr("or", negation(result), term)
        return term if result is True else negation(term) if result is False else Expr("eq", result, term)

    def _require(self, number: int, *tests: Term) -> None:
        call = self._program.calls[number]
        for test in tests:
            self._constraints.append(Constraint(f"{call.predicate}[{number + 1}]", test, self._source.place(call.at)))

    def _domain(self, variable: Var) -> Sequence[int]:
        if variable.low > variable.high:
            self._constraints.append(Constraint(f"domain of {variable.name}", False, self._source.place(variable.at)))
            return range(1)
        if variable.is_bool:
            return BOOLEAN[variable.low : variable.high + 1]
        return tuple(sorted(variable.members)) if variable.members else range(variable.low, variable.high + 1)

    def _output(self, member: Var | int) -> Output:
        if not isinstance(member, Var):
            return Output(member, (member,))
        if member.is_bool:
            return Output(self._known[member], BOOLEAN)
        low, high = self._terms.bounds(term := self._known[member])
        low, high = max(low, member.low, -(2**62) + 1), min(high, member.high, 2**62 - 1)
        values = tuple(sorted(member.members)) if member.members else range(low, max(high, low) + 1)
        is_number = type(term) is Expr and term.op == "var" and not self._variables[term.args[0]].is_bool
        return Output(term if is_number else Expr("add", term, 0), values)
