"""The options of a run, each declared once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

from solver.errors import InputError, suggestion
from solver.model.problem import TASKS

TABLE_BACKENDS = ("cutset", "cycle-cutset")
BACKENDS = ("auto", *TABLE_BACKENDS, "sat", "cp-sat", "ganak", "toulbar2", "z3")
CHECKS = ("witness", "sample", "full")
ORDERINGS = ("auto", "min-fill", "min-degree", "min-width", "max-cardinality", "causal")


class ProgressReport(NamedTuple):
    """How a run stands. What is not known is None."""

    phase: str  # read, plan, solve or check
    fraction: float | None = None
    seconds_left: float | None = None
    objective: Any = None
    bound: Any = None
    predicted_seconds: float | None = None
    predicted_bytes: int | None = None


@dataclass(frozen=True)
class Options:
    """The keywords of `solver.solve`, which mirror the command's options."""

    task: str | None = None
    space: int | None = None
    memory: str | int | None = None
    backend: str = "auto"
    check: str = "sample"
    ordering: str = "auto"
    evidence: Mapping[str, Any] | Sequence[Mapping[str, Any]] | str | PathLike[str] | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    observations: Sequence[Mapping[str, Any]] | str | PathLike[str] | None = None
    query: Sequence[str] | str | PathLike[str] | None = None
    all: bool = False
    top: int | None = None
    samples: int | None = None
    seed: int = 0
    data: Mapping[str, Any] = field(default_factory=dict)
    colors: int | None = None
    format: str | None = None
    time_limit: float | None = None
    workers: int | None = None
    scheduler: Any = None  # a Dask scheduler's address, or a distributed.Client
    checkpoint: str | PathLike[str] | None = None
    progress: Callable[[ProgressReport], None] | None = None  # called a few times a second
    on_solution: Callable[[dict[str, Any]], None] | None = None  # called with each better solution of `optimize`
    conflict: bool = True  # whether to seek one, if there is no solution
    start: Any = None  # an earlier result: a file, a Result or a mapping
    near: Any = None
    library: str | PathLike[str] | None = None
    fault_model: str | None = None
    sites: Sequence[str] | str | None = None
    cycles: bool = False
    initial: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("task", TASKS), ("backend", BACKENDS), ("check", CHECKS), ("ordering", ORDERINGS)):
            value = getattr(self, name)
            if value not in choices and (value is not None or name != "task"):
                hint = suggestion(value, choices) or f"Choose from {', '.join(choices)}."
                raise InputError(f"there is no {name} '{value}'", hint=hint)
        for name, least in (("space", 0), ("top", 1), ("samples", 1), ("seed", 0), ("colors", 1), ("workers", 1)):
            value = getattr(self, name)
            if value is not None and (not hasattr(value, "__index__") or value < least):
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
        if self.time_limit is not None and not (isinstance(self.time_limit, int | float) and self.time_limit >= 0):
            raise InputError(f"the time limit must be a number of seconds, not {self.time_limit!r}")
        if self.all and self.top:
            raise InputError("ask for all solutions or for the top ones, not both")
