"""Run the MiniZinc challenge through `minizinc`, beside Gecode, and have MiniZinc check each solution.

FOLDER is a checkout of MiniZinc/mzn-challenge. The exit code is 1 after a crash or a wrong answer.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.results import heading, line

GECODE = ("--solver", "gecode", "-Gstd")  # Debian's own library for it does not fit Debian's MiniZinc
PROVEN = ("optimal", "satisfiable", "unsatisfiable")
_FIRST_YEAR = 2011  # earlier models are in an older language
_CHECK_SECONDS = 20


class Run(NamedTuple):
    status: str
    seconds: float
    objective: int | None
    maximizes: bool
    solution: str  # as MiniZinc data
    backends: str


def instances(folder: Path, seed: int) -> Iterator[tuple[str, list[Path]]]:
    """One for each family, from its latest year."""
    families = {path.name: path for path in sorted(folder.glob("20*/*/")) if int(path.parent.name) >= _FIRST_YEAR}
    for name, path in sorted(families.items()):
        models, rng = sorted(path.glob("*.mzn")), Random(f"{seed} {name}")
        data = sorted(each for each in (*path.rglob("*.dzn"), *path.glob("*.json")) if each.name != "metadata.json")
        if whole := [model for model in models if re.search(rb"\bsolve\b", model.read_bytes())]:
            yield name, [rng.choice(whole), *rng.sample(data, min(len(data), 1))]


def minizinc(words: tuple[str, ...], files: list[Path], seconds: float) -> Run:
    options = ["-f", "-s", "--output-mode", "dzn", "--output-objective", "--time-limit", str(int(1000 * seconds))]
    started = time.perf_counter()
    done = subprocess.run(["minizinc", *words, *options, *files], capture_output=True, text=True, errors="replace")
    spent, output = time.perf_counter() - started, done.stdout
    last = re.sub(r"(?m)^%.*\n", "", output).split("----------\n")[-2:-1]
    objective = re.search(r"(?m)^_objective = (-?\d+);", last[0]) if last else None
    if done.returncode or "=====ERROR" in output:
        flattening = re.search(r"flatTime=(.*)", output)  # MiniZinc itself fails if that ends after the limit
        status = "crashed" if flattening and float(flattening[1]) < seconds else "not flattened"
    elif "=====UNSATISFIABLE" in output:
        status = "unsatisfiable"
    else:
        status = "optimal" if "==========" in output else "stopped" if objective or not last else "satisfiable"
    backends = re.search(r'solvedBy="(.*)"', output)
    value = int(objective[1]) if objective else None
    return Run(status, spent, value, 'method="maximize"' in output, "".join(last), backends[1] if backends else "")


def verdict(files: list[Path], ours: Run) -> str:
    """Give MiniZinc the solution, with the standard library's meaning of each constraint.

    As data, it also changes what `lb` and `ub` give, and some models then have no solution at all. So a solution that
    fails as data is tried again as constraints.
    """
    if not ours.solution:
        return ""
    data = re.sub(r"(?m)^_objective = .*", "", ours.solution)
    forms = {"solution.dzn": data, "solution.mzn": re.sub(r"(?m)^(?=\w+ =)", "constraint ", data)}
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in forms.items():
            (path := Path(scratch, name)).write_text(text)
            again = minizinc((*GECODE, "--allow-multiple-assignments"), [*files, path], _CHECK_SECONDS)
            if again.status != "unsatisfiable":
                break
    if again.status == "unsatisfiable" or (again.status == "optimal" and _is_better(ours, again)):
        return "REJECTED"
    return "accepted" if again.solution or again.status in PROVEN else "unchecked"


def _is_better(run: Run, other: Run) -> bool:
    if run.objective is None or other.objective is None:
        return False
    return run.objective > other.objective if run.maximizes else run.objective < other.objective


def _contradicts(claim: Run, other: Run) -> bool:
    if claim.status == "unsatisfiable":
        return bool(other.solution)
    return claim.status == "optimal" and _is_better(other, claim)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.minizinc", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the families whose names match")
    parser.add_argument("--seed", type=int, default=1, help="picks the instance of each family")
    parser.add_argument("--cap", type=float, default=10, metavar="SECONDS")
    parser.add_argument("--peer", type=Path, action="append", default=[], metavar="MSC", help="another solver")
    options = parser.parse_args()
    executable = shutil.which("solve-fzn", path=Path(sys.executable).parent) or "solve-fzn"
    solver = ("--solver", subprocess.check_output([executable, "--msc"], text=True).strip())
    chosen = {name: files for name, files in instances(options.folder, options.seed) if re.search(options.only, name)}
    ours = [minizinc(solver, files, options.cap) for files in chosen.values()]
    peers = {"Gecode": GECODE} | {path.stem: ("--solver", str(path)) for path in options.peer}
    with ThreadPoolExecutor(2) as pool:  # each peer runs on one core, as it does by default
        checks = list(pool.map(verdict, chosen.values(), ours))
        rivals = {
            peer: list(pool.map(partial(minizinc, words, seconds=options.cap), chosen.values()))
            for peer, words in peers.items()
        }
    runs = {"ours": ours} | rivals
    print(heading(("family", "instance", "solved by", "check", *(f"{side}: status, objective, s" for side in runs))))
    tally = Counter[str]()
    for (name, files), check, own, *others in zip(chosen.items(), checks, *runs.values()):
        if any(_contradicts(own, other) or _contradicts(other, own) for other in others):
            check = "CONTRADICTED"
        figures = [f"{run.status}, {run.objective}, {run.seconds:.2f}" for run in (own, *others)]
        print(line([name, files[-1].stem, own.backends, check, *figures]))
        tally.update([f"check {check or 'of no solution'}", *(f"{s} {r.status}" for s, r in zip(runs, (own, *others)))])
    print(json.dumps(dict(sorted(tally.items())), indent=1))
    for peer, theirs in rivals.items():
        if ratios := [b.seconds / a.seconds for a, b in zip(ours, theirs) if a.status in PROVEN and b.status in PROVEN]:
            print(
                f"Speed-up over {peer}, on the {len(ratios)} that both prove: {statistics.geometric_mean(ratios):.2f}"
            )
    return int(any(tally[key] for key in ("ours crashed", "check REJECTED", "check CONTRADICTED")))


if __name__ == "__main__":
    sys.exit(main())
