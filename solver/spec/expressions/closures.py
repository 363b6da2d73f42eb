"""Compiles a syntax tree to a closure over the loop names, so that a family's expression is parsed only once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from solver.errors import suggestion
from solver.model.expressions import Expr
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe
from solver.spec.errors import SpecError, Undefined
from solver.spec.expressions.loops import Loops
from solver.spec.expressions.namespace import Namespace
from solver.spec.expressions.positions import IndexSite, is_position
from solver.spec.expressions.syntax import Syntax, too_deep
from solver.spec.expressions.terms import UNDEFINED, defined, never_holds
from solver.spec.expressions.values import Choice, Code, Env, Family, Filtered, Guarded, Pending, Record
from solver.spec.limits import EXPRESSION_DEPTH

Names = frozenset[str]
_QUANTIFIERS = {"all": "and", "any": "or"}
_VIEWS: dict[str, Callable[[Record], Any]] = {"keys": Record.keys, "values": Record.values, "items": Record.items}


def applied(token: int, function: Callable[..., Any], *codes: Code) -> Code:
    """`function` of what `codes` give, with its errors placed at `token`."""
    if len(codes) == 2:  # the commonest case, which is faster without a list
        left, right = codes

        def binary(env: Env) -> Any:
            try:
                return function(left(env), right(env))
            except SpecError as error:
                raise error.at(token) from None

        return binary

    def general(env: Env) -> Any:
        try:
            return function(*[code(env) for code in codes])
        except SpecError as error:
            raise error.at(token) from None

    return general


def tuple_of(codes: Sequence[Code]) -> Code:
    return lambda env: tuple([code(env) for code in codes])


def _constant(value: Any) -> Code:
    return lambda env: value


def _environment(env: Env) -> Env:
    return env


class Compiler:
    def __init__(self, namespace: Namespace) -> None:
        self.namespace, self.terms, self.containers = namespace, namespace.terms, namespace.containers
        self.depth = 0
        self.node: DocNode  # the one that is being compiled
        self._sites: list[IndexSite] = []
        self.binary: dict[str, Callable[[Any, Any], Any]] = {
            "*": self.terms.mul,
            "/": partial(self.terms.divide, "div"),
            "//": partial(self.terms.divide, "floordiv"),
            "%": partial(self.terms.divide, "mod"),
            "**": self.terms.power,
            "..": self._span,
        }
        self.kinds: dict[str, Callable[..., Code]] = {
            "constant": lambda syntax, names, value: _constant(namespace.undated(value)),
            "name": self._name,
            "or": self._connective,
            "and": self._connective,
            "compare": self._compare,
            "sum": self._sum,
            "binary": self._binary,
            "not": lambda syntax, names, operand: applied(syntax.token, self.terms.negate, self.code(operand, names)),
            "sign": self._sign,
            "if": self._if,
            "list": self._list,
            "set": self._list,
            "generator": lambda syntax, names, *_: self._collect(syntax, names, syntax, False),
            "collect": self._collect,
            "index": self._index,
            "field": self._field,
            "slice": self._slice,
            "call": self._call,
        }

    def code(self, syntax: Syntax, names: Names) -> Code:
        """Compile `syntax`, in which `names` are loop names."""
        if self.depth > EXPRESSION_DEPTH:
            raise too_deep(syntax.token)
        self.depth += 1
        try:
            return self.kinds[syntax.kind](syntax, names, *syntax.parts)
        except SpecError as error:
            raise error.at(syntax.token) from None
        finally:
            self.depth -= 1

    def site(self, node: DocNode, token: int | None, indices: Sequence[Syntax], names: Names) -> IndexSite | None:
        """A check that this index is not ambiguous; None if no table of the data has numbered rows."""
        if not self.namespace.is_numbered:
            return None
        positional = [is_position(index, names) for index in indices]
        self._sites.append(IndexSite(self.terms.spellings, node, token, positional))
        return self._sites[-1]

    def refuse_ambiguities(self) -> None:
        """Raise the first ambiguity that remains. Call it last, since a later value of an index can settle one."""
        if error := next((error for site in self._sites for error in site.ambiguities.values() if error), None):
            raise error

    def _span(self, low: Any, high: Any) -> Any:
        high = self.terms.spellings.number(high)
        return self.namespace.functions.range(low, high + 1 if isinstance(high, int) else high)

    def index_code(self, syntax: Syntax, names: Names) -> Code:
        """As an index, an unknown word is text: color[WA]."""
        return _constant(syntax.parts[0]) if self._is_unknown(syntax, names) else self.code(syntax, names)

    def _is_unknown(self, syntax: Syntax, names: Names) -> bool:
        return syntax.kind == "name" and syntax.parts[0] not in names and not self.namespace.meanings(syntax.parts[0])

    def _codes(self, items: Sequence[Syntax], names: Names) -> list[Code]:
        return [self.code(item, names) for item in items]

    def _name(self, syntax: Syntax, names: Names, name: str) -> Code:
        if name in names:
            return itemgetter(name)
        value = self.namespace.resolve(name, names)
        if not isinstance(value, Family):
            return _constant(value)
        if value.unrollers or value.unrolling or type(value.members.get(())) is Pending:
            return applied(syntax.token, partial(self.namespace.value, value))
        return _constant(value if value.indexed else value.members[()])

    def _connective(self, syntax: Syntax, names: Names, operands: list[Syntax], _: Any) -> Code:
        codes = self._codes(operands, names)
        return self._connected(syntax, syntax.kind, lambda env: (code(env) for code in codes))

    def _connected(self, syntax: Syntax, op: str, tests: Code) -> Code:
        """`and` or `or`. `tests` gives its operands lazily, so that those after the deciding one are not evaluated."""
        return applied(syntax.token, self.terms.connect, _constant(op), tests)

    def _compare(self, syntax: Syntax, names: Names, operands: list[Syntax], operators: list[str]) -> Code:
        first, *rest = self._codes(operands, names)
        tests = [self.namespace.comparisons.operators[operator] for operator in operators]
        if len(tests) == 1:
            return applied(syntax.token, tests[0], first, rest[0])

        def links(env: Env) -> Iterator[Any]:
            left = first(env)
            for test, code in zip(tests, rest):
                right = code(env)
                yield test(left, right)
                left = right

        return self._connected(syntax, "and", links)

    def _sum(self, syntax: Syntax, names: Names, operands: list[Syntax], operators: list[str]) -> Code:
        terms = self.terms
        codes = self._codes(operands, names)
        signs = ["+", *operators]
        tokens = [operand.token for operand in operands]
        # A sum that is written in place is spliced into this one. A definition stays one node, so that it is shared.
        inline = [operand.kind in ("sum", "call") for operand in operands]

        def total(env: Env) -> Any:
            values = [code(env) for code in codes]
            if isinstance(values[0], tuple | Family | range | str) and "-" not in signs and self._joinable(values):
                return self._join(values)
            addends = []
            for value, sign, token, splice in zip(values, signs, tokens, inline):
                try:
                    if sign == "-":
                        addends.append(terms.neg(value))
                    elif splice and type(value) is Expr and value.op == "add":
                        addends += value.args
                    else:
                        addends.append(terms.number(value))
                except SpecError as error:
                    raise error.at(token) from None
            return terms.add(addends)

        return applied(syntax.token, total, _environment)

    def _joinable(self, values: list[Any]) -> bool:
        if all(type(value) is str for value in values):
            return not all(value in self.terms.spellings.cells for value in values)
        return all(isinstance(value, tuple | Family | range) for value in values)

    def _join(self, values: list[Any]) -> Any:
        if type(values[0]) is not str:
            return tuple(item for value in values for item in self.containers.items(value))
        self.terms.meter.spend(sum(map(len, values)))
        return "".join(values)

    def _binary(self, syntax: Syntax, names: Names, operator: str, left: Syntax, right: Syntax) -> Code:
        return applied(syntax.token, self.binary[operator], self.code(left, names), self.code(right, names))

    def _sign(self, syntax: Syntax, names: Names, operand: Syntax, sign: str) -> Code:
        function = self.terms.neg if sign == "-" else lambda value: self.terms.add([value])
        return applied(syntax.token, function, self.code(operand, names))

    def _if(self, syntax: Syntax, names: Names, *parts: Syntax) -> Code:
        test, then, otherwise = self._codes(parts, names)

        def choose(condition: Any, env: Env) -> Any:
            condition = self.terms.condition(condition)
            if type(condition) is Expr:
                return self.terms.branch(condition, defined(then, env), defined(otherwise, env))
            return then(env) if condition else otherwise(env)

        return applied(syntax.token, choose, test, _environment)

    def _list(self, syntax: Syntax, names: Names, items: list[Syntax]) -> Code:
        gather = tuple_of(self._codes(items, names))
        return applied(syntax.token, self._distinct, gather) if syntax.kind == "set" else gather

    def _distinct(self, items: Any) -> tuple[Any, ...]:
        if not self.terms.is_constant(tuple(self.containers.items(items))):
            raise SpecError("a set holds only constants", "Write a list, in [].")
        return tuple(dict.fromkeys(items))

    def _generator(self, generator: Syntax, names: Names) -> Callable[[Env], Iterator[Any]]:
        loops = Loops(generator.parts[1], names, self.code, self.containers)
        element, passes = self.code(generator.parts[0], loops.names), loops.passes
        nested = len(loops.independent) > 1

        def items(outer: Env) -> Iterator[Any]:
            env = outer.copy()
            try:
                if nested:
                    loops.least_steps(env)
                for guard in passes(env, True):
                    if guard is True:
                        yield element(env)
                    else:
                        yield Guarded(guard, UNDEFINED if never_holds(guard) else defined(element, env))
            except SpecError as error:
                error.env = error.env or env
                raise

        return items

    def _collect(self, syntax: Syntax, names: Names, generator: Syntax, distinct: bool) -> Code:
        generate = self._generator(generator, names)

        def collect(env: Env) -> Any:
            items = tuple(generate(env))
            return Filtered(items) if Guarded in map(type, items) else items

        return applied(syntax.token, self._distinct, collect) if distinct else collect

    def _index(self, syntax: Syntax, names: Names, container: Syntax, indices: list[Syntax]) -> Code:
        site = self.site(self.node, syntax.token, indices, names)
        whole, general = self.code(container, names), self.containers.index
        codes = [self.index_code(index, names) for index in indices]
        words = [index for index in indices if self._is_unknown(index, names)]

        def entry(env: Env) -> Any:
            value, index = whole(env), tuple([code(env) for code in codes])
            try:
                if site:
                    site.see(value, index)
                if type(value) is Family and tuple not in map(type, index):
                    try:
                        member = value.members[index]
                        if type(member) is not Pending:
                            return member
                    except (KeyError, TypeError):
                        pass
                return general(value, index)
            except SpecError as error:
                if words and error.token is None:
                    unknown = self.namespace.unknown(words[0].parts[0], names, error.hint)
                    raise unknown.at(words[0].token) from None
                raise error.at(syntax.token) from None

        return entry

    def _field(self, syntax: Syntax, names: Names, container: Syntax, name: str) -> Code:
        def field(value: Any) -> Any:
            try:
                return self.containers.field(value, name)
            except Undefined as missing:  # a misspelt field is an error even behind a guard
                raise SpecError(missing.message, missing.hint) from None

        return applied(syntax.token, field, self.code(container, names))

    def _slice(self, syntax: Syntax, names: Names, container: Syntax, bounds: list[Syntax]) -> Code:
        return applied(syntax.token, self.containers.slice, *self._codes([container, *bounds], names))

    def _call(
        self, syntax: Syntax, names: Names, callee: Syntax, arguments: list[Syntax], keywords: dict[str, Syntax]
    ) -> Code:
        functions = self.namespace.functions
        if callee.kind == "field" and callee.parts[1] in _VIEWS and not arguments and not keywords:
            return applied(callee.token, partial(self._view, callee.parts[1]), self.code(callee.parts[0], names))
        name = self._function_name(callee, len(arguments), list(keywords))
        if name in _QUANTIFIERS and arguments[0].kind == "generator":
            op, generate = _QUANTIFIERS[name], self._generator(arguments[0], names)
            return self._connected(syntax, op, lambda env: functions.tests(op, generate(env)))
        codes = self._codes([*arguments, *keywords.values()], names)
        if name == "implies":
            parts = (applied(arguments[0].token, self.terms.negate, codes[0]), codes[1])
            return self._connected(syntax, "or", lambda env: (part(env) for part in parts))
        apply, count = functions.table[name].apply, len(arguments)

        def call(*values: Any) -> Any:
            for at, value in enumerate(values):
                if type(value) is Choice:
                    return self.terms.distribute(value, partial(with_option, values, at))
            return apply(*values[:count], **dict(zip(keywords, values[count:])))

        def with_option(values: tuple[Any, ...], at: int, option: Any) -> Any:
            return call(*values[:at], option, *values[at + 1 :])

        return applied(syntax.token, call, *codes)

    def _function_name(self, callee: Syntax, count: int, keywords: list[str]) -> str:
        table = self.namespace.functions.table
        name = callee.parts[0] if callee.kind == "name" else None
        if name not in table:
            hint = f"The functions are {', '.join(table)}."
            if name is None:
                raise SpecError("only a function can be called", f"To multiply, write '*'. {hint}", callee.token)
            indexing = f"To index it, write {name}[...]."
            hint = indexing if self.namespace.meanings(name) else suggestion(name, table) or hint
            raise SpecError(f"there is no function '{name}'", hint)
        function = table[name]
        usage = f"Write {function.usage}."
        for keyword in keywords:
            if keyword not in function.keywords or (keyword == "start" and count > 1):
                raise SpecError(f"{name} takes no '{keyword}=' here", f"{usage} To compare, write '=='.")
        if not function.least <= count <= function.most:
            raise SpecError(f"{name} does not take {count} argument{'s' * (count != 1)}", usage)
        return str(name)

    def _view(self, name: str, mapping: Any) -> tuple[Any, ...]:
        if not isinstance(mapping, Record):
            raise SpecError(f"{describe(mapping)} has no {name}()", "Only a mapping has.")
        self.terms.meter.spend(len(mapping))
        return tuple(_VIEWS[name](mapping))
