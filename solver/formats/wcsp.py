"""toulbar2's weighted constraint networks, with cost functions given as tuples."""

import math
import re

import numpy as np

from solver.errors import Place
from solver.formats.costs import COMMENTS, ListedFunction, Listing, cost_model
from solver.formats.number_stream import NumberStream
from solver.formats.numerals import integer_array
from solver.formats.pieces import reserve
from solver.formats.text import Source, quoted
from solver.model.problem import Model, Variable


def read(source: Source) -> Model:
    text = source.without(COMMENTS)
    if not (name := re.search(r"\S+", text)):
        raise source.cut_short("the problem's name")
    numbers = NumberStream(source, text, name.end())
    count = numbers.variable_count()
    numbers.take("the largest domain size", -math.inf)
    declared, top = numbers.take("the number of cost functions"), numbers.take("the upper bound")
    sizes = [numbers.domain_size(v, signed=True) for v in range(count)]  # an interval variable's is negative
    functions: list[ListedFunction] = []
    listings: list[Listing] = []
    shared: list[int] = []
    starts = []
    for k in range(declared):
        title = f"function[{k}]"
        starts.append(numbers.taken)
        arity = numbers.take(f"the arity of {title}", -count, count)
        scope = numbers.scope(abs(arity), count, title)
        index = _listing(numbers, title, tuple(sizes[v] for v in scope), listings, shared)
        if arity < 0:
            shared.append(index)
        functions.append(ListedFunction(title, scope, index, Place(source.file)))
    numbers.finish(f"the {declared} cost functions that it declares")
    functions = [f._replace(place=Place(source.file, line)) for f, line in zip(functions, numbers.lines(starts))]
    variables = [Variable(str(v), range(size)) for v, size in enumerate(sizes)]
    return cost_model(source.name, variables, functions, listings, top)


def _listing(
    numbers: NumberStream, title: str, shape: tuple[int, ...], listings: list[Listing], shared: list[int]
) -> int:
    """Read a function's costs, and return their index in `listings`. A negative count refers to a shared function."""
    default = numbers.take(f"the default cost of {title}", -1)
    if default < 0:
        message = f"{title} is the global cost function {quoted(numbers.word(numbers.taken))}, which is not supported"
        raise numbers.error(message, numbers.taken, "List its tuples instead.")
    count = numbers.take(f"the number of tuples of {title}", -len(shared))
    if count < 0:
        if listings[shared[-count - 1]].shape != shape:
            raise numbers.error(f"{title} has other domain sizes than shared function {-count}")
        return shared[-count - 1]
    first, width = numbers.taken, len(shape) + 1
    block = numbers.block(count * width, f"the last tuple of {title}").reshape(count, width)
    reserve(2 * block.size + 8 * count)
    wrong = block < 0
    wrong[:, :-1] |= block[:, :-1] >= np.array(shape, np.int64)
    if wrong.any():
        cell = int(wrong.argmax())
        axis = cell % width
        rule = f"a value must be from 0 to {shape[axis] - 1}" if axis < len(shape) else "a cost cannot be negative"
        raise numbers.error(f"in {title}, {rule}", first + cell)
    costs = np.concatenate([block[:, -1], integer_array([default])])
    listings.append(Listing(shape, costs, block[:, :-1].astype(np.int64, copy=False)))
    return len(listings) - 1
