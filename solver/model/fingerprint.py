"""A digest of a problem, which ties a checkpoint to it."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from solver.errors import Place
from solver.model.circuit import Log
from solver.model.expressions import Expr

_COSMETIC = ("name", "description", "format", "notes", "misnamed", "row", "scan_only")
# Or they change no answer.
_IN_OTHER_FIELDS: tuple[str, ...] = ("families", "clock", "preferences", "constraint_rows", "start", "near", "hidden")
_IN_OTHER_FIELDS += ("index_sets", "projection", "unbounded")


def _counts(item: Any, field: dataclasses.Field) -> bool:
    skipped = field.name in _COSMETIC + _IN_OTHER_FIELDS
    return not skipped and ("when" not in field.metadata or bool(getattr(item, field.metadata["when"])))


def fingerprint(*parts: Any) -> str:
    """Equal for equal problems, wherever their files lie and however they are laid out."""
    digest = hashlib.sha256()
    seen: dict[Expr, int] = {}
    stack = list(parts)
    while stack:
        item = stack.pop()
        text = type(item).__name__
        if isinstance(item, Expr):
            if item not in seen:
                stack += (item.op, item.args)
            text = f"node {seen.setdefault(item, len(seen))}"
        elif isinstance(item, np.ndarray):
            text = (
                f"{item.shape} {item.tolist() if item.dtype == object else hashlib.sha256(item.tobytes()).hexdigest()}"
            )
        elif isinstance(item, frozenset):
            stack += sorted(map(repr, item))
        elif isinstance(item, Mapping):
            stack.append(list(item.items()))
        elif dataclasses.is_dataclass(item):
            stack += [getattr(item, field.name) for field in dataclasses.fields(item) if _counts(item, field)]
        elif isinstance(item, tuple | list | Log) and not isinstance(item, Place):
            text = f"list {len(item)}"
            stack += item
        elif not isinstance(item, Place):
            text = hex(item) if isinstance(item, int) else repr(item)
        digest.update(text.encode(errors="replace") + b"\0")
    return digest.hexdigest()
