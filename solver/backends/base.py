"""What the backends share: the process that runs the engine, and the answers built from its solutions."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from solver.backends.protocol import NO_LISTENER, NO_START, Goal, Listener, Optimum, Session, Start
from solver.backends.scoring import TotalCost, WeightSum
from solver.errors import UnsuitableError
from solver.model.network import Function, Network
from solver.runtime.budget import Budget
from solver.runtime.child import Child, Hearers, Local

Row = Sequence[int]  # a solution as an engine reports it: a code for each column

_TINY_ASSIGNMENTS = 2**20
_TINY_FUNCTIONS = 2000
_TINY_DOMAIN = 1024


def is_tiny(cluster: Network) -> bool:
    """Is a search over it sure to be short and small?"""
    assignments = 1
    for variable in cluster.variables:
        assignments *= (size := len(cluster.values[variable]))
        if assignments > _TINY_ASSIGNMENTS or size > _TINY_DOMAIN:
            return False
    return len(cluster.functions) <= _TINY_FUNCTIONS


class EngineBackend:
    """A backend whose engine is a module of `engines`, run in one child process or, for tiny clusters, in this one."""

    name: ClassVar[str]
    goals: ClassVar[frozenset[Goal]]
    engine: ClassVar[str]
    session: ClassVar[type]  # built from the backend, a cluster and a goal
    runs_locally: ClassVar[bool] = False
    threaded: ClassVar[bool] = False

    def __init__(self, budget: Budget, seed: int = 0) -> None:
        self.budget, self.seed = budget, seed % 2**31
        self._child: Child | None = None

    def start(self) -> None:
        self.host()

    def open(self, cluster: Network, goal: Goal) -> Session:
        if goal not in self.goals:
            raise UnsuitableError(f"{self.name} cannot {goal.value}")
        self.budget.check()
        return self.session(self, cluster, goal)

    def close(self) -> None:
        if self._child:
            self._child.close()

    def host(self, tiny: bool = False) -> Child | Local:
        module = f"solver.backends.engines.{self.engine}"
        if self._child and self._child.alive:
            return self._child
        if tiny and self.runs_locally:
            with contextlib.suppress(ImportError):  # a library of the caller's may clash with the engine's
                return Local(self.name, module, self.budget)
        self.close()
        threads = self.budget.workers + 1 if self.threaded and self.budget.workers > 1 else 0
        self._child = Child(self.name, module, self.budget, threads)
        return self._child


class EngineSession(ABC):
    """A cluster in an engine that can minimise, enumerate and exclude. Its columns are the cluster's variables."""

    def __init__(self, backend: EngineBackend, cluster: Network, goal: Goal) -> None:
        self._backend, self._cluster, self._goal = backend, cluster, goal
        self._columns = {variable: column for column, variable in enumerate(cluster.variables)}
        self._costs = TotalCost(cluster)
        self._offset = 0  # the cost that the engine does not see
        self._host = backend.host(is_tiny(cluster))
        self._history: list[tuple[Any, ...]] = []  # calls to replay in a child, if the cluster outgrows this process
        self._ranking: object = None
        self._post("load", *self._encode())

    @property
    def is_reliable(self) -> bool:
        return True

    @abstractmethod
    def _encode(self) -> tuple[Any, ...]:
        """The arguments of the engine's `load`. This sets `_offset`."""

    @abstractmethod
    def _encode_more(self, addition: Network) -> Any:
        """The argument of the engine's `add`."""

    def _starting(self, start: Start) -> tuple[Any, ...]:
        """Further arguments of the engine's `minimize`."""
        return ()

    def _code(self, variable: int, position: int) -> int:
        return position

    def _positions(self, row: Row) -> Row:
        return row

    def minimize(
        self, fixed: Mapping[int, int], listener: Listener = NO_LISTENER, start: Start = NO_START
    ) -> Optimum | None:
        hearers = {} if listener is NO_LISTENER else self._hearers(listener)
        found = self._host.call("minimize", self._codes(fixed), *self._starting(start), hearers=hearers)
        return None if found is None else self._optimum(*found)

    def total(self, fixed: Mapping[int, int], distinct: Collection[int] | None = None) -> int | float | complex:
        total = WeightSum(self._cluster, self._goal)
        hearers = {"solutions": lambda rows: total.add(rows, self._positions)}
        self._host.call("enumerate", self._codes(fixed), self._columns_of(distinct), hearers=hearers)
        return total.value()

    def ranked(self, distinct: Collection[int], only_best: bool) -> Iterator[Optimum]:
        self._ranking = ranking = object()
        self._post("start_ranking", self._columns_of(distinct))
        taken: list[Row] = []
        while batch := self._post("next_best", taken, only_best and bool(taken)):
            taken, cluster = [], self._cluster
            for cost, row in batch:
                taken.append(row)
                yield self._optimum(cost, row)
                assert self._ranking is ranking, "a session has one ranking at a time"
                if self._cluster is not cluster:  # extended: the rest of the batch may no longer be solutions
                    break

    def extend(self, values: Sequence[Sequence[int]], variables: Sequence[int], hard: Sequence[Function]) -> None:
        self._cluster = Network(values, (*self._cluster.variables, *variables), (*self._cluster.functions, *hard))
        self._columns |= {variable: column for column, variable in enumerate(variables, len(self._columns))}
        if isinstance(self._host, Local) and not is_tiny(self._cluster):
            self._host = self._backend.host()
            while self._history:
                self._host.call(*self._history.pop(0))
        self._post("add", self._encode_more(Network(values, tuple(variables), tuple(hard))))

    def _post(self, *call: Any) -> Any:
        """Make a call that changes the engine's state."""
        if isinstance(self._host, Local):
            self._history.append(call)
        return self._host.call(*call)

    def _codes(self, fixed: Mapping[int, int]) -> dict[int, int]:
        return {self._columns[v]: self._code(v, int(position)) for v, position in fixed.items() if v in self._columns}

    def _columns_of(self, variables: Collection[int] | None) -> list[int]:
        chosen = self._columns.keys() if variables is None else self._columns.keys() & set(variables)
        return sorted(self._columns[variable] for variable in chosen)

    def _scored(self, row: Row) -> Optimum:
        assignment = dict(zip(self._cluster.variables, self._positions(row)))
        return Optimum(self._costs.of(assignment), assignment)

    def _optimum(self, claimed: int, row: Row) -> Optimum:
        best = self._scored(row)
        if best.cost != claimed + self._offset:
            raise UnsuitableError(f"{self._backend.name} proved an optimum that is not the cost of its solution")
        return best

    def _hearers(self, listener: Listener) -> Hearers:
        cheapest: int | None = None

        def solution(row: Row) -> None:
            nonlocal cheapest
            found = self._scored(row)
            if cheapest is None or found.cost < cheapest:
                cheapest = found.cost
                listener.solution(found)

        return {"solution": solution, "bound": lambda bound: listener.bound(bound + self._offset)}
