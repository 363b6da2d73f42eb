"""The cases to run: those of a corpus folder, and the project's own specs."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.measuring import ROOT

SPECS = ROOT / "specs"


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    args: tuple[str, ...] = ()
    expect: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float = 1e-7
    hints: Mapping[str, float] = field(default_factory=dict)  # each peer's seconds in an earlier run; inf if it failed
    suites: tuple[str, ...] = ()  # a generated case says where it belongs
    stretch: bool = False  # no peer has finished it
    may_stop: bool = False  # at its time limit, having reached these figures
    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    by_hand: Path | None = None  # a script with a CP-SAT model of the same problem
    maximizes: bool = False

    @property
    def format(self) -> str:
        return Path(self.file.name.removesuffix(".gz").removesuffix(".xz")).suffix[1:]

    @property
    def task(self) -> str | None:
        return self.options.get("task")

    @property
    def options(self) -> dict[str, Any]:
        """The arguments, as keywords of the Python API."""
        options: dict[str, Any] = {}
        words = iter(self.args)
        for word in words:
            if word in ("--all", "--plan", "--cycles"):
                options[word.removeprefix("--")] = True
            elif word == "--set":
                name, _, value = next(words).partition("=")
                options.setdefault("data", {})[name] = json.loads(value)
            else:
                value = next(words)
                options[word.removeprefix("--").replace("-", "_")] = int(value) if value.isdigit() else value
        return options

    def variant(self, *args: object) -> "Case":
        """The same question with more arguments."""
        words = tuple(map(str, args))
        return replace(self, name=" ".join((self.name, *words)), args=self.args + words)


def read_corpus(folder: Path) -> list[Case]:
    """The cases of `cases.json` in the folder, and in each folder inside it."""
    listings = [*folder.glob("cases.json"), *sorted(folder.glob("*/cases.json"))]
    entries = [(path.parent.resolve(), entry) for path in listings for entry in json.loads(path.read_text())]
    return [_case(*each) for each in entries if "file" in each[1]]  # MiniZinc models have a benchmark of their own


def _case(folder: Path, entry: Mapping[str, Any]) -> Case:
    loading = entry.get("peer_load_s", {})
    return Case(
        entry["name"],
        folder / entry["file"],
        tuple(str(folder / word) if len(word) < 200 and (folder / word).is_file() else word for word in entry["args"]),
        entry.get("expect", {}),
        entry.get("tolerance", Case.tolerance),
        {
            peer: math.inf if seconds is None else seconds + (loading.get(peer) or 0)
            for peer, seconds in entry.get("peer_cpu_s", {}).items()
        },
        tuple(entry.get("suites", ())),
        entry.get("stretch", False),
        entry.get("may_stop", False),
        entry.get("at_least", {}),
        entry.get("at_most", {}),
        folder / entry["peer"][0] if "peer" in entry else None,
        entry.get("sense") == "max",
    )


def spec_case(spec: str, parameter: str, size: int) -> Case:
    """One of our specs at a size, with the known answer if `specs/cases.json` has one under that name."""
    name = f"{spec}-{size}"
    expect = next((case.expect for case in read_corpus(SPECS) if case.name == name), {})
    return Case(name, SPECS / f"{spec}.yaml", ("--set", f"{parameter}={size}"), expect)


def hinted_seconds(case: Case, peers: Iterable[str]) -> float:
    """What the first of the peers that has a hint needed; inf if none has."""
    return next((case.hints[peer] for peer in peers if peer in case.hints), math.inf)
