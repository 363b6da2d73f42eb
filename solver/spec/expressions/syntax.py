"""The text of an expression into a tree.

The grammar is Python's. Python's own parser will not do: it overflows on a sum of 4,000 terms, rounds decimals,
respells names, and reserves words such as `pass` and `from` that make good values and column names.
"""

import re
from itertools import islice
from typing import Any

from solver.spec.documents.scalars import read_scalar
from solver.spec.errors import SpecError
from solver.spec.limits import EXPRESSION_DEPTH

CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
KEYWORDS = frozenset(("and", "or", "not", "in", "if", "else", "for"))

_TOKEN = re.compile(
    r"""(?:[A-Za-z_]|[^\0-\x7f\s])(?:\w|[^\0-\x7f\s])*
      | \.\.
      | 0x[0-9a-fA-F]+ | (?:[0-9][0-9_]*(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
      | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*"
      | <?[-=]> | =< | <> | [=!<>]= | \*\* | // | && | \|\| | \S""",
    re.VERBOSE,
)
_CHOICE, _OR, _AND, _NOT, _COMPARE, _RANGE, _SUM, _PRODUCT, _SIGN, _POWER = range(10)
_LEVELS = {
    **{"if": _CHOICE, "or": _OR, "and": _AND, "..": _RANGE, "+": _SUM, "-": _SUM, "**": _POWER},
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "not"), _COMPARE),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
}
_CHAINS = {_OR: "or", _AND: "and", _COMPARE: "compare", _SUM: "sum"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_HINTS = {
    **dict.fromkeys(("=", "is"), "To compare, write '=='."),
    **dict.fromkeys(("&&", "&", "AND", "\u2227"), "Write 'and'."),
    **dict.fromkeys(("||", "|", "OR", "\u2228"), "Write 'or'."),
    **dict.fromkeys(("!", "~", "\u00ac"), "For negation, write 'not x'."),
    **dict.fromkeys(("<>", "\u2260"), "Write '!='."),
    **dict.fromkeys(("=<", "\u2264"), "Write '<='."),
    **dict.fromkeys(("<->", "<=>"), "For 'if and only if', write (a) == (b)."),
    **dict.fromkeys(("'", '"'), "Close the quote."),
    **dict.fromkeys(("\u2018", "\u2019", "\u201c", "\u201d"), "Use straight quotes."),
    **dict.fromkeys(("\u2212", "\u2013"), "Write '-'."),
    "\u2265": "Write '>='.",
    "\u00d7": "Write '*'.",
    "->": "Write implies(a, b).",
    "=>": "Write '>=' to compare, or implies(a, b).",
    "^": "For a power, write '**'; for exclusive or, '!='.",
    "#": "A comment cannot stand inside an expression.",
    "?": "Write 'a if condition else b'.",
    "for": "A comprehension stands in brackets, as in all(x > 0 for x in xs); one that starts with [ needs quotes.",
    ",": "A list needs brackets, and a decimal needs a point.",
}


class Syntax:
    """A piece of an expression, reported at its `token`.

    | kind | parts |
    | --- | --- |
    | `constant`, `name` | the value; the name |
    | `or`, `and`, `compare`, `sum` | the operands; the operators between them |
    | `binary` | the operator, left, right |
    | `not`, `sign` | the operand; for `sign`, the operator too |
    | `if` | condition, then, else |
    | `list`, `set` | the items |
    | `generator` | the element, the clauses: (target, iterable) or (None, filter) |
    | `collect` | a generator; whether repeats are dropped |
    | `index`, `field`, `slice` | the container; the indices, the field's name, or the three bounds |
    | `call` | what is called, the arguments, a dict of keyword arguments |
    """

    __slots__ = ("kind", "parts", "token")

    def __init__(self, kind: str, token: int, *parts: Any) -> None:
        self.kind, self.token, self.parts = kind, token, parts


Clause = tuple[Syntax | None, Syntax]


def parse_expression(text: str) -> Syntax:
    parser = _Parser(text)
    return parser.finish(parser.expression())


def parse_key(text: str) -> tuple[Syntax, list[Syntax] | None]:
    """A key such as `x[i in A] | y, z`: what it names, and the list after the bar, if there is one."""
    parser = _Parser(text)
    head = parser.operand()
    return parser.finish((head, parser.items("") if parser.accept("|") else None))


def parse_header(text: str) -> list[Syntax]:
    """The parts between the brackets of `any words[...]`."""
    parser = _Parser(text)
    parser.at = parser.tokens.index("[") + 1 if "[" in parser.tokens else 0
    parts = parser.items("]")
    if not parts:
        raise parser.unexpected("a loop such as 'i in range(n)'")
    parser.expect("]")
    return parser.finish(parts)


def token_offset(text: str, token: int) -> int:
    """Where a token starts in `text`; past the last token, the last character."""
    match = next(islice(_TOKEN.finditer(text), token, None), None)
    return match.start() if match else max(len(text.rstrip()) - 1, 0)


def names_in(part: Any) -> set[str]:
    """Every name that a tree mentions."""
    found, stack = set(), [part]
    while stack:
        part = stack.pop()
        if isinstance(part, Syntax) and part.kind == "name":
            found.add(part.parts[0])
        elif isinstance(part, Syntax):
            stack.extend(part.parts)
        elif isinstance(part, list | tuple | dict):
            stack.extend(part.values() if isinstance(part, dict) else part)
    return found


def too_deep(token: int) -> SpecError:
    hint = "Name its parts under 'define'."
    return SpecError(f"the expression is nested past the limit of {EXPRESSION_DEPTH} levels", hint, token)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = [*_TOKEN.findall(text), "", ""]
        self.at = self.depth = 0

    def accept(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'")

    def finish(self, result: Any) -> Any:
        if self.tokens[self.at]:
            raise self.unexpected("an operator")
        return result

    def unexpected(self, wanted: str) -> SpecError:
        token = self.tokens[self.at]
        if not token:
            hint = "Complete it. If YAML has cut it at ': ', ' #' or a comma, put the whole expression in quotes."
            return SpecError(f"the expression ends where {wanted} should follow", hint, self.at)
        if not token.isascii() and not token.isidentifier():
            token = next((character for character in token if not f"a{character}".isidentifier()), token)
        hint = _HINTS.get(token, "")
        if not hint and self.at and self.tokens[self.at - 1][0].isdigit() and (token.isidentifier() or token == "("):
            hint = "To multiply, write '*'. Text that is not one word needs quotes."
        return SpecError(f"found {token[:60]!r} where {wanted} should be", hint, self.at)

    def expression(self, least: int = _CHOICE) -> Syntax:
        """An expression whose operators bind at least as tightly as the level `least`."""
        self.depth += 1
        if self.depth > EXPRESSION_DEPTH:
            raise too_deep(self.at)
        tokens, start = self.tokens, self.at
        if tokens[start] == "not" and least <= _NOT:
            self.at += 1
            left = Syntax("not", start, self.expression(_NOT))
        elif tokens[start] in ("-", "+"):
            self.at += 1
            left = Syntax("sign", start, self.expression(_SIGN), tokens[start])
        else:
            left = self.operand()
        while (level := _LEVELS.get(tokens[self.at], -1)) >= least:
            left = self.chain(left, level) if level in _CHAINS else self.infix(left, level)
        self.depth -= 1
        return left

    def chain(self, first: Syntax, level: int) -> Syntax:
        start, operands, operators = self.at, [first], []
        while _LEVELS.get(operator := self.tokens[self.at], -1) == level:
            operators.append(operator)
            self.at += 1
            if operator == "not":
                self.expect("in")
            operands.append(self.expression(level + 1))
        return Syntax(_CHAINS[level], start, operands, operators)

    def infix(self, left: Syntax, level: int) -> Syntax:
        token = self.at
        self.at += 1
        right = self.expression(_SIGN if level == _POWER else level + 1)
        if level != _CHOICE:
            return Syntax("binary", token, self.tokens[token], left, right)
        self.expect("else")
        return Syntax("if", token, right, left, self.expression())

    def operand(self) -> Syntax:
        start = self.at
        syntax = self.brackets() if self.tokens[start] in _CLOSERS else self.atom()
        while (token := self.tokens[self.at]) in ("[", "(", "."):
            self.at += 1
            if token == "[":
                syntax = self.subscript(syntax, start)
            elif token == "(":
                syntax = self.call(syntax, start)
            elif self.tokens[self.at].isidentifier():
                syntax = Syntax("field", self.at, syntax, self.tokens[self.at])
                self.at += 1
            else:
                raise self.unexpected("a field's name")
        return syntax

    def atom(self) -> Syntax:
        start = self.at
        token = self.tokens[start]
        if token in CONSTANTS:
            syntax = Syntax("constant", start, CONSTANTS[token])
        elif token.isidentifier() and token not in KEYWORDS:
            syntax = Syntax("name", start, token)
        elif len(token) > 1 and token[0] in "'\"":
            syntax = Syntax("constant", start, re.sub(r"""\\(['"\\])""", r"\1", token[1:-1]))
        elif token.isascii() and token.lstrip(".")[:1].isdigit():
            try:
                syntax = Syntax("constant", start, read_scalar(token.replace("_", "")))
            except SpecError as error:
                raise error.at(start) from None
        else:
            raise self.unexpected("a value")
        self.at += 1
        return syntax

    def brackets(self) -> Syntax:
        start = self.at
        opener = self.tokens[start]
        self.at += 1
        items = self.items(_CLOSERS[opener])
        single = len(items) == 1 and self.tokens[self.at - 1] != ","
        if single and self.tokens[self.at] == "for":
            syntax = self.generator(items[0])
            syntax = syntax if opener == "(" else Syntax("collect", start, syntax, opener == "{")
        elif single and opener == "(":
            syntax = items[0]
        else:
            syntax = Syntax("set" if opener == "{" else "list", start, items)
        self.expect(_CLOSERS[opener])
        return syntax

    def items(self, closer: str) -> list[Syntax]:
        items = []
        while self.tokens[self.at] != closer:
            items.append(self.expression())
            if not self.accept(","):
                break
        return items

    def generator(self, element: Syntax) -> Syntax:
        start = self.at
        clauses: list[Clause] = []
        while True:
            if self.accept("for"):
                targets = [self.operand()]
                while self.accept(","):
                    targets.append(self.operand())
                self.expect("in")
                target = targets[0] if len(targets) == 1 else Syntax("list", targets[0].token, targets)
                clauses.append((target, self.expression(_OR)))
            elif self.accept("if"):
                clauses.append((None, self.expression(_OR)))
            else:
                return Syntax("generator", start, element, clauses)

    def subscript(self, container: Syntax, start: int) -> Syntax:
        indices = [] if self.tokens[self.at] == ":" else self.items("]")
        if self.tokens[self.at] == ":" and len(indices) <= 1:
            nothing = Syntax("constant", start, None)
            bounds = indices or [nothing]
            while len(bounds) < 3 and self.accept(":"):
                bounds.append(nothing if self.tokens[self.at] in (":", "]") else self.expression())
            syntax = Syntax("slice", start, container, [*bounds, nothing][:3])
        elif indices:
            syntax = Syntax("index", start, container, indices)
        else:
            raise self.unexpected("an index")
        self.expect("]")
        return syntax

    def call(self, function: Syntax, start: int) -> Syntax:
        arguments, keywords = [], {}
        while (token := self.tokens[self.at]) != ")":
            if token.isidentifier() and self.tokens[self.at + 1] == "=" and token not in keywords:
                self.at += 2
                keywords[token] = self.expression()
            else:
                argument = self.expression()
                arguments.append(self.generator(argument) if self.tokens[self.at] == "for" else argument)
            if not self.accept(","):
                break
        self.expect(")")
        return Syntax("call", start, function, arguments, keywords)
