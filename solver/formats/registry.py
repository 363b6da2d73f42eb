"""Which reader takes which file."""

import os
from importlib import import_module

from solver.errors import InputError, Place, suggestion
from solver.formats.text import FilePath, Source, plain_name, read_text
from solver.model.problem import Model

# Each format is named after its extension, and has a module here with `read(source) -> Model`.
READERS = {
    "bench": "bench",
    "v": "verilog",
    "blif": "blif",
    "aig": "aiger",
    "aag": "aiger",
    "bif": "bif",
    "net": "hugin",
    "xml": "xmlbif",
    "xdsl": "xdsl",
    "uai": "uai",
    "wcsp": "wcsp",
    "cfn": "cfn",
    "cnf": "cnf",
    "wcnf": "wcnf",
    "col": "col",
    "jsp": "jsp",
    "sm": "sm",
    "fzn": "flatzinc",
}
WITH_CELLS = ("v", "blif")
FORMATS = ("yaml", *READERS)
ALIASES = {"yml": "yaml", "json": "yaml", "verilog": "v", "hugin": "net", "bifxml": "xml", "xmlbif": "xml"}


def format_of(path: FilePath, override: str | None = None) -> str:
    """The name of the file's format: `yaml` for a spec, otherwise a key of READERS."""
    written = plain_name(path).suffix if override is None else override
    name = written.lower().removeprefix(".")
    name = ALIASES.get(name, name)
    if name in FORMATS:
        return name
    choices = f"The formats are {', '.join(FORMATS)}."
    if override is not None:
        raise InputError(f"there is no format '{override}'", hint=suggestion(name, FORMATS) or choices)
    place = Place(os.fspath(path))
    if name in ("mzn", "dzn"):
        hint = 'Flatten it first: minizinc -c --solver "$(solve-fzn --msc)" model.mzn data.dzn'
        raise InputError("this is MiniZinc, and only FlatZinc can be read", place, hint)
    if not os.path.exists(path) or os.path.isdir(path):
        read_text(path)  # raises a more helpful error
    raise InputError("the file's name does not tell its format", place, f"Name one with --format. {choices}")


def read_model(path: FilePath, format: str, colors: int | None = None, library: FilePath | None = None) -> Model:
    """Read a file in any format but `yaml`. Only a graph takes `colors`, and only a netlist a `library`."""
    if colors is not None and format != "col":
        raise InputError("--colors applies only to a .col graph", Place(os.fspath(path)))
    reader = import_module(f"solver.formats.{READERS[format]}")
    if READERS[format] == "aiger":  # it may be binary
        return reader.read(path)
    with Source(path) as source:
        if library is not None and format in WITH_CELLS:
            return reader.read(source, os.fspath(library))
        return reader.read(source, colors) if format == "col" else reader.read(source)
