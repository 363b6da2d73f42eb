"""One run, from reading to its last solution."""

import contextlib
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from solver.driver.driver import Driver, Record
from solver.errors import InputError, Stopped, Unprepared, UnsuitableError
from solver.formats.pieces import reading_within
from solver.methods.protocol import Settings
from solver.model.options import Options
from solver.model.problem import Evidence, Model
from solver.model.result import Result
from solver.planning.structure import graph_size, widening
from solver.queries.answer import Clusters, Plan
from solver.runtime.budget import Budget, cores
from solver.runtime.memory import MB, available, default_bound, parse_size, resident, size_text
from solver.runtime.supervisor import supervise
from solver.spec.evidence import query_names, read_evidence, resolve_query
from solver.spec.load import load_model
from solver.tasks import dispatch
from solver.tasks.task import Task

Loadable: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Model
Mode: TypeAlias = Literal["solve", "plan", "tradeoff"]

_READER_BYTES = 10 * MB
_LEAST_ROOM = 16 * MB  # for the modules and tables of a small job
_BATCH_SECONDS = 0.05
_MANY_CASES = 100  # planning each of these takes as long as loading the kernels


class Session:
    """A limit becomes the status `stopped`. Every step is supervised, unless the run is `brief`.

    A brief run does only what a standing plan answers, whose time and memory are known beforehand.
    """

    def __init__(self, options: Options, mode: Mode, whole_process: bool, brief: bool = False) -> None:
        self._options, self._mode = options, mode
        self._budget, self._record = budget_for(options, whole_process, brief), Record()
        self._settings = Settings(
            options.backend, options.space, options.ordering, options.check, options.seed, brief, brief
        )
        self.result = Result("stopped", options.task or "")
        self._handler: Any = None
        if whole_process and threading.current_thread() is threading.main_thread():
            self._handler = signal.signal(signal.SIGINT, self._on_ctrl_c)

    def _on_ctrl_c(self, number: int, _frame: object) -> None:
        """The first ends the run in good order, even while its solutions are being printed."""
        if self._budget.reason in ("Ctrl-C", "SIGTERM"):
            raise KeyboardInterrupt
        self._budget.stop("SIGTERM" if number == signal.SIGTERM else "Ctrl-C")

    def step(self, work: Callable[[], None]) -> bool:
        record, show = self._record, self._options.progress
        try:
            if self._settings.brief:
                self._unwatched(work)
            else:
                supervise(work, self._budget, (lambda: show(record.progress.report(record.phase))) if show else None)
        except (Stopped, UnsuitableError, MemoryError) as error:
            self.result.status = "stopped"
            self.result.reason = self._budget.reason or str(error) or "the machine's memory"
            traceback.clear_frames(error.__traceback__)  # what the work held is needed to write the result
        return self.result.status != "stopped"

    def _unwatched(self, work: Callable[[], None]) -> None:
        try:
            work()
        except KeyboardInterrupt:
            raise Stopped("Ctrl-C") from None
        except RecursionError:  # a supervised run may go deeper
            raise Unprepared from None

    def answer(self, source: Loadable, for_model: Callable[[Model], Options] | None = None) -> None:
        record, result, options = self._record, self.result, self._options
        self._require_memory("the libraries need", _READER_BYTES + _LEAST_ROOM)
        with record.timed("read"), reading_within(self._budget):
            model = read(source, options)
            options = self._options = for_model(model) if for_model else options
            if options.start is not None or options.near is not None:
                from solver.spec.earlier import with_earlier

                model = with_earlier(model, options)
            result.task = dispatch.name_of_task(model, options)
            model, cases = _with_evidence(model, options, self._settings.brief)
        result.details.model = model
        record.notes.extend(model.notes)
        self._require_memory("the input and the libraries need", _LEAST_ROOM)
        record.phase = "solve"
        if not self._settings.brief:
            many = isinstance(source, Model) or len(cases or ()) >= _MANY_CASES
            self._settings = replace(self._settings, many_queries=many)
        if self._mode == "solve":
            self._connect(model, cases)
        driver = Driver(result.task, self._settings, self._budget, record)
        if self._mode != "solve":
            self._plan(_task(driver, model.given(cases[0]) if cases else model, options))
        elif cases is None:
            dispatch.solve(_task(driver, model, options), result)
        else:
            result.cases = [Result("stopped", result.task, row=case.row) for case in cases]
            dispatch.solve_cases(driver, model, options, cases, result.cases)
            reasons = [case.reason for case in result.cases if case.status == "stopped"]
            result.status, result.reason = ("stopped", reasons[0]) if reasons else ("solved", None)

    def _plan(self, task: Task) -> None:
        if self._mode == "plan":
            self._record.plan = task.driver.plan(task.planned_query())
        else:
            from solver.driver.tradeoff import chart

            for self.result.tradeoff, self._record.plan in chart(task.driver, task.model, task.query()):
                self._budget.check()
        self.result.status = "planned"

    def _require_memory(self, subject: str, more: int) -> None:
        budget = self._budget
        used = 0 if self._settings.brief else budget.used_bytes()  # a brief run has read nothing, and measuring is slow
        needed = (used + more) * 16 / 15
        if needed > budget.memory:
            raise Stopped(
                f"the memory bound of {size_text(budget.memory)}: {subject} at least {size_text(needed + MB)}"
            )

    def _connect(self, model: Model, cases: list[Evidence] | None) -> None:
        options = self._options
        if options.checkpoint is not None:
            from solver.model.fingerprint import fingerprint
            from solver.runtime.checkpoint import Checkpoint

            checkpoint = Checkpoint(Path(options.checkpoint), fingerprint(model, cases, self.result.task))
            self._settings = replace(self._settings, checkpoint=checkpoint)
            if checkpoint.resumed:
                self._record.notes.append("Resumed from the checkpoint.")
        if options.scheduler is not None:
            from solver.runtime.dask import DaskPool

            self._settings = replace(self._settings, pool=DaskPool(options.scheduler))

    @property
    def lazy_key(self) -> str | None:
        return next(
            (key for key in ("solutions", "diagnoses") if isinstance(getattr(self.result, key), Iterator)), None
        )

    def listed(self, items: Iterator[Any], cleanup: contextlib.ExitStack, lent: bool) -> Iterator[Any]:
        """The items, found in supervised batches, so that none is computed far ahead of its use.

        If they are `lent` to a calling program, what it allocates between two batches is not the run's.
        """
        batch: list[Any] = []
        count, size, ended = 0, 1, False

        def fill() -> None:
            nonlocal ended
            deadline = time.monotonic() + _BATCH_SECONDS
            for item in items:
                batch.append(item)
                if len(batch) >= size or time.monotonic() > deadline:
                    return self._budget.check()
            ended = True

        with cleanup:
            yield None  # so that the cleanup is in force before the first item is asked for
            while not ended:
                going = self.step(fill)
                count, size = count + len(batch), min(4 * size, 4096)
                before = resident() if lent else 0
                yield from batch
                batch.clear()
                self._budget.disown(resident() - before if lent else 0)
                if not going:
                    return
                if self._budget.free_bytes() < self._budget.margin_bytes:
                    self._budget.stop(f"the memory bound of {size_text(self._budget.memory)}")
            if self._options.all and self.result.task != "sample":
                self.result.count = str(count)

    def close(self) -> None:
        """Let go of what the run holds, and say what it did."""
        record, result, settings, solves = self._record, self.result, self._settings, self._mode == "solve"
        self._budget.stop("the end of the run")
        if self._handler:
            signal.signal(signal.SIGINT, self._handler)
        if settings.pool:
            settings.pool.close()
        for end in list(self._budget.children.values()):
            end()
        if settings.checkpoint:
            settings.checkpoint.close()
            result.details.failures = [str(settings.checkpoint.failure)] if settings.checkpoint.failure else []
            record.notes += result.details.failures
        model, known = result.details.model, record.plan or record.progress.plan
        plan = known or Plan()
        result.task = result.task or "satisfy"
        result.plan = _plan(model if known or result.status != "stopped" else None, plan)
        result.details.clusters, result.details.why = list(plan.clusters), plan.why
        result.details.course = record.progress.course(self._budget.started) if result.cases is None else []
        if model and not solves and not model.circuit:
            result.details.widening = widening(model, plan.widest)
        if solves:
            result.check = {
                "level": settings.check,
                "witness": record.witnessed,
                "confirmed": result.status != "stopped" and record.confirmations >= record.claims > 0,
                "clusters_checked": record.clusters_checked,
                "engines": sorted(record.engines),
            }
        for case in result.cases or ():
            case.plan, case.details.model = result.plan, model
            case.reason = (case.reason or result.reason) if case.status == "stopped" else None
        result.notes = list(dict.fromkeys(record.notes)) or None
        elapsed = time.monotonic() - self._budget.started
        record.seconds["solve" if solves else "plan"] += max(elapsed - sum(record.seconds.values()), 0.0)
        result.seconds = {phase: round(seconds, 6) for phase, seconds in record.seconds.items()}
        result.peak_bytes = self._budget.peak_bytes


def _task(driver: Driver, model: Model, options: Options) -> Task:
    if not model.circuit:
        return dispatch.task_for(driver, model, options)
    from solver.circuits.tasks import task_for

    return task_for(driver, model, options)


def _plan(model: Model | None, report: Plan) -> dict[str, Any]:
    variables, edges = graph_size(model) if model else (0, 0)
    size, cutset, backends = (
        report.clusters if type(report.clusters) is Clusters else Clusters(report.clusters)
    ).figures
    return {
        "variables": variables,
        "edges": edges,
        "clusters": len(report.clusters),
        "max_cluster": size,
        "max_separator": report.max_separator,
        "max_cutset": cutset,
        "log2_operations": round(report.log2_operations, 3),
        "predicted_seconds": report.seconds and min(report.seconds, 1e300),
        "predicted_bytes": int(report.bytes),
        "backends": dict(backends),
    }


def budget_for(options: Options, whole_process: bool, brief: bool = False) -> Budget:
    held = 0 if whole_process else resident()
    if options.memory is not None:
        memory = parse_size(options.memory)
    else:
        memory = default_bound() if whole_process else available(recent=brief)
    return Budget(memory, options.workers or cores(), options.time_limit, held)


def may_be_brief(source: Loadable, options: Options) -> bool:
    """Whether the model may have a standing plan, and the options name no file, list or cluster to wait for."""
    waits = options.checkpoint, options.scheduler, options.start, options.near, options.observations
    if not isinstance(source, Model) or any(option is not None for option in waits):
        return False
    from solver.methods import standing

    plain = (options.evidence is None or isinstance(options.evidence, dict)) and not isinstance(options.query, Path)
    return plain and bool(source.definitions or any(list(standing.kept(source).values())))


def read(source: Loadable, options: Options) -> Model:
    if not isinstance(source, Model):
        return load_model(
            source, format=options.format, data=options.data, colors=options.colors, library=options.library
        )
    if options.data or options.format or options.colors or options.library:
        raise InputError("data, format, library and colors apply while reading", hint="Pass them to solver.load.")
    return source


def _with_evidence(model: Model, options: Options, brief: bool) -> tuple[Model, list[Evidence] | None]:
    """The model with the options' evidence, observations and query; and the cases, if there are several."""
    if model.circuit:
        if options.evidence is not None or options.given or options.query:
            raise InputError("a circuit takes observations, not evidence or a query", hint="Use --observations FILE.")
        from solver.formats.faults import with_options

        return replace(model, circuit=with_options(model.circuit, options)), None
    if options.fault_model or options.sites or options.cycles or options.initial:
        raise InputError("--fault-model, --sites, --cycles and --initial are for circuits")
    if options.observations is not None:
        raise InputError("observations are for circuits", hint="Use --evidence FILE.")
    if model.definitions:
        from solver.spec.defined import with_definitions

        observed = options.evidence if isinstance(options.evidence, list | tuple) else [options.evidence]
        named = [name for case in (*observed, options.given) if isinstance(case, Mapping) for name in case]
        model = with_definitions(model, [*query_names(model, options.query or ()), *named], brief)
    filed = Evidence() if options.evidence is None else read_evidence(model, options.evidence)
    given = read_evidence(model, options.given)
    assert isinstance(given, Evidence)
    query = resolve_query(model, options.query) if options.query else model.query
    if isinstance(filed, Evidence):
        return model.given(model.evidence.overridden_by(filed).overridden_by(given), query), None
    return model.given(model.evidence, query), [
        model.evidence.overridden_by(case).overridden_by(given) for case in filed
    ]
