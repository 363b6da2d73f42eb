"""Lists of numbers, converted in bulk. A word is looked at alone only when the list has something wrong with it."""

import math
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np

from solver.formats.limits import MAX_DIGITS, check_limit
from solver.formats.pieces import Batches, gathered, reserve
from solver.formats.text import Source, quoted

REAL = re.compile(r"[-+]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
WHOLE = re.compile(rf"[-+]?[0-9]{{1,{MAX_DIGITS}}}")
LONG_EXPONENT = re.compile(r"-\d\d\d")
DOUBLE_DIGITS = 15  # two decimals of this many digits are never the same double
INT64 = np.iinfo(np.int64)


def whole(word: str, source: Source, start: int, what: str, least: int | None = 0) -> int:
    """`word`, which stands at or after the offset `start`, as an integer."""
    if not WHOLE.fullmatch(word) or (least is not None and int(word) < least):
        kind = "a whole number" if least is None else f"a whole number, {least} or more"
        raise source.error(f"{what} must be {kind}, not {quoted(word)}", source.find(word, start))
    return int(word)


def reals(words: Batches, source: Source, start: int, what: str) -> np.ndarray:
    """The doubles for `words`, which stand at or after the offset `start`. None is rounded to zero or infinity."""
    return gathered(_reals(batch, source, start, what, signed=False) for batch in words)


def _reals(words: Sequence[str], source: Source, start: int, what: str, signed: bool) -> np.ndarray:
    joined = " ".join(words)
    with suppress(ValueError):
        values = np.fromiter(map(float, words), np.float64, len(words))
        # float() takes underscores, and rounds a tiny number to 0.
        doubtful = "_" in joined or "0" * 200 in joined or LONG_EXPONENT.search(joined)
        if not doubtful and np.isfinite(values).all() and (signed or "-" not in joined or values.min() >= 0):
            return values
    for word in dict.fromkeys(words):
        if fault := real_fault(word, signed):
            raise source.error(f"{quoted(word)} in {what} {fault}", source.find(word, start))
    return values


def real_fault(word: str, signed: bool) -> str:
    """What keeps `word` from being a double, if anything."""
    if not (match := REAL.fullmatch(word)):
        return "is not a number"
    value = float(word)
    if math.isinf(value):
        return "is too large for a double"
    if abs(value) < sys.float_info.min and match[1].strip("0."):
        return "is too small for a double, though it is not 0"
    return "is negative" if value < 0 and not signed else ""


def rational(word: str, source: Source, start: int, what: str) -> int | Fraction:
    """The exact value of a decimal or a fraction such as 1/3, which stands at or after the offset `start`."""
    if WHOLE.fullmatch(word):
        return int(word)
    parts = word.split("/", 1)
    for part in parts:
        if fault := "has too many digits" if len(part) > MAX_DIGITS else real_fault(part, signed=True):
            raise source.error(f"{what} {quoted(word)} {fault}", source.find(word, start))
    numerator, denominator = (Fraction(part) if float(part) else Fraction(0) for part in [*parts, "1"][:2])
    if not denominator:
        raise source.error(f"{what} {quoted(word)} divides by zero", source.find(word, start))
    value = numerator / denominator
    return value.numerator if value.denominator == 1 else value


def decimals(words: Batches, source: Source, start: int, what: str, places: int = 0) -> tuple[np.ndarray, int]:
    """Exact integers, and how many decimal places they stand for: `places`, or more if the words need it."""
    parts = [_decimals(batch, source, start, what, places) for batch in words]
    finest = max(own for _, own in parts)
    return gathered(shifted(numbers, finest - own) for numbers, own in parts), finest


def _decimals(words: Sequence[str], source: Source, start: int, what: str, places: int) -> tuple[np.ndarray, int]:
    values = _reals(words, source, start, what, signed=True)
    longest = max(map(len, words), default=0)
    largest = float(np.abs(values).max(initial=0))
    for tried in range(places, DOUBLE_DIGITS + 1 if longest <= DOUBLE_DIGITS else 0):
        if largest * 10**tried >= 10**DOUBLE_DIGITS:
            break
        scaled = np.rint(values * 10**tried)
        if (scaled / 10**tried == values).all():
            return scaled.astype(np.int64), tried
    check_limit(longest, MAX_DIGITS, f"digits in a number of {what}", source.place(start))
    ratios = {word: Decimal(word).as_integer_ratio() if float(word) else (0, 1) for word in set(words)}
    common = math.lcm(*(denominator for _, denominator in ratios.values()))
    while 10**places % common:
        places += 1
    exact = {word: numerator * 10**places // denominator for word, (numerator, denominator) in ratios.items()}
    return integer_array([exact[word] for word in words]), places


def integer_array(numbers: Sequence[int]) -> np.ndarray:
    """int64 if that holds the numbers and their negatives, otherwise Python ints."""
    return np.array(numbers, dtype=np.int64 if max(map(abs, numbers), default=0) < INT64.max else object)


def shifted(numbers: np.ndarray, places: int) -> np.ndarray:
    """`numbers` times 10**places, without overflow."""
    if not places:
        return numbers
    fits = max(int(numbers.max(initial=1)), -int(numbers.min(initial=0))) * 10**places < INT64.max
    reserve(numbers.nbytes if fits else (96 + places) * len(numbers))
    return numbers.astype(np.int64 if fits else object, copy=False) * 10**places
