"""Keys that name declared variables, as in `probabilities`, `evidence` and `decisions`."""

from collections.abc import Iterator
from typing import Any

from solver.model.expressions import Expr
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler
from solver.spec.expressions.entries import NO_NAMES, Header
from solver.spec.expressions.placing import errors_at
from solver.spec.expressions.syntax import Syntax, parse_key
from solver.spec.expressions.values import Code, Env, Family, member_name
from solver.spec.matching import Matcher


class VariableKey:
    """A key such as `x`, `x[2]` or `x[t in T] | x[t - 1]`: its variables and, in a table, their parents."""

    def __init__(self, compiler: Compiler, matcher: Matcher, key: DocNode, has_parents: bool = False) -> None:
        self.compiler, self.matcher, self.key = compiler, matcher, key
        self.name, self.header, self.names = key.text, None, NO_NAMES
        self._parents: list[Code] = []
        family = self._family = compiler.namespace.families["variable"].get(self.name.partition("[")[0])
        if self.name in compiler.namespace.variables and not (family and family.numberings):
            return  # the name may be any text, if it is from an included file
        compiler.node = key
        with errors_at(key):
            head, parents = parse_key(key.text)
            if parents is not None and not has_parents:
                raise SpecError("only a table of probabilities has parents")
            if head.kind == "index":
                head, parts = head.parts
                self.header = Header(compiler, key, parts)
                self.names = self.header.names
            if head.kind not in ("name", "constant"):
                raise SpecError("expected a variable's name", token=head.token)
            self.name = str(head.parts[0])
            self._parents = [self._reference(parent) for parent in parents or ()]

    def _reference(self, syntax: Syntax) -> Code:
        """A parent's own name means the variable, whatever else it is the name of."""
        name = str(syntax.parts[0]) if syntax.kind in ("name", "constant") else ""
        if name not in self.names and (expr := self.compiler.namespace.variables.get(name)):
            return lambda env: expr
        return self.compiler.code(syntax, self.names)

    def __iter__(self) -> Iterator[tuple[int, Env]]:
        """A family's name alone stands for each of its members."""
        with errors_at(self.key):
            if not self.header:
                yield from ((v, {}) for v in self.matcher.members(self.name))
                return
            site = self.compiler.site(self.key, None, self.header.parts, self.names)
            for index, env in self.header:
                if site:
                    site.see(self._family, self.header.current)
                yield self.matcher.variable(member_name(self.name, index)), env

    def parents(self, env: Env) -> list[int]:
        with errors_at(self.key, env):
            return named_variables(self.compiler, tuple(code(env) for code in self._parents))


def named_variables(compiler: Compiler, value: Any) -> list[int]:
    """The variables in a variable, a family, or lists of them."""
    if isinstance(value, tuple | Family):
        return [v for item in compiler.containers.items(value) for v in named_variables(compiler, item)]
    if not isinstance(value, Expr) or value.op != "var":
        raise SpecError(
            f"expected a variable, but this is {'an expression' if type(value) is Expr else describe(value)}"
        )
    return [value.args[0]]
