"""Iterating, indexing and slicing data and families."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from solver.model.expressions import Expr, value_text
from solver.spec.documents.scalars import choices, describe
from solver.spec.errors import SpecError, Undefined
from solver.spec.expressions.terms import Terms
from solver.spec.expressions.values import SCALARS, Choice, Family, Filtered, Index, Record, member_name
from solver.spec.limits import DOMAIN_VALUES

NO_VARIABLES = "Variables may stand in a comprehension's filter, but not in a range, a domain or a header."


class Containers:
    """`member(family, index)` gives an existing member, and grounds it if this is its first use."""

    def __init__(self, terms: Terms, member: Callable[[Family, Index], Any]) -> None:
        self.terms, self.spellings, self.member = terms, terms.spellings, member
        # Caches by a container's identity. Each entry holds the container too, which keeps its id unique.
        self._tables: dict[int, tuple[Any, Any]] = {}
        self._groups: dict[int, tuple[Any, Any]] = {}

    def iterate(self, value: Any) -> Sequence[Any]:
        """The items of `value`, of which some may be Guarded."""
        if isinstance(value, Family):
            value = [self.member(value, index) for index in value.members]
        elif isinstance(value, Record):
            value = tuple(value)
        elif not isinstance(value, tuple | range | Filtered):
            hint = NO_VARIABLES if isinstance(value, Expr | Choice) else "Write a list as [a, b], or use range(n)."
            raise SpecError(f"expected a list, but this is {describe(value)}", hint)
        self.terms.meter.spend(len(value))
        return value

    def items(self, value: Any) -> Sequence[Any]:
        """The items of `value`, for a use that needs their positions. No item may be Guarded."""
        if isinstance(value, Filtered):
            hint = "Pass it to sum, len, min, max, all, any or a global constraint."
            raise SpecError("a filter on variables leaves this list's length unknown", hint)
        return self.iterate(value)

    def flatten(self, indices: Sequence[Any]) -> tuple[Any, ...]:
        """An index with its tuples spread out, so that x[e] is x[a, b], and with rows replaced by their labels."""
        flat: list[Any] = []
        for index in indices:
            if type(index) is tuple:
                flat += self.flatten(self.items(index))
            elif isinstance(index, Record):
                flat += self.flatten([index.label])
            elif type(index) in SCALARS or type(index) is Expr:
                flat.append(index)
            else:
                raise SpecError(f"{describe(index)} cannot be an index")
        return tuple(flat)

    def index(self, container: Any, indices: Sequence[Any]) -> Any:
        if Choice in (kinds := [type(index) for index in indices]):
            at = kinds.index(Choice)
            before, after = indices[:at], indices[at + 1 :]
            return self.terms.distribute(indices[at], lambda option: self.index(container, [*before, option, *after]))
        if isinstance(container, Family):
            return self._family_member(container, self.flatten(indices))
        if isinstance(container := self.opened(container), Choice):
            return self.terms.distribute(container, lambda option: self.index(option, indices))
        if not isinstance(container, tuple | range | Record):
            if isinstance(container, Filtered):
                self.items(container)
            raise SpecError(f"{describe(container)} cannot be indexed", "Is there one index too many?")
        if isinstance(container, Record) and type(next(iter(container), None)) is tuple and len(indices) > 1:
            return self._entry(container, tuple(indices))
        entry = self._entry(container, indices[0])
        return self.index(entry, indices[1:]) if len(indices) > 1 else entry

    def opened(self, value: Any) -> Any:
        """A variable whose values are lists becomes a Choice among them. Anything else stays as it is."""
        if type(value) is Expr and value.op == "var":
            values = self.terms.variables[value.args[0]].values
            if isinstance(values[0], tuple):
                return Choice(value, {option: option for option in values})
        return value

    def _entry(self, container: Any, key: Any) -> Any:
        if type(key) is Expr:
            return self.terms.select(key, self._options(container, key))
        if type(key) is tuple and isinstance(container, Record) and Expr in map(type, key):
            return self._lookup(container, key, container.__getitem__)
        if not isinstance(container, Record):
            if not isinstance(key := self.spellings.number(key), int):
                fault = SpecError if isinstance(key, str) else Undefined
                raise fault(f"a list's index must be a whole number, not {describe(key)}")
            if not 0 <= key < len(container):
                raise Undefined(f"index {key} is outside this list of {len(container)}", "Indices count up from 0.")
            return container[key]
        if isinstance(key, Record):
            key = key.label
        if not self.terms.is_constant(key):
            raise SpecError(f"{describe(key)} cannot be a key")
        if key in container:
            return container[key]
        if container.columns and isinstance(key, str) and key.casefold() in container.columns:
            return container[container.columns[key.casefold()]]
        if self.spellings.cells and container:
            parts, join = (key, tuple) if type(key) is tuple else ((key,), itemgetter(0))
            if (spelt := join(self.spellings.matching(parts, lambda found: join(found) in container))) in container:
                return container[spelt]
        _check_quoting(container, key)
        raise Undefined(f"the mapping has no key '{value_text(key)}'", choices(key, container))

    def _options(self, container: Any, key: Expr) -> dict[Any, Any]:
        if id(container) not in self._tables:
            options = dict(container if isinstance(container, Record) else enumerate(self.items(container)))
            self._tables[id(container)] = (container, options)
        options = self._tables[id(container)][1]
        if key.op == "var" and (values := self.terms.variables[key.args[0]].values)[0] not in options:
            for value in values[: len(options)]:
                if value not in options and value_text(value) not in self.spellings.cells:
                    _check_quoting(options, value)
            if not isinstance(container, Record):
                self.terms.number(key)
        return options

    def _family_member(self, family: Family, index: tuple[Any, ...]) -> Any:
        if index in family.members:
            return self.member(family, index)
        if not family.members:
            raise SpecError(f"{family.name} has no members")
        first, last = next(iter(family.members)), next(reversed(family.members))
        if len(index) != len(first):
            count = "1 index" if len(first) == 1 else f"{len(first)} indices"
            hint = f"Write it like {member_name(family.name, first)}."
            raise SpecError(f"{family.name} takes {count}, not {len(index)}", hint)
        if Expr in map(type, index):
            return self._lookup(family.members, index, lambda found: self.member(family, found))
        if (spelt := self.spellings.matching(index, family.members.__contains__)) in family.members:
            return self.member(family, spelt)
        name = member_name(family.name, index)
        hint = f"Its members run from {member_name(family.name, first)} to {member_name(family.name, last)}."
        if any(isinstance(part, str) for part in index):
            hint = choices(name, (member_name(family.name, known) for known in family.members))
        raise SpecError(f"there is no {name}", hint)

    def _lookup(self, keys: Any, index: tuple[Any, ...], entry: Callable[[Index], Any]) -> Any:
        """Nested lookups, one for each part of `index` that depends on variables, among `keys` that are tuples."""
        fixed = tuple(position for position, part in enumerate(index) if type(part) is not Expr)
        free = [position for position in range(len(index)) if position not in fixed]
        groups = self._groups.setdefault(id(keys), (keys, {}))[1]
        if (len(index), fixed) not in groups:
            group = groups[len(index), fixed] = dict[Index, list[Index]]()
            for key in keys:
                if type(key) is tuple and len(key) == len(index):
                    group.setdefault(tuple(key[position] for position in fixed), []).append(key)
        group, constants = groups[len(index), fixed], tuple(self.terms.term(index[position]) for position in fixed)
        matching = group.get(constants) or group.get(self.spellings.matching(constants, group.__contains__))
        if not matching:
            raise SpecError("no member has the constant parts of this index")

        def nest(candidates: list[Index], level: int) -> Any:
            if level == len(free):
                return entry(candidates[0])
            split: dict[Any, list[Index]] = {}
            for key in candidates:
                split.setdefault(key[free[level]], []).append(key)
            return self.terms.select(index[free[level]], {part: nest(rest, level + 1) for part, rest in split.items()})

        return nest(matching, 0)

    def field(self, container: Any, name: str) -> Any:
        if isinstance(container, Choice):
            return self.terms.distribute(container, lambda option: self.field(option, name))
        if not isinstance(container, Record):
            raise SpecError(f"{describe(container)} has no field '{name}'", "Only a mapping has fields.")
        return self._entry(container, name)

    def slice(self, container: Any, *bounds: Any) -> Any:
        if isinstance(container, Choice):
            return self.terms.distribute(container, lambda option: self.slice(option, *bounds))
        if any(bound is not None and not isinstance(bound, int) for bound in bounds) or bounds[2] == 0:
            raise SpecError("a slice takes constant whole numbers, and a step that is not 0")
        numbered = not isinstance(container, Family) or all(key == (n,) for n, key in enumerate(container.members))
        if isinstance(container, Record) or not numbered:
            raise SpecError("only a list, or a family numbered from 0, can be sliced", "Use a comprehension.")
        part = (container if type(container) is tuple else self.items(container))[slice(*bounds)]
        self.terms.meter.spend(len(part))
        return tuple(part)


def make_range(*bounds: Any) -> range:
    for bound in bounds:
        if not isinstance(bound, int):
            hint = NO_VARIABLES if isinstance(bound, Expr) else "For whole division, write //."
            raise SpecError(f"a range takes whole numbers, but this is {describe(bound)}", hint)
    if bounds[2:] == (0,):
        raise SpecError("a range's step cannot be 0")
    values = range(*bounds)
    if values[DOMAIN_VALUES:]:
        raise SpecError("this range is past the limit of 2**62 values")
    return values


def _check_quoting(keys: Any, key: Any) -> None:
    """JSON's keys are all text, so the number 1 would silently miss the key "1"."""
    if not isinstance(key, str) and value_text(key) in keys:
        hint = "Make both text or both numbers; in JSON, use a list."
        raise SpecError(f"the index is {value_text(key)}, but the mapping's key is the text '{value_text(key)}'", hint)
