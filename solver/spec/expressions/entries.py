"""Compiles the two sides of a spec's entry, `name[header]: body`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from solver.model.expressions import Expr
from solver.spec.documents.document import QUOTE_IT
from solver.spec.documents.nodes import DocNode
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler, Names, tuple_of
from solver.spec.expressions.containers import NO_VARIABLES
from solver.spec.expressions.loops import Loops, target_names
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.syntax import Clause, Syntax, parse_expression, parse_header
from solver.spec.expressions.values import SCALARS, Code, Env, Index, Record
from solver.spec.limits import MEMBERS

NO_NAMES: Names = frozenset()


def body(
    compiler: Compiler, node: DocNode, names: Names = NO_NAMES, finish: Callable[[Any], Any] | None = None
) -> Code:
    """The expression that a node holds, or the list of them; `finish` checks or converts what it gives."""
    if isinstance(node.value, dict):
        raise node.error("expected an expression, but YAML reads a mapping here, split at ': '", QUOTE_IT)
    if node.value is None and not node.text:
        raise node.error("expected an expression, but there is nothing here", "YAML reads ' #' as a comment's start.")
    if isinstance(node.value, list):
        code = tuple_of([body(compiler, item, names) for item in node.value])
    else:
        with errors_at(node):
            syntax = parse_expression(node.text) if isinstance(node.value, str) else Syntax("constant", 0, node.value)
            compiler.node = node
            code = compiler.code(syntax, names)

    def run(env: Env) -> Any:
        with errors_at(node, env):
            return finish(code(env)) if finish else code(env)

    return run


def split_key(key: DocNode) -> tuple[str, list[Syntax]]:
    """The name in a key, and the parts of its header, if it has one."""
    if not key.is_scalar or not key.text.strip():
        raise key.error("expected a name here", "A header follows its name, as in x[i in range(n)].")
    if key.text in ("minimize", "maximize"):
        raise key.error(f"'{key.text}' is indented, so it is no objective", "Move it to the start of its line.")
    name, bracket, _ = key.text.partition("[")
    if not bracket:
        return name.strip(), []
    with errors_at(key):
        return name.strip(), parse_header(key.text)


class Header:
    """What is between the brackets of `name[a in A, condition]`. With no loop, as in `name[0]`, it is one index.

    A name with no brackets has no parts, and the one index `()`.
    """

    names = NO_NAMES
    loops: Loops | None = None
    current: tuple[Any, ...] = ()  # the latest index, before rows are replaced by their labels

    def __init__(self, compiler: Compiler, key: DocNode, parts: Sequence[Syntax]) -> None:
        self.key = key
        if parts:
            self.containers, compiler.node = compiler.containers, key
            self.indices: list[Code] = []
            self.parts: list[Syntax] = []  # what each index is written as
            with errors_at(key):
                self.loops = Loops(self._clauses(compiler, parts), NO_NAMES, compiler.code, compiler.containers)
            self.names = self.loops.names

    def rows(self) -> tuple[Record, ...]:
        """The rows of data in the latest index."""
        return tuple([part for part in self.current if type(part) is Record]) if self.current else ()

    def _clauses(self, compiler: Compiler, parts: Sequence[Syntax]) -> list[Clause]:
        clauses: list[Clause] = []
        bound = NO_NAMES
        has_loop = any(binder(part, bound) for part in parts)
        for part in parts:
            if loop := binder(part, bound):
                clauses.append(loop)
                bound = bound.union(target_names(loop[0]) or ())
                self.indices.append(compiler.code(loop[0], bound))
                self.parts.append(loop[0])
            elif not has_loop or (part.kind == "constant" and not isinstance(part.parts[0], bool)):
                self.indices.append(compiler.index_code(part, bound))
                self.parts.append(part)
            else:
                clauses.append((None, part))
        return clauses

    def __iter__(self) -> Iterator[tuple[Index, Env]]:
        """Each member's index and loop names. The same dict is yielded each time."""
        return self._members(self.loops) if self.loops else iter([((), {})])

    def _members(self, loops: Loops) -> Iterator[tuple[Index, Env]]:
        env: Env = {}
        too_many = SpecError(f"this header makes more than the limit of {MEMBERS:,} members")
        with errors_at(self.key, env):
            if loops.least_steps(env) > MEMBERS and loops.is_product:
                raise too_many
            for count, guard in enumerate(loops.passes(env, True)):
                index = self.current = tuple([code(env) for code in self.indices])
                if not SCALARS.issuperset(map(type, index)):
                    index = self.containers.flatten(index)
                if guard is not True or Expr in map(type, index):
                    raise SpecError("this header depends on variables", NO_VARIABLES)
                if count >= MEMBERS:
                    raise too_many
                yield index, env


def binder(part: Syntax, bound: Names) -> tuple[Syntax, Syntax] | None:
    """The target and the values, if `part` is `x in A` with a new name."""
    if part.kind != "compare" or part.parts[1] != ["in"]:
        return None
    target, values = part.parts[0]
    names = target_names(target)
    if not names or bound.issuperset(names):
        return None
    if repeated := bound.intersection(names):
        raise SpecError(
            f"this binds '{min(repeated)}' again", "Use a new name, and test that it is equal.", target.token
        )
    return target, values
