"""Verilog and Liberty through Yosys, which translates them to BLIF without optimising anything.

Yosys sees only copies under fixed names, and a fixed script. Strings, macros and attributes could make it open
files or call programs, so none reaches it.
"""

import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from solver.errors import InputError, Place
from solver.formats.blif import Flattening, Module, parse
from solver.formats.pieces import wait_for
from solver.formats.text import Source, quoted
from solver.model.circuit import Circuit

INSTALL = 'This needs the extra verilog: pip install ".[verilog]"'

_DROPPED = re.compile(
    r"(?P<keep>\\\S+)|//.*|/\*(?s:.*?)(?:\*/|\Z)|\(\*(?!\s*\))(?s:.*?)(?:\*\)|\Z)"
    r"|`(?:timescale|default_nettype).*|`(?:celldefine|endcelldefine|resetall)\b"
)
_UNSAFE = re.compile(r'"|`(?!(?:ifdef|ifndef|elsif|else|endif)\s)|\$(?:readmem|writemem|fopen|system)')
_DFF = re.compile(r"\bdff\s+[^\s(;]*\s*\(([^;]*?)\)\s*(?:;|,\s*[^\s.])")
_DFF_MODULES = (  # which plain files may use without defining it
    "\nmodule dff(output Q, input D); \\$_FF_ state(.Q(Q), .D(D)); endmodule",
    "\nmodule dff(input CK, output Q, input D); \\$_FF_ state(.Q(Q), .D(D)); endmodule",
)
_GROUP = re.compile(r'\b(cell|pin)\s*\(\s*"?([^\s")]+)')
_RUN = "import sys; from pyosys import libyosys as y; d = y.Design(); [y.run_pass(c, d) for c in sys.argv[1:]]"
_LIBERTY = "read_liberty -ignore_miss_func -ignore_miss_dir -ignore_miss_data_latch -ignore_buses cells.lib"
_VERILOG = "read_verilog -noopt -noblackbox -overwrite design.v"
_LOWER = ("hierarchy", "proc -noopt -norom", "memory_collect", "techmap", "write_blif -impltf -cname out.blif")


def is_installed() -> bool:
    return find_spec("pyosys") is not None


def read_cells(library: str) -> dict[str, Module]:
    return _translated({"cells.lib": Source(library)})


def read_design(source: Source, library: str | None) -> Circuit:
    text = _DROPPED.sub(lambda match: match[0] if match["keep"] else re.sub(r"[^\n]", " ", match[0]), source.text)
    if unsafe := _UNSAFE.search(text):
        hint = "Have a synthesis tool write a netlist that stands alone."
        raise source.error("strings, macros, includes and file tasks are not read", unsafe.start(), hint)
    own = set(re.findall(r"\bmodule\s+\\?([^\s(;#]+)", text))
    if "dff" not in own and (usage := _DFF.search(text)):
        text += _DFF_MODULES[usage[1].count(",") > 1]
    source.text, written = text, source.text
    try:
        modules = _translated(({"cells.lib": Source(library)} if library else {}) | {"design.v": source})
    finally:
        source.text = written
    cells = {name for name in modules if name not in own and "$paramod" not in name} if library else set()
    used = {instance.model for module in modules.values() for instance in module.instances}
    used |= {name.split("\\")[1] for name in used if name.startswith("$paramod")}
    tops = [name for name in modules if name not in used and name not in cells and not name.startswith("$")]
    tops = [name for name in tops if modules[name].instances or modules[name].covers]
    if len(tops) != 1:
        problem = f"several top modules: {', '.join(map(quoted, tops[:5]))}" if tops else "no top module with logic"
        raise InputError(f"the file has {problem}", Place(source.file), "Keep one module that no other one uses.")
    return Flattening(modules, cells, translated=True).circuit(tops[0])


def _translated(sources: dict[str, Source]) -> dict[str, Module]:
    file = list(sources.values())[-1].file
    if not is_installed():
        raise InputError("cannot read library cells", Place(file), INSTALL)
    script = [*(_LIBERTY if name == "cells.lib" else _VERILOG for name in sources), *_LOWER]
    with (
        tempfile.TemporaryDirectory() as folder,
        open(Path(folder, "log"), "w+", encoding="utf-8", errors="replace") as log,
    ):
        for name, source in sources.items():
            Path(folder, name).write_text(source.text + "\n", encoding="utf-8")
        command = [sys.executable, "-P", "-c", _RUN, *script]
        if wait_for(subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)):
            log.seek(0)
            raise _refusal(next((line for line in log if "ERROR" in line), "Yosys failed"), sources, file)
        with open(Path(folder, "out.blif"), encoding="utf-8", errors="replace") as lines:
            modules = parse(lines, file, placed=False)
    if "cells.lib" in sources:
        _restore_pin_order(modules, sources["cells.lib"].text)
    return modules


def _restore_pin_order(modules: dict[str, Module], library: str) -> None:
    """Yosys sorts a cell's pins by name, but its first output names it."""
    outputs: list[str] = []
    for kind, name in (match.groups() for match in _GROUP.finditer(library)):
        if kind == "cell":
            outputs = modules[name].outputs if name in modules else []
        elif name in outputs:
            outputs.append(outputs.pop(outputs.index(name)))


def _refusal(line: str, sources: dict[str, Source], file: str) -> InputError:
    message = line.partition("ERROR:")[2].strip() or line.strip()
    if match := re.search(r"design\.v:(\d+)", line):
        return InputError(message, Place(file, min(int(match[1]), sources["design.v"].text.count("\n") + 1), 1))
    in_library = "cells.lib" in sources and "liberty" in message.lower()
    return InputError(message, Place(sources["cells.lib"].file if in_library else file))
