"""The errors that are found while a spec is ground, before they have a place in its file."""

from typing import Any


class SpecError(Exception):
    """An error that has no place yet, beyond its `token` in an expression. `errors_at` makes it an InputError."""

    def __init__(self, message: str, hint: str = "", token: int | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.token = message, hint, token
        self.env: dict[str, Any] = {}  # the loop names at the time

    def at(self, token: int) -> "SpecError":
        if self.token is None:
            self.token = token
        return self


class Undefined(SpecError):
    """A constant part with no value, such as 1 / 0. Behind a test of variables it is not an error."""
