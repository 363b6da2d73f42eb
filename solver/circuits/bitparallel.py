"""Bit-parallel simulation: a signal's value is a Python int, and one operation evaluates a gate in all its bits.

Each bit is a pattern, such as one test vector under one behaviour of the faults. A mask is a set of patterns.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Logic(NamedTuple):
    """What a gate computes: the parity or the conjunction of its inputs, with inverters before and after."""

    parity: bool
    inverts_inputs: bool
    inverts_output: bool
    inputs: tuple[int, ...]


def output(logic: Logic, values: Sequence[int] | Mapping[int, int], ones: int) -> int:
    parity, inverts_inputs, inverts_output, inputs = logic
    value = 0
    if parity:
        for source in inputs:
            value ^= values[source]
    elif inverts_inputs:
        for source in inputs:
            value |= values[source]
        return value if inverts_output else value ^ ones
    elif len(inputs) == 1:
        value = values[inputs[0]]  # a buffer shares its source's memory
    else:
        value = ones
        for source in inputs:
            value &= values[source]
    return value ^ ones if inverts_output else value


def bits_of(mask: int) -> list[int]:
    """The places of the bits that are set, lowest first."""
    return np.flatnonzero(unpacked([mask], mask.bit_length())).tolist()


def unpacked(rows: Iterable[int], width: int, places: Sequence[int] | None = None) -> np.ndarray:
    """A matrix of 0 and 1, with a column for each of the `width` bits, or for the chosen `places`."""
    size = width // 8 + 1
    table = np.frombuffer(b"".join([row.to_bytes(size, "little") for row in rows]), np.uint8).reshape(-1, size)
    if places is None:
        return np.unpackbits(table, axis=1, count=width, bitorder="little")
    chosen = np.array(places, int)
    return table[:, chosen >> 3] >> (chosen & 7).astype(np.uint8) & 1


def packed(matrix: np.ndarray) -> list[int]:
    """Each row of a matrix of 0 and 1, as an int."""
    table = np.packbits(np.ascontiguousarray(matrix), axis=1, bitorder="little")
    data, size = table.tobytes(), table.shape[1]
    return [int.from_bytes(data[row * size : (row + 1) * size], "little") for row in range(len(table))]
