"""The `solve` command."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Literal

import click

# Before numpy loads: nothing here uses BLAS, whose threads would cost time and memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from solver.errors import CheckError, InputError, SolverError
from solver.model.circuit import FAULT_MODELS, INITIAL_STATES, SITES
from solver.model.options import BACKENDS, CHECKS, ORDERINGS, Options
from solver.model.problem import TASKS
from solver.model.result import Result
from solver.report import files
from solver.report.delivery import Delivery
from solver.report.limits import GRACE_SECONDS, writing_within
from solver.report.listing import is_lazy, listed_key
from solver.report.wording import printable
from solver.runtime.budget import Budget
from solver.runtime.memory import default_bound, parse_size

BAD_INPUT, STOPPED, CHECK_FAILED, INTERRUPTED, TERMINATED = 2, 3, 4, 130, 143
_SIGNALS = {"Ctrl-C": INTERRUPTED, "SIGTERM": TERMINATED}  # by the reason that a result gives
_CHART_SECONDS = 10.0  # for the tradeoff that a report draws
_REPORT_SECONDS = 3.0  # kept back from the time limit for its pictures
_terminated = threading.Event()


def _option(name: str, metavar: str, text: str, **settings: Any) -> click.Option:
    return click.Option([name], metavar=metavar, help=text, **settings)


def _flag(name: str, text: str) -> click.Option:
    return click.Option([name], is_flag=True, help=text)


def _choice(name: str, metavar: str, text: str, choices: Sequence[str]) -> click.Option:
    """`Options` checks the value, and suggests the nearest."""

    def complete(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
        return [choice for choice in choices if choice.startswith(start)]

    return _option(name, metavar, f"{text}: {', '.join(choices)}.", shell_complete=complete)


_PATH = click.Path(readable=False)  # for completion only: the readers explain what is wrong with a path
_GROUPS = {
    "The question": [
        _choice("--task", "T", "By default, what suits the file", TASKS),
        _option(
            "--query",
            "A,B",
            "Variables or definitions to report, maximise or tell apart, or a .query file.",
            multiple=True,
        ),
        _flag("--all", "Every solution, or every optimal one."),
        _option("--top", "K", "The K best solutions, in order.", type=int),
        _option("--samples", "N", "Draw N exact samples.", type=int),
        _option("--seed", "N", "The seed of the samples and checks (default 0).", type=int),
    ],
    "Input": [
        _option("--set", "NAME=VALUE", "Override an entry of the spec's data.", multiple=True),
        _option("--given", "NAME=VALUE", "Fix a variable.", multiple=True),
        _option("--evidence", "FILE", "Fix variables: JSON, YAML, .evid, or CSV of cases.", type=_PATH),
        _option("--start", "FILE", "Start the search from an earlier result.", type=_PATH),
        _option("--near", "FILE", "Change an earlier result as little as possible.", type=_PATH),
        _option("--observations", "FILE", "A circuit's test vectors, as CSV.", type=_PATH),
        _option("--library", "FILE", "A Liberty file with the cells of a netlist.", type=_PATH),
        _option("--colors", "K", "The colours of a .col graph.", type=int),
        _option("--format", "NAME", "Read FILE as this format, whatever its extension."),
    ],
    "Circuits": [
        _choice("--fault-model", "M", "What a faulty site gives (default weak)", FAULT_MODELS),
        _choice("--sites", "A,B", "What may be faulty (default gates)", SITES),
        _flag("--cycles", "No scan: the vectors are successive clock cycles."),
        _choice("--initial", "S", "The state before the first cycle (default unknown)", INITIAL_STATES),
    ],
    "Limits": [
        _option("--space", "N", "No stored table spans more than N variables.", type=int),
        _option("--memory", "SIZE", "Peak memory, like 512MB (default: most of what is free)."),
        _option("--time-limit", "SECONDS", "Stop then, with the best answer and bound so far.", type=float),
        _option("--workers", "N", "Cores to use (default: all).", type=int),
        _option("--scheduler", "ADDRESS", "Run on this Dask scheduler."),
        _option("--checkpoint", "FILE", "Save progress there, and resume from it.", type=_PATH),
    ],
    "Method": [
        _choice("--backend", "B", "What solves a cluster", BACKENDS),
        _choice("--ordering", "O", "The elimination order", ORDERINGS),
        _choice("--check", "C", f"How much to cross-check (default {Options.check})", CHECKS),
    ],
    "Output": [
        _flag("--plan", "Print the plan and its predicted cost; solve nothing."),
        _flag("--tradeoff", "Print time against space; solve nothing."),
        _flag("--json", "Print the result as one JSON object."),
        _option("--output", "FILE", "Write the result as .json, .yaml, .csv or .xlsx.", type=_PATH),
        _option("--report", "FILE.html", "Write a self-contained page with pictures.", type=_PATH),
    ],
}
_EPILOG = """\b
Examples:
  solve plant.yaml --space 8
  solve plant.yaml --set days=28 --time-limit 60 --report plan.html
  solve alarm.bif --given HR=HIGH --query BP,CO --json
  solve c432.bench --observations tests.csv --task marginals

Exit codes: 0 a proven answer, 2 bad input, 3 stopped by a limit, 4 a cross-check failed, 130 Ctrl-C, 143 SIGTERM.

\b
Completion (or zsh_source, fish_source):
  eval "$(_SOLVE_COMPLETE=bash_source solve)"
"""


class _GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        grouped = [option for options in _GROUPS.values() for option in options]
        others = [param for param in self.get_params(ctx) if isinstance(param, click.Option) and param not in grouped]
        for title, options in {**_GROUPS, "About": others}.items():
            records = filter(None, (option.get_help_record(ctx) for option in options))
            with formatter.section(title):
                formatter.write_dl([(names.ljust(20), text) for names, text in records])


@click.command(
    "solve",
    _GroupedCommand,
    params=[click.Argument(["file"], type=_PATH), *(option for options in _GROUPS.values() for option in options)],
    epilog=_EPILOG,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="stc-solver", message="%(prog)s %(version)s")
def command(**arguments: Any) -> None:
    """Solve FILE exactly, within a bound on memory.

    FILE is a YAML spec, or by its extension .bench, .v, .bif, .net, .xml, .bifxml, .uai, .wcsp, .cfn, .cnf, .wcnf,
    .blif, .aig, .aag, .xdsl, .fzn, .col, .jsp or .sm. Each may be compressed (.gz, .xz).
    """
    held: list[Result] = []  # until the process ends, since freeing a large one takes seconds

    def work() -> int:
        held.append(_run(**arguments))
        return TERMINATED if _terminated.is_set() else exit_code(held[0])

    exit_after(work)


def exit_after(work: Callable[[], int]) -> None:
    """End the process with the code that the work gives, or with that of its error."""
    try:
        code = work()
    except CheckError as error:
        code = _fail(CHECK_FAILED, f"A cross-check failed, so no answer is given: {error}{_keep_spec(error)}")
    except SolverError as error:
        code = _fail(BAD_INPUT, str(error))
    except KeyboardInterrupt:
        reason = "SIGTERM" if _terminated.is_set() else "Ctrl-C"
        code = _fail(_SIGNALS[reason], f"Stopped by {reason}.")
    sys.exit(code)


def _on_sigterm(number: int, frame: Any) -> None:
    """Do what Ctrl-C would do at this moment."""
    _terminated.set()
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler or not callable(handler):
        raise KeyboardInterrupt
    handler(number, frame)


def main() -> None:
    run_process(command)


def run_process(entry: click.Command) -> None:
    """Tune the process for one run of a command."""
    gc.set_threshold(100_000)  # importing makes many objects and hardly any cycles
    sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]  # numba would load it only to look for BLAS
    signal.signal(signal.SIGTERM, _on_sigterm)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        entry(prog_name=entry.name)
    except SystemExit as end:
        # Leave at once: a stopped thread may still be compiling, and tearing the interpreter down under it can crash.
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(end.code if isinstance(end.code, int) else 0)


def _run(
    file: str, plan: bool, tradeoff: bool, json: bool, output: str | None, report: str | None, **rest: Any
) -> Result:
    from solver import api

    if plan and tradeoff:
        raise InputError("ask for --plan or for --tradeoff, not both")
    mode: Literal["solve", "plan", "tradeoff"] = "plan" if plan else "tradeoff" if tradeoff else "solve"
    inputs = [file, *map(rest.get, ("evidence", "observations", "library", "checkpoint", "start", "near"))]
    wanted = [(output, files.OUTPUTS), (report, files.REPORTS)]
    table, page = (None if path is None else files.destination(path, kinds, inputs) for path, kinds in wanted)
    options = _options(**rest)
    if options.scheduler:
        import logging

        logging.disable()  # Dask logs a lost connection with a traceback, and the result gives the reason anyway
    limit = options.time_limit
    memory = default_bound() if options.memory is None else parse_size(options.memory)
    budget = Budget(memory, time_limit=None if limit is None else limit + GRACE_SECONDS)
    if page and limit:
        options = replace(options, time_limit=limit - min(_REPORT_SECONDS, limit / 4))
    with ExitStack() as cleanup, ExitStack() as progress:
        if sys.stderr.isatty():
            from solver.report.progress import ProgressLine

            options = replace(options, progress=(line := ProgressLine(sys.stderr)))
            progress.callback(line.close)
        with files.never_read([each for each in (table, page) if each]):
            result = api.run(file, options, mode, whole_process=True, stream=True)
        if isinstance(listing := getattr(result, listed_key(result)), Generator):
            cleanup.callback(listing.close)  # ends the run if the reader leaves early
        sys.set_int_max_str_digits(0)  # the limit guards reading; an answer is written in full
        cleanup.enter_context(writing_within(result, budget))
        delivery = Delivery(result, json, table, keep_start=page is not None, cleanup=cleanup)
        if not is_lazy(result) or (sys.stdout.isatty() and (json or not table)):
            progress.close()
        delivery.save_table()
        if table:
            progress.close()
        delivery.print()
        if page:
            # Where a run was stopped, the page shows how far it came instead.
            if result.tradeoff is None and not (result.status == "stopped" and result.details.course):
                result.tradeoff = _tradeoff(result, options, budget)
            delivery.save(page)
    if failures := [*result.details.failures, *delivery.failures]:
        raise SolverError("\n".join(failures))
    return result


def _options(set: Sequence[str], given: Sequence[str], query: Sequence[str], **plain: Any) -> Options:
    return Options(
        data=_pairs("--set", set),
        given=_pairs("--given", given),
        query=",".join(query) if query else None,
        **{name: value for name, value in plain.items() if value is not None},
    )


def _pairs(option: str, words: Sequence[str]) -> dict[str, Any]:
    from solver.spec.documents.document import parse_value

    pairs = {}
    for word in words:
        name, _, value = map(str.strip, word.partition("="))
        if not (name and value):
            raise InputError(f"{option} needs NAME=VALUE, not '{word}'", hint=f"Write it like {option} n=8.")
        if name in pairs:
            raise InputError(f"{option} names '{name}' twice", hint="Give it one value.")
        try:
            plain = option == "--given" and value[0] not in "{[(\"'" and value != "null"  # the state 01 is not 1
            pairs[name] = value if plain else parse_value(value)
        except InputError as error:
            raise InputError(f"{option} {word}: {error.message}", hint=error.hint) from None
    return pairs


def _tradeoff(result: Result, options: Options, budget: Budget) -> list[dict[str, Any]] | None:
    """For the report: as much of the tradeoff as can be had quickly."""
    from solver import api

    seconds = min(budget.seconds_left - GRACE_SECONDS - _REPORT_SECONDS, _CHART_SECONDS)
    if seconds <= 0 or result.details.model is None or result.reason in _SIGNALS:
        return None
    # The model has the data and the evidence in it already.
    brief = replace(options, time_limit=seconds, data={}, given={}, evidence=None, observations=None)
    brief = replace(brief, colors=None, format=None, checkpoint=None, scheduler=None, start=None, near=None)
    try:
        return api.run(result.details.model, brief, "tradeoff", whole_process=True).tradeoff
    except SolverError:  # the answer stands without the chart
        return None


def exit_code(result: Result) -> int:
    own = 0 if result.status != "stopped" else _SIGNALS.get(result.reason or "", STOPPED)
    return max([own, *map(exit_code, result.cases)]) if result.cases else own


def _keep_spec(error: CheckError) -> str:
    """Save the spec that reproduces a failed check, and say where."""
    from tempfile import NamedTemporaryFile

    if not error.spec:
        return ""
    try:
        with NamedTemporaryFile("w", encoding="utf-8", prefix="solve-check-", suffix=".yaml", delete=False) as file:
            file.write(error.spec)
    except OSError:
        return f"\nThis spec reproduces it:\n{error.spec}"
    return f"\nThis spec reproduces it: {file.name}"


def _fail(code: int, message: str) -> int:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)
    return code
