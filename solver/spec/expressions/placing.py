"""Gives an error its place in the user's file."""

from collections.abc import Iterator
from contextlib import contextmanager

from solver.errors import InputError
from solver.model.expressions import value_text
from solver.spec.documents.nodes import DocNode
from solver.spec.errors import SpecError
from solver.spec.expressions.syntax import token_offset
from solver.spec.expressions.values import SCALARS, Env


class errors_at:
    """Inside `with`, a SpecError becomes an InputError at `node`, whose message lists the loop names in `env`."""

    __slots__ = ("env", "node")

    def __init__(self, node: DocNode, env: Env | None = None) -> None:
        self.node, self.env = node, env

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SpecError):
            raise self._placed(error) from None
        if isinstance(error, RecursionError):
            raise self.node.error("this is nested too deeply", "Name its parts under 'define'.") from None
        if isinstance(error, OverflowError):
            raise self.node.error("a number here is too large") from None

    def _placed(self, error: SpecError) -> InputError:
        loops = (error.env or self.env or {}).items()
        where = ", ".join(f"{name} = {value_text(value)}" for name, value in loops if type(value) in SCALARS)
        offset = None if error.token is None else token_offset(self.node.text, error.token)
        return self.node.error(f"{error.message} (where {where})" if where else error.message, error.hint, offset)


@contextmanager
def named_by(node: DocNode) -> Iterator[None]:
    """An error with no line of its own, such as a missing file, is placed at `node`."""
    try:
        yield
    except InputError as error:
        if error.place and error.place.line:
            raise
        raise node.error(f"{error.place}: {error.message}" if error.place else error.message, error.hint) from None
