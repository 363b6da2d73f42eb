"""The search backends by name. Nothing here loads an engine."""

from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from solver.backends.protocol import Backend
from solver.errors import InputError, suggestion


class _Entry(NamedTuple):
    module: str
    attribute: str
    needs: str  # the module of its engine
    remedy: str = "Run pip install . in a clone of this project."


_BACKENDS = {
    "cp-sat": _Entry("cp_sat", "CpSatBackend", "ortools"),
    "sat": _Entry("sat", "SatBackend", "pysat"),
    "ganak": _Entry(
        "ganak",
        "GanakBackend",
        "pyganak",
        'Run pip install ".[ganak]" in a clone of this project. It has no wheels for Windows or Python 3.14.',
    ),
    "toulbar2": _Entry(
        "toulbar2",
        "Toulbar2Backend",
        "pytoulbar2",
        "It is installed with this project on Linux, and on macOS 15 or later.",
    ),
}
NAMES = tuple(_BACKENDS)


def is_installed(name: str) -> bool:
    return name in _BACKENDS and find_spec(_BACKENDS[name].needs) is not None


def backend_class(name: str) -> type[Backend]:
    if name not in _BACKENDS:
        raise InputError(f"there is no search backend '{name}'", hint=suggestion(name, NAMES))
    entry = _BACKENDS[name]
    if not is_installed(name):
        raise InputError(
            f"the backend '{name}' needs {entry.needs}, which is not installed",
            hint=entry.remedy,
        )
    return getattr(import_module(f"solver.backends.{entry.module}"), entry.attribute)
