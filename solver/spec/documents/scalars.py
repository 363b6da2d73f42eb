"""Plain values: read from text, and named in messages."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import islice
from typing import Any

from solver.errors import suggestion
from solver.model.expressions import Expr, Value, value_text
from solver.spec.limits import BITS, DIGITS, too_many_digits

NULLS = ("null", "Null", "NULL", "~", "")
_WORDS: dict[str, Value] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(NULLS, None),
}
# Underscores count only between thousands, so that a label such as 1_2 stays text.
_DECIMAL = re.compile(r"([-+]?)(?=\.?\d)(\d{1,3}(?:_\d{3})+|\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?|0x[\da-fA-F]+", re.A)


def read_scalar(text: str) -> Value:
    """What unquoted text means: a boolean, null, an exact number, or else itself."""
    if text in _WORDS:
        return _WORDS[text]
    match = _DECIMAL.fullmatch(text)
    if not match:
        return text
    sign, whole, decimals, exponent = match.groups("")
    if len(text) > DIGITS or abs(int(exponent or 0)) > DIGITS:
        raise too_many_digits()
    if not (whole or decimals):
        return exact(int(text, 16))
    digits, shift = int(sign + whole + decimals), int(exponent or 0) - len(decimals)
    return exact(digits * 10**shift if shift >= 0 else Fraction(digits, 10**-shift))


def exact(number: int | Fraction) -> int | Fraction:
    """`number`, as an int if it is whole. Every constant that may have grown passes through here."""
    numerator, denominator = number.numerator, number.denominator
    if numerator.bit_length() > BITS or denominator.bit_length() > BITS:
        raise too_many_digits()
    return numerator if denominator == 1 else number


def describe(value: Any) -> str:
    """A value or its kind, for a message."""
    if isinstance(value, str):
        return f"the text {value[:60]!r}"
    if value is None:
        return "an empty value"
    if isinstance(value, int | Fraction):
        return value_text(value)
    if isinstance(value, tuple | list | range):
        return "a list"
    if isinstance(value, Mapping):
        return "a mapping"
    return "something that depends on variables" if isinstance(value, Expr) else str(value)


def choices(word: object, known: Iterable[Value]) -> str:
    """A hint: the nearest of `known` to `word`, or else the first few of them."""
    names = [value_text(value) for value in islice(known, 2000)]
    nearest = suggestion(word, names) if isinstance(word, str) else ""
    if nearest or not names:
        return nearest
    shown = names if len(names) <= 12 else [*names[:8], "..."]
    return f"Choose from {', '.join(shown)}."


def split_commas(text: str) -> list[str]:
    """The stripped parts of `text` between commas that are outside brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(),]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "[(" else -1
        elif depth <= 0:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()]
