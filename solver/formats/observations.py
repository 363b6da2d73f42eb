"""A circuit's test vectors, from a CSV file or from mappings."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from solver.errors import InputError, Place, suggestion
from solver.formats.numerals import REAL
from solver.formats.pieces import reserve
from solver.formats.table import CsvRow, read_rows
from solver.formats.text import FilePath, Source
from solver.model.circuit import Circuit, Log

LEVELS = {0: False, 1: True, "false": False, "true": True, "": None, "x": None}
LEVEL_HINT = "Write 0 or 1, or x for a signal that was not observed."
_BATCH_CELLS = 2**20

Refusal = Callable[[int, str, str], InputError]  # from a cell's index, a message and a hint


def read_observations(circuit: Circuit, source: FilePath | Sequence[Mapping[Any, Any]]) -> Sequence[Mapping[str, bool]]:
    """The observed signals of each vector."""
    if isinstance(source, str | os.PathLike):
        return _plain_log(circuit, source) or _from_file(circuit, source)
    vectors: Sequence[Any] = source
    if not isinstance(vectors, Sequence) or not all(isinstance(vector, Mapping) for vector in vectors):
        raise InputError("observations must be a CSV file's path, or a list of mappings from signals to 0 or 1")
    signals = signals_of(circuit)
    observed = tuple(read_vector(signals, vector) for vector in vectors)
    require_scan(circuit, {str(name) for vector in vectors for name in vector}, partial(_unplaced, 0))
    return observed


def signals_of(circuit: Circuit) -> Collection[str]:
    return dict.fromkeys(name for name in (*circuit.inputs, *circuit.gates) if name not in circuit.helpers)


def require_scan(circuit: Circuit, named: set[str], refuse: Callable[[str, str], InputError]) -> None:
    """Without scan the rows are clock cycles. Taken one by one, each with a free state, they can hide any fault."""
    if not named or not circuit.flip_flops or circuit.cycles:
        return
    if named.isdisjoint(circuit.flip_flops):
        message, example = "the observations name no flip-flop", circuit.flip_flops[0]
    elif circuit.scan_only and named.isdisjoint(circuit.scan_only):
        message, example = "the observations name flip-flops only where they are outputs", circuit.scan_only[0]
    else:
        return
    hint = (
        f"Give the scanned state and what the flip-flops capture, such as '{example}'; write x where it is unknown. "
        "If the rows are successive clock cycles, use --cycles."
    )
    raise refuse(f"{message}, but a sequential circuit is diagnosed under full scan", hint)


def _plain_log(circuit: Circuit, path: FilePath) -> Log | None:
    """A header and rows of 0, 1 and x, read straight into bits. None for anything else, errors included.

    This fast path exists because a tester's log has millions of cells, and `_from_file` makes objects for each.
    """
    lines, signals = Source(path).each_line(), signals_of(circuit)
    header = next(lines)
    separator = next((mark for mark in ",;\t" if mark in header), ",")
    names = [name.strip(' "') for name in header.split(separator)]
    if len(set(names)) < max(len(names), 2) or not all(name in signals for name in names):
        return None
    seen, high, length = [], [], 0
    rows, gaps = filter(None, lines), separator * (len(names) - 1)
    while batch := list(islice(rows, 8 * (_BATCH_CELLS // 8 // len(names) + 1))):
        reserve(8 * len(batch) * len(names))
        for number, row in enumerate(batch):
            if len(row) == 2 * len(names) - 1 and row[1::2] == gaps:
                batch[number] = row[::2]
            elif len(cells := [cell.strip() or "x" for cell in row.split(separator)]) == len(names):
                batch[number] = "".join(cells)
            else:
                return None
        text = "".join(batch).encode()
        if len(text) != len(batch) * len(names) or text.translate(None, b"01xX"):
            return None
        if "x" * len(names) in batch:  # whether an empty row is a vector depends on its place
            return None
        table = np.frombuffer(text, np.uint8).reshape(len(batch), -1).T.copy()
        seen.append(np.packbits(table <= ord("1"), axis=1, bitorder="little"))
        high.append(np.packbits(table == ord("1"), axis=1, bitorder="little"))
        length += len(batch)
    if not length:
        return None
    require_scan(circuit, set(names), lambda message, hint: InputError(message, Place(os.fspath(path), 1, 1), hint))
    seens, highs = ([int.from_bytes(bits.tobytes(), "little") for bits in np.hstack(part)] for part in (seen, high))
    return Log(dict(zip(names, zip(seens, highs))), length)


def _from_file(circuit: Circuit, path: FilePath) -> tuple[dict[str, bool], ...]:
    signals = signals_of(circuit)
    sheet, file = read_rows(path, signals, keep_empty=True), os.fspath(path)

    def refusal_in(row: CsvRow) -> Refusal:
        return lambda index, message, hint: InputError(message, row.place(file, index), hint, row.text)

    refuse = refusal_in(CsvRow(sheet.header_line, sheet.header, sheet.header_text))
    names = _known(sheet.header, signals, refuse)
    if not sheet.rows:
        raise refuse(0, "there are no test vectors below the header", "")
    require_scan(circuit, set(names), partial(refuse, 0))
    return tuple(_vector(names, row.cells, refusal_in(row)) for row in sheet.rows)


def read_vector(signals: Collection[str], vector: Mapping[Any, Any]) -> dict[str, bool]:
    return _vector(_known(vector, signals, _unplaced), vector.values(), _unplaced)


def _unplaced(_index: int, message: str, hint: str) -> InputError:
    return InputError(message, hint=hint)


def _known(words: Iterable[Any], signals: Collection[str], refuse: Refusal) -> list[str]:
    names: dict[str, int] = {}
    for index, name in enumerate(map(str, words)):
        if name not in signals:
            raise refuse(index, f"the circuit has no signal '{name}'", _hint(name, signals))
        if names.setdefault(name, index) != index:
            raise refuse(index, f"a vector lists the signal '{name}' twice", "")
    return list(names)


def _hint(word: str, signals: Collection[str]) -> str:
    # Netlist converters put a letter before numeric names, which `suggestion` finds too short to compare.
    for name in signals:
        if (name[1:] == word and name[:1].isalpha()) or (word[1:] == name and word[:1].isalpha()):
            return f"Did you mean '{name}'? Name each signal as the netlist does."
    return suggestion(word, signals) or "Observations may name only the circuit's inputs and gates."


def _vector(names: list[str], cells: Iterable[Any], refuse: Refusal) -> dict[str, bool]:
    vector = {}
    for index, (name, cell) in enumerate(zip(names, cells)):
        word = "" if cell is None else str(cell).strip().lower()
        key = float(word) if REAL.fullmatch(word) else word  # a spreadsheet may write 1 as 1.00
        if key not in LEVELS:
            raise refuse(index, f"the signal '{name}' cannot be '{cell}'", LEVEL_HINT)
        if (level := LEVELS[key]) is not None:
            vector[name] = level
    return vector
