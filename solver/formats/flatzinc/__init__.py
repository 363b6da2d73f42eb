"""FlatZinc, as MiniZinc's specification gives it: integers and Booleans."""

from solver.formats.flatzinc.assembly import Assembly
from solver.formats.flatzinc.syntax import parse
from solver.formats.text import Source
from solver.model.problem import Model


def read(source: Source) -> Model:
    return Assembly(source, parse(source)).model()
