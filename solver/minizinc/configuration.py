"""The file that tells MiniZinc how to run the solver. It is written on demand, since it holds absolute paths."""

import hashlib
import json
import os
from importlib.metadata import version
from pathlib import Path

import click

from solver.errors import InputError, Place
from solver.model.options import CHECKS, Options
from solver.runtime.atomic import atomic_writer


def written(executable: str) -> Path:
    """Each installation has a file of its own, in the user's folder for settings."""
    settings = {
        "id": "stc-solver",
        "name": "STC",
        "description": "An exact solver with a memory bound that holds",
        "version": version("stc-solver"),
        "executable": executable,
        "mznlib": str(Path(__file__).resolve().with_name("library")),
        "tags": ["cp", "int"],
        "stdFlags": ["-a", "-f", "-i", "-n", "-p", "-r", "-s", "-t"],
        "extraFlags": [
            ["--memory", "Peak memory, like 512MB", "string", ""],
            ["--space", "No stored table spans more variables than this", "int", ""],
            ["--check", "How much to cross-check", ":".join(["opt", *CHECKS]), Options.check],
        ],
        "supportsMzn": False,
        "supportsFzn": True,
        "needsSolns2Out": True,
    }
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    folder = Path(click.get_app_dir("stc-solver"), hashlib.sha256(os.fsencode(executable)).hexdigest()[:8])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_writer(folder / "stc.msc") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write the configuration: {error.strerror}", Place(str(folder))) from None
    return folder / "stc.msc"
