"""The items of a FlatZinc file, with every name resolved. Search annotations are passed over."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from solver.errors import suggestion
from solver.formats.limits import MAX_DIGITS, MAX_VARIABLES, check_limit
from solver.formats.pieces import SPLIT_BYTES, reserve
from solver.formats.text import Source, quoted

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_ITEM = re.compile(rf'\s*+((?:[^;"]++|{_STRING})*+)(;|"|\Z)')
_CONSTRAINT = re.compile(r"constraint\s++(\w++)\s*+\(([^()]*+)\)\s*+(::.*)?", re.DOTALL)
_DECLARATION = re.compile(
    r"(?:array\s*+\[([^\]]*+)\]\s*+of\b\s*+)?(var\b\s*+)?([^:]++):\s*+([A-Za-z_]\w*+)\s*+"
    rf'(::(?:[^="]++|{_STRING})*+)?(?:=(.*))?',
    re.DOTALL | re.ASCII,
)
_SOLVE = re.compile(r"solve\b(?:\s*::.*)?\s*\b(?:satisfy\s*|(minimize|maximize)\b([^()\"]+))", re.DOTALL)
_PARTS = re.compile(r"((?:[^,\[\]{}]++|\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\{[^{}]*+\})++),?|(.)", re.DOTALL)
_WHOLE = re.compile(rf"[-+]?(?:[0-9]{{1,{MAX_DIGITS}}}|(0x[0-9A-Fa-f]{{1,800}}|0o[0-7]{{1,800}}))")
_FLOAT = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)")
_MEMBER = re.compile(r"(\w+)\s*\[(.*)\]", re.DOTALL)
_DEFINES = re.compile(r"\bdefines_var\s*\(([^()]*)\)")
_OUTPUT = re.compile(r"::\s*output_(?:var\b|array\s*\(([^()]*)\))")
_LARGEST = 2**62  # of a domain's ends
_SET_HINT = 'Flatten the model with --solver "$(solve-fzn --msc)", whose library turns sets into Booleans.'

IntSet = range | frozenset[int]


class Var:
    """`low` and `high` may be infinite. `members` lists the domain if it has holes."""

    __slots__ = ("at", "high", "is_bool", "low", "members", "name")

    def __init__(self, name: str, at: int, is_bool: bool, domain: IntSet | None) -> None:
        self.name, self.at, self.is_bool = name, at, is_bool
        self.low: Any = 0 if is_bool else -math.inf
        self.high: Any = 1 if is_bool else math.inf
        self.members: frozenset[int] | None = None
        if domain is not None:
            self.narrow(domain)

    def narrow(self, domain: IntSet) -> None:
        if isinstance(domain, range):
            self.low, self.high = max(self.low, domain.start), min(self.high, domain.stop - 1)
        else:
            self.members = domain if self.members is None else self.members & domain
        if self.members is not None:
            kept = frozenset(value for value in self.members if self.low <= value <= self.high)
            self.low, self.high = min(kept, default=1), max(kept, default=0)
            self.members = kept if len(kept) <= self.high - self.low else None


class Call(NamedTuple):
    """An argument is a Var, a constant, a tuple of those or an IntSet. Any other array is a list."""

    predicate: str
    arguments: Sequence[Any]
    defines: Var | None
    at: int


@dataclass
class Program:
    variables: list[Var] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    outputs: dict[str, Var | int] = field(default_factory=dict)  # an array's members are named like x[1,2]
    arrays: dict[str, Sequence[range]] = field(default_factory=dict)  # the index sets of those arrays
    sense: str = ""  # minimize or maximize
    objective: Var | int = 0


class _Bad(Exception):
    """A message, the word that it is about, and a hint."""


class _Values(dict[str, Any]):
    """What each name stands for. Literals are added as they are met, since most come again."""

    def __missing__(self, text: str) -> Any:
        word = text.strip()
        if word.startswith("[") and word.endswith("]"):
            items = self.listed(word[1:-1])
            return items if {Var, int, bool}.issuperset(map(type, items)) else list(items)
        self[text] = value = self[word] if word != text else self._scalar(word)
        return value

    def listed(self, text: str) -> tuple[Any, ...]:
        """The values between commas."""
        reserve(SPLIT_BYTES * len(text))
        if "[" in text or "{" in text:
            parts = [part or stray for part, stray in _PARTS.findall(text)]
        else:
            parts = text.split(",")
        if not parts[-1].strip():
            parts.pop()
        return tuple([self[part] for part in parts])

    def whole(self, text: str) -> int:
        if type(value := self[text]) is not int:
            raise _Bad(f"expected a whole number, not {quoted(text.strip())}", text.strip())
        return value

    def _scalar(self, word: str) -> Any:
        if number := _WHOLE.fullmatch(word):
            return int(word, 0 if number[1] else 10)
        if word.startswith("{") and word.endswith("}"):
            members = self.listed(word[1:-1])
            return frozenset(members) if all(type(member) is int for member in members) else math.nan
        first, dots, last = word.partition("..")
        if _FLOAT.fullmatch(first.strip()):
            return math.nan  # only what uses it is refused
        if dots and "[" not in word and ".." not in last:
            return range(self.whole(first), self.whole(last) + 1)
        if (member := _MEMBER.fullmatch(word)) and isinstance(array := self[member[1]], tuple | list):
            if not 1 <= (index := self.whole(member[2])) <= len(array):
                raise _Bad(f"the array {member[1]} has no index {index}", member[1])
            return array[index - 1]
        if word.isidentifier():
            names = [name for name in itertools.islice(self, 2000) if name.isidentifier()]
            raise _Bad(f"{quoted(word)} is not declared", word, suggestion(word, names))
        raise _Bad(f"expected a value, not {quoted(word)}" if word else "a value is missing", word)


def parse(source: Source) -> Program:
    text = source.without(rf"(?P<keep>{_STRING})|%[^\n]*") if "%" in source.text else source.text
    program, values, solved = Program(), _Values(true=True, false=False), False
    for match in _ITEM.finditer(text):
        item, at = match[1], match.start(1)
        if match[2] == '"':
            raise source.error("this string has no closing quote", match.start(2))
        if not item and not match[2]:
            break
        try:
            if solved:
                raise _Bad("nothing may follow the solve item", "")
            if call := _CONSTRAINT.fullmatch(item):
                defined = call[3] and _DEFINES.search(call[3])
                target = values[defined[1]] if defined else None
                program.calls.append(Call(call[1], values.listed(call[2]), target if type(target) is Var else None, at))
            elif goal := _SOLVE.fullmatch(item):
                solved, program.sense, program.objective = True, goal[1] or "", values[goal[2]] if goal[1] else 0
                if not isinstance(program.objective, Var | int):
                    raise _Bad("the objective must be an integer variable", goal[2].strip())
            elif not match[2]:
                raise source.cut_short("the ';' that ends its last item")
            elif not re.match(r"predicate\b", item):
                _declare(source, program, values, item, at)
        except _Bad as bad:
            message, word, *hint = bad.args
            raise source.error(message, source.find(word, at) if word else at, *hint) from None
        except RecursionError:
            raise source.error("this item is nested too deeply", at) from None
    if not solved:
        raise source.cut_short("its solve item")
    return program


def _declare(source: Source, program: Program, values: _Values, item: str, at: int) -> None:
    if item.startswith(("constraint", "solve", "include")) or not (match := _DECLARATION.fullmatch(item)):
        hint = "A MiniZinc model must be flattened first, with minizinc -c. Otherwise, is a ';' missing?"
        raise _Bad("this is no FlatZinc declaration, constraint or solve item", "", hint)
    indices, is_variable, kind, name, annotations, given = match.groups()
    if name in values:
        raise _Bad(f"{quoted(name)} is declared twice", name)
    kind, value = kind.strip(), None if given is None else values[given]
    if not is_variable:
        if value is None:
            raise _Bad(f"the parameter {name} has no value", name)
    else:
        domain, count = _domain(values, kind, name), 1 if indices is None else _size(values[indices], name)
        if value is None:
            check_limit(len(program.variables) + count, MAX_VARIABLES, "variables", source.place(at))
            names = [name] if indices is None else [f"{name}[{index + 1}]" for index in range(count)]
            fresh = tuple([Var(each, at, kind == "bool", domain) for each in names])
            program.variables += fresh
            value = fresh[0] if indices is None else fresh
        elif not isinstance(value, Var | int if indices is None else tuple):
            raise _Bad(f"the value of {name} does not have its type", name)
        elif domain is not None:
            for member in value if isinstance(value, tuple) else [value]:
                if isinstance(member, Var):
                    member.narrow(domain)
                elif member not in domain:
                    program.calls.append(Call("set_in", (member, domain), None, at))
    if indices is not None and (not isinstance(value, tuple | list) or len(value) != _size(values[indices], name)):
        raise _Bad(f"the array {name} must have a value for each index in {indices}", name)
    values[name] = value
    if annotations and "output_" in annotations and (output := _OUTPUT.search(re.sub(_STRING, "", annotations))):
        _add_output(program, name, value, output[1] and values[output[1]])


def _domain(values: _Values, kind: str, name: str) -> IntSet | None:
    if kind in ("bool", "int"):
        return None
    if re.match(r"set\b", kind):
        raise _Bad(f"{name} is a set variable", name, _SET_HINT)
    if kind == "float" or isinstance(domain := values[kind], float):
        raise _Bad(f"{name} is a float variable, and only integers and Booleans can be solved", name, "Scale it.")
    if not isinstance(domain, range | frozenset):
        raise _Bad(f"{quoted(kind)} is no type", kind)
    if max(map(abs, (domain.start, domain.stop) if isinstance(domain, range) else domain), default=0) >= _LARGEST:
        raise _Bad(f"the domain of {name} reaches the limit of 2^62", name)
    return domain


def _size(indices: Any, name: str) -> int:
    if not isinstance(indices, range) or indices.start != 1:
        raise _Bad(f"the indices of {name} must be a range from 1", name)
    return max(indices.stop - 1, 0)


def _add_output(program: Program, name: str, value: Any, index_sets: Any) -> None:
    if index_sets is None and isinstance(value, Var | int):
        program.outputs[name] = value
        return
    axes: list[Any] = [axis or range(1, 1) for axis in index_sets] if isinstance(index_sets, list) else [None]
    fits = isinstance(value, tuple) and all(isinstance(axis, range) for axis in axes)
    if not fits or math.prod([axis.stop - axis.start for axis in axes]) != len(value):
        raise _Bad(f"the output annotation does not fit {name}", name)
    program.arrays[name] = axes
    for index, member in zip(itertools.product(*axes) if value else (), value):
        program.outputs[f"{name}[{','.join(map(str, index))}]"] = member
