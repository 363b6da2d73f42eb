"""Files as text, and positions in that text."""

import codecs
import io
import os
import re
import unicodedata
from array import array
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from itertools import accumulate, islice
from pathlib import PurePath
from typing import TypeAlias

from solver.errors import InputError, Place, suggestion
from solver.formats.pieces import PIECE, joined, pieces, reserve

FilePath: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 256 * 2**20
DECOMPRESSORS = {".gz": "gzip", ".xz": "lzma"}
_MARKS = 32  # accents that may follow one letter


def plain_name(path: FilePath) -> PurePath:
    """The file's name without `.gz` or `.xz`."""
    name = PurePath(path)
    return PurePath(name.stem if name.suffix.lower() in DECOMPRESSORS else name.name)


def suffix_of(path: FilePath) -> str:
    """The extension that tells the file's format, in lower case."""
    return plain_name(path).suffix.lower()


def is_workbook(path: FilePath) -> bool:
    return suffix_of(path) == ".xlsx"


def is_table(path: FilePath) -> bool:
    return suffix_of(path) in (".csv", ".tsv", ".txt", ".xlsx")


def read_text(path: FilePath) -> str:
    """The file's text, decompressed, with composed accents and with `\\n` between lines."""
    chunks = read_bytes(os.fspath(path))
    return joined(_decoded(chunks, _encoding(chunks, os.fspath(path))))


def _encoding(chunks: deque[bytes], file: str) -> str:
    """The first encoding that decodes the whole file. UTF-16 is tried only after a byte-order mark."""
    marked = chunks and chunks[0].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf_16", "cp1252") if marked else ("utf_8", "cp1252"):
        decode = codecs.getincrementaldecoder(encoding)().decode
        with suppress(UnicodeError):
            if not any("\0" in decode(chunk) for chunk in chunks):
                decode(b"", True)
                return "utf_8_sig" if encoding == "utf_8" else encoding
    hint = "Save it as plain text in UTF-8. A compressed file's name must end in .gz or .xz."
    raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252", Place(file), hint)


def _decoded(chunks: deque[bytes], encoding: str) -> Iterator[str]:
    """Decode the chunks, and free each. Its last characters are held back, since accents may follow in the next."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    text = ""
    while chunks:
        text = unicodedata.normalize("NFC", text[-_MARKS:] + decoder.decode(chunks.popleft(), not chunks))
        yield text[:-_MARKS]
    yield text[-_MARKS:]


def read_bytes(file: str) -> deque[bytes]:
    if os.path.isdir(file):
        raise InputError("this is a folder, not a file", Place(file), "Name a file inside it.")
    module = import_module(DECOMPRESSORS.get(PurePath(file).suffix.lower(), "io"))
    chunks: deque[bytes] = deque()
    size = 0
    try:
        with module.open(file, "rb") as stream:
            while size <= MAX_BYTES and (chunk := stream.read(4 * PIECE)):
                reserve(len(chunk))
                chunks.append(chunk)
                size += len(chunk)
    except FileNotFoundError:
        folder, name = os.path.split(file)
        try:
            neighbours = os.listdir(folder or ".")
        except OSError:
            neighbours = []
        raise InputError("there is no such file", Place(file), suggestion(name, neighbours)) from None
    except MemoryError:
        raise
    except Exception as error:  # gzip, zlib and lzma share no base class
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', None) or error}", Place(file)) from None
    if size > MAX_BYTES:
        raise InputError(f"the file holds more than the limit of {MAX_BYTES // 2**20} MiB of text", Place(file))
    return chunks


def quoted(word: str) -> str:
    """A word from a file, for a message."""
    return f"'{word}'" if len(word) <= 60 else f"'{word[:57]}...'"


def by_casefold(names: Collection[str]) -> dict[str, str]:
    """Each name by its lower case, where no other name shares that."""
    counts = Counter(map(str.casefold, names))
    return {name.casefold(): name for name in names if counts[name.casefold()] == 1}


class Source:
    """A file's text. Inside `with`, an InputError that points into it is given its line as the excerpt."""

    def __init__(self, path: FilePath) -> None:
        self.file = os.fspath(path)
        self.name = plain_name(path).stem
        self.text = read_text(path)

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError) and (place := error.place) and place.file == self.file and place.line:
            error.excerpt = error.excerpt or self._excerpt(place)
            error.args = (error.message, place, error.hint, error.excerpt)

    def _excerpt(self, place: Place) -> str:
        if place.line > len(self._line_starts):
            return ""
        start, *following = self._line_starts[place.line - 1 : place.line + 1]
        return joined(pieces(self.text, start, following[0] - 1 if following else None))

    def each_line(self) -> Iterator[str]:
        for n, piece in enumerate(pieces(self.text, before="\n")):
            yield from islice(piece.split("\n"), 1 if n else 0, None)

    @cached_property
    def lines(self) -> list[str]:
        return list(self.each_line())

    @cached_property
    def _line_starts(self) -> "array[int]":
        starts, offset = array("q", [0]), 0
        for piece in pieces(self.text):
            ends = accumulate((len(line) + 1 for line in piece.split("\n")[:-1]), initial=offset)
            starts.extend(islice(ends, 1, None))
            offset += len(piece)
        return starts

    def place(self, offset: int) -> Place:
        line = bisect_right(self._line_starts, offset)
        return Place(self.file, line, offset - self._line_starts[line - 1] + 1)

    def offset(self, line: int, column: int = 1) -> int:
        return self._line_starts[line - 1] + column - 1

    def find(self, word: str, start: int) -> int:
        """Where `word` first stands on its own, from `start` on. Readers keep no position for each word."""
        match = re.compile(rf"(?<![\w.+-]){re.escape(word[:100])}(?![\w.+-])").search(self.text, start)
        return match.start() if match else start

    def without(self, comments: str) -> str:
        """The text with spaces for whatever matches `comments`, unless as its group `keep`. Offsets stay valid."""

        def parts() -> Iterator[str]:
            done = 0
            for match in re.finditer(comments, self.text):
                if match.lastgroup != "keep":
                    yield from pieces(self.text, done, match.start())
                    yield from (" " * len(piece) for piece in pieces(self.text, *match.span()))
                    done = match.end()
            if done:
                yield from pieces(self.text, done)

        return joined(parts()) or self.text

    def error(self, message: str, offset: int, hint: str = "") -> InputError:
        return InputError(message, self.place(offset), hint)

    def cut_short(self, missing: str) -> InputError:
        end = len(self.text)
        while end and self.text[end - 1].isspace():
            end -= 1
        return self.error(f"the file ends before {missing}", end, "Is it cut short?")
