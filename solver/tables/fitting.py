"""From a planner to a program that fits the memory, with its predicted time and bytes."""

import copy
import math
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import InitVar, dataclass, field
from enum import Enum
from functools import cached_property

from solver.errors import UnsuitableError
from solver.model.result import ClusterNote
from solver.planning.cost import Work
from solver.planning.plan import Condition, Given, Step, operations, stored_scopes
from solver.planning.planner import Planner
from solver.planning.segments import segmented
from solver.planning.shape import Bound, Shape
from solver.planning.summary import plan_clusters
from solver.runtime.memory import size_text
from solver.tables.descent import descent_seconds, upward
from solver.tables.machine import WORKSPACE_BYTES
from solver.tables.plain import CHUNK_CELLS
from solver.tables.program import ForwardPass, Slot, work_of
from solver.tables.runner import Executor
from solver.tables.schedule import Fork, Scheduler, Stage

MOST_BITS = 27.0  # a table of 1 GB; larger ones are slower than conditioning
_ROOMY_BYTES = 1 << 27  # beyond this, making messages again may be faster than keeping them
_STEP_SECONDS = 10e-6  # of Python, to set a step up
_READING_SECONDS = 1.5e-6  # for each function, to verify and name one more solution
_SMALL_CELLS = 1 << 20
_SAMPLED_STEPS = 48
_SAMPLED_CELLS = 1 << 18


class Wanted(Enum):
    """What is read from a plan, and about how many forward passes that costs."""

    VALUE = 1.0
    SOLUTIONS = 1.3
    MARGINALS = 3.0


@dataclass(eq=False)
class TableProgram:
    """A plan, ready to run."""

    shape: Shape
    steps: Sequence[Step]
    wanted: Wanted
    query: Collection[int]
    executor_for: InitVar[Callable[[Work], Executor]]
    solutions: float = 1  # how many will be read
    at_once: bool = False  # whether a Sampler reads them
    workers: int = field(default=1, init=False)
    marginals: dict[int, Slot] = field(default_factory=dict, init=False)
    turns: dict[Step, Slot] = field(default_factory=dict, init=False)
    _clusters: tuple[list[ClusterNote], set[int]] | None = field(default=None, init=False)

    def __post_init__(self, executor_for: Callable[[Work], Executor]) -> None:
        shape, steps = self.shape, self.steps
        self.sampled = self._sample()
        shown: list[Slot] = [
            *self.sampled,
            *(s for step in self.sampled for s in step.inputs if not isinstance(s, Given)),
        ]
        forward = ForwardPass(shape.sizes, executor_for(Work()).semiring.maximized)
        if self.wanted is Wanted.SOLUTIONS:
            program, outputs, self.turns = upward(forward, steps, {})
        elif self.wanted is Wanted.MARGINALS and self.query:
            from solver.tables.backward import BackwardPass

            backward = BackwardPass(shape, forward, steps, self.query, shown)
            program, self.marginals = backward.program, backward.marginals
            outputs = [*self.marginals.values(), *shown]
        else:
            program, outputs = forward.program(steps), [steps[-1], *shown]
        self.outputs = list(dict.fromkeys(outputs))
        self.work = work_of(program)
        self.executor = executor_for(self.work)
        self._instructions = program

    def on(self, executor: Executor, workers: int, room: float) -> "TableProgram":
        """The same plan for an executor, with as many of the workers as have room for their tables."""
        other = copy.copy(self)
        other.executor, other.workers = executor, workers
        if executor != self.executor:
            for name in ("stages", "_scheduler"):
                vars(other).pop(name, None)
        while other.workers > 1 and other.table_bytes > room:
            other.workers //= 2
        return other

    @cached_property
    def _scheduler(self) -> Scheduler:
        return self.executor.scheduler(self.shape.sizes)

    @cached_property
    def stages(self) -> Sequence[Stage]:
        return self._scheduler.stages(self._instructions, self.outputs, ())

    def _sample(self) -> list[Step]:
        """Steps whose tables are kept for the cross-check."""
        rng = random.Random(len(self.steps))
        count = min(1 + len(self.steps) // 40, _SAMPLED_STEPS) + 2
        candidates = rng.sample(self.steps[:-1] or self.steps, min(count, max(len(self.steps) - 1, 1)))
        sampled, room = [], _SAMPLED_CELLS if self.wanted is not Wanted.SOLUTIONS else math.inf
        for step in (*candidates, *self.steps[:1]):
            cells = sum(
                self.shape.cells(source.scope) for source in (step, *step.inputs) if not isinstance(source, Given)
            )
            if cells <= room and step not in sampled:
                sampled.append(step)
                room -= cells
        return sampled

    @cached_property
    def givens(self) -> list[Given]:
        return [source for step in self.steps for source in step.inputs if isinstance(source, Given)]

    def clusters(self, backend: str) -> tuple[list[ClusterNote], set[int]]:
        if self._clusters is None:
            self._clusters = plan_clusters(self.shape, self.steps, backend)
        return self._clusters

    @cached_property
    def operations(self) -> int:
        return operations(self.steps)

    @cached_property
    def max_separator(self) -> int:
        return max(map(self.shape.width, stored_scopes(self.steps)))

    @property
    def seconds(self) -> float:
        total = _STEP_SECONDS * len(self.steps) * (3 if self.wanted is not Wanted.VALUE else 1)
        for stage in self.stages:
            if isinstance(stage, Fork):
                total += self.executor.seconds(stage.loop.work) / (self.workers if self.executor.compiled else 1)
            else:
                total += self.executor.seconds(stage.work) + self.executor.touch_seconds(stage)
        if self.wanted is not Wanted.SOLUTIONS:
            return total
        count = self.solutions if self.solutions < math.inf else 1
        apart = self._descent(self.steps, set(), apart=True)[0] * (count if self.at_once else (1 + count) / 2)
        reading = _READING_SECONDS * len(self.shape.scopes) * (count - 1)
        return (
            total + reading + (min(apart, self._descent(self.steps, set(), apart=False)[0]) if self.at_once else apart)
        )

    @property
    def table_bytes(self) -> int:
        semiring = self.executor.semiring
        cell = {float: 8, complex: 32}.get(semiring.dtype, 48 + int(sum(self.shape.bits)) // 24)
        if self.work.cells < _SMALL_CELLS:
            return int(self.work.cells) * cell * 2
        cells = self._scheduler.peak_cells(self.stages, set(self.outputs), self.workers)
        if self.wanted is Wanted.SOLUTIONS:
            below = self._descent(self.steps, set(), apart=not self.at_once)[1]
            cells = max(cells, self._scheduler.cells(self.outputs, ()) + below)
        workspace = WORKSPACE_BYTES if self.executor.compiled else 8 * CHUNK_CELLS * cell
        return cells * cell + workspace * self.workers

    def _descent(self, steps: Sequence[Step], fixed: set[int], apart: bool) -> tuple[float, int]:
        """The seconds and cells of solving conditioned clusters again on the way down: for one solution, or for all."""
        seconds, cells = 0.0, 0
        for step in steps:
            if isinstance(step, Condition):
                given = {*fixed, *step.scope} if apart else fixed
                inner = given if step.variable is None else {*given, step.variable}
                below = self._descent(step.steps, inner, apart)
                own = descent_seconds(step, given, self.shape.sizes, self.executor) + below[0]
                seconds += own if apart or step.variable is None else own * min(step.repeats, self.solutions)
                held = self._scheduler.cells(step.steps, inner) + 2 * self._scheduler.cells(step.inputs, inner)
                cells = max(cells, held + step.repeats * self._scheduler.cells([step], given) + below[1])
        return seconds, cells


def fit(
    planner: Planner, prepare: Callable[[Sequence[Step]], TableProgram], room: float, passes: float
) -> TableProgram:
    """A plan whose tables take at most `room` bytes on one worker. More workers never change it."""
    least = math.inf
    while True:
        steps = planner.steps(passes)
        program = prepare(steps)
        if program.table_bytes > min(room, _ROOMY_BYTES) and program.wanted is not Wanted.VALUE:
            thrifty = prepare(segmented(planner.shape, steps, min(room, _ROOMY_BYTES) / 8 / 8))
            if program.table_bytes > room or thrifty.seconds < program.seconds:
                program = thrifty
        if program.table_bytes <= room:
            return program
        least, widest = min(least, program.table_bytes), math.log2(max(map(planner.shape.cells, stored_scopes(steps))))
        if 8 * 2**widest < (program.table_bytes - room) / len(steps) or widest < 1:  # the messages are not the cause
            raise UnsuitableError(f"the smallest plan needs {size_text(least - room)} more memory")
        over = math.log2(program.table_bytes / max(room, 1))
        planner = planner.narrowed(Bound(planner.bound.width, max(widest - max(1.0, over), 0.0)))
