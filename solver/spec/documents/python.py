"""Python's and numpy's values, and the data frames of any library that narwhals knows, into nodes."""

import os
from collections.abc import Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from solver.errors import InputError, Place
from solver.model.clock import moment_text
from solver.spec.documents.nodes import FRAME, DocNode, Origin
from solver.spec.documents.scalars import exact, read_scalar
from solver.spec.errors import SpecError
from solver.spec.limits import ALIASED_VALUES, NESTING

_FRAME_LIBRARIES = frozenset(("pandas", "polars", "pyarrow"))


def node_of(value: Any, name: str) -> DocNode:
    """A value as a document. With no lines to show, a place is the path of keys from `name`."""
    left = ALIASED_VALUES

    def convert(value: Any, origin: Origin, depth: int) -> DocNode:
        nonlocal left
        try:
            if is_frame := type(value).__module__.partition(".")[0] in _FRAME_LIBRARIES:
                value = _frame_data(value)
            if isinstance(value, np.ndarray) and not value.ndim:
                value = value[()]
            if not isinstance(value, Mapping | list | tuple | range | Set | np.ndarray):
                scalar = _scalar(value)
                return DocNode(scalar, origin, text="" if scalar is None else str(scalar))
        except SpecError as error:
            raise InputError(error.message, Place(origin.name), error.hint) from None
        left -= len(value[: left + 1] if isinstance(value, range) else value)
        if depth > NESTING or left < 0:
            message = f"the data is past the limit of {NESTING} levels or {ALIASED_VALUES:,} values"
            raise InputError(message, Place(name))
        if not isinstance(value, Mapping):
            items = sorted(value, key=lambda item: (str(type(item)), item)) if isinstance(value, Set) else value
            node = DocNode([convert(item, origin, depth + 1) for item in items], origin)
            node.style = FRAME if is_frame else ""
            return node
        entries = {}
        for key, item in value.items():
            key_node = convert(key, origin, depth + 1)
            below = Origin(f"{origin.name}.{key_node.text}") if depth < 2 else origin
            entries[key_node.plain()] = (key_node, convert(item, below, depth + 1))
        return DocNode(entries, origin)

    return convert(value, Origin(name), 0)


def _scalar(value: Any) -> Any:
    """A Python or numpy scalar as a value. A float means its shortest decimal."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer | Fraction) and not isinstance(value, np.timedelta64):
        return exact(value if isinstance(value, Fraction) else int(value))
    if isinstance(value, float | np.floating | Decimal):
        number = read_scalar(str(value))
        if isinstance(number, str):
            raise SpecError(f"{value} is not a finite number", "Use None for a missing value.")
        return number
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _scalar(value.astype(f"{type(value).__name__}[us]").item())
    if isinstance(value, date | time | timedelta):  # a spreadsheet does not tell a date from its midnight either
        if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
            value = value.date()
        return moment_text(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise SpecError(
        f"a {type(value).__name__} is not a value", "Use numbers, text, booleans, dates, None, lists and dicts."
    )


def _frame_data(value: Any) -> Any:
    """A frame is a list of rows. A series is a list or, if it has an index of its own, a mapping."""
    import narwhals

    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    try:
        table = narwhals.from_native(value, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError:
        raise SpecError("this frame has two columns of one name", "Rename or drop one of them.") from None
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    if not isinstance(table, narwhals.DataFrame | narwhals.Series):
        return value.tolist() if hasattr(value, "tolist") else value
    index: Any = narwhals.maybe_get_index(table)
    # Unnamed whole numbers only count the rows of a frame or of its column, even after a filter has left gaps.
    is_column = isinstance(table, narwhals.DataFrame) or getattr(value, "name", None) is not None
    has_labels = index is not None and (any(index.names) or index.dtype.kind not in "iu" or not is_column)
    if isinstance(table, narwhals.Series):
        values = _values(table)
        if not has_labels or list(index) == list(range(len(values))):
            return values
        if not index.is_unique:
            raise SpecError("this series has a label twice in its index", "For a list of its values, use .tolist().")
        return dict(zip(index, values))
    if has_labels:
        table = narwhals.from_native(value.reset_index(drop=set(index.names) <= set(table.columns)), eager_only=True)
    return [dict(zip(table.columns, row)) for row in zip(*map(_values, table.iter_columns()))]


def _values(series: Any) -> list[Any]:
    import narwhals

    # As a double, the single 0.1 would be 0.10000000149.
    items = list(series.to_numpy()) if series.dtype == narwhals.Float32 else series.to_list()
    return [
        None if missing or (isinstance(item, float | np.floating) and item != item) else item
        for item, missing in zip(items, series.is_null().to_list())
    ]
