"""YAML and JSON into nodes.

Values are built from the parser's events, because PyYAML's own loaders read `no` as false, `010` as eight and
decimals as floats, and let a duplicate key win.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import yaml

from solver.errors import InputError
from solver.formats.pieces import reserve
from solver.formats.text import read_text
from solver.spec.documents.nodes import DocNode, Origin
from solver.spec.documents.scalars import read_scalar
from solver.spec.errors import SpecError
from solver.spec.limits import ALIASED_VALUES, NESTING

QUOTE_IT = "Put the whole expression in quotes."
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_SURROGATES = r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_STRAYS = {  # what pasting leaves in a file, which the parser stumbles over only later
    "^```": "Remove the ``` lines around the text.",
    r"^ *//": "A comment starts with #, not //.",
    "(^ *-?|:)\xa0": "The file has no-break spaces; replace them with plain ones.",
}
_SYNTAX_HINTS = {
    "mapping values are not allowed": f"YAML splits at ': '. Check the indentation. If this is one value: {QUOTE_IT}",
    "could not find expected ':'": "Write 'key: value', with a space after the colon.",
    "expected ',' or": "Close the bracket. Inside [] or {}, an expression with a bracket or comma needs quotes.",
    "end of stream": "Close the quote; is the file cut short?",
    "nesting depth": f"The limit is {NESTING} levels.",
    "tab character": "Indent with spaces.",
    "cannot start any token": "Indent with spaces, not tabs; text that starts with %, @ or ` needs quotes.",
    "tag": "YAML reads a leading ! as a tag. For negation, write 'not x'.",
}


def read_document(path: Path) -> DocNode:
    """The YAML or JSON in a file."""
    text = read_text(path)
    reserve(2 * sys.getsizeof(text) + 64 * text.count("\n"))  # the parser's copy, and the lines that an error needs
    if ".json" in path.name.lower():  # JSON escapes rare letters as pairs, which YAML does not know
        text = re.sub(_SURROGATES, lambda pair: json.loads(f'"{pair[0]}"'), text)
    return parse_document(Origin(str(path), text, path.parent))


def parse_value(text: str) -> Any:
    """One YAML value, as scalars, tuples and dicts."""
    return parse_document(Origin("<value>", text)).plain()


def parse_document(origin: Origin) -> DocNode:
    try:
        return _Composer(origin).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(origin, error) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(origin.text)
        before = Origin("", origin.text[: found.start() if found else 0]).lines
        what = f"the character {found[0]!r}" if found else "an escape in this text"
        raise origin.error(f"YAML does not allow {what}", len(before), len(before[-1]) + 1, "Remove it.") from None


def _syntax_error(origin: Origin, error: yaml.MarkedYAMLError) -> InputError:
    mark = error.problem_mark
    if error.context_mark and (not mark or mark.line >= len(origin.lines) - 1 or "simple key" in str(error.context)):
        same_line = mark and mark.line == error.context_mark.line
        mark = mark if same_line or "block" in str(error.context) else error.context_mark
    problem = f"{error.problem} {error.context or ''}".strip()
    otherwise = f"Check the indentation. YAML also misreads an expression that starts with [, ! or a quote. {QUOTE_IT}"
    hint = next((hint for words, hint in _SYNTAX_HINTS.items() if words in problem), otherwise)
    line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
    hint = next((hint for pattern, hint in _STRAYS.items() if re.search(pattern, origin.text, re.M)), hint)
    return origin.error(f"this is not valid YAML: {problem}", line, column, hint)


class _Composer:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.next_event = _Loader(origin.text).get_event
        self.anchors: dict[str, tuple[DocNode, int, int]] = {}  # with how many values and levels each stands for
        self.written = self.aliased = self.deepest = 0

    def document(self) -> DocNode:
        documents = []
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (node := self.node(event, 0, False)).value is not None:
                documents.append(node)
        if len(documents) > 1:
            raise documents[1].error("a second YAML document starts here", "Remove the '---' above it.")
        return documents[0] if documents else DocNode(None, self.origin, 1, 1)

    def node(self, event: Any, depth: int, in_flow: bool) -> DocNode:
        mark, kind = event.start_mark, type(event)
        node = DocNode(None, self.origin, mark.line + 1, mark.column + 1)
        if kind is yaml.AliasEvent:
            return self.alias(event.anchor, node, depth)
        if event.tag and event.tag != _TEXT_TAG:
            raise node.error(f"YAML reads '{event.tag}' as a tag, and a spec has none", "For negation, write 'not x'.")
        before, deepest = self.written + self.aliased, self.deepest
        self.written += 1
        self.deepest = depth
        if kind is yaml.ScalarEvent:
            self.scalar(event, node, in_flow)
        else:
            self.check_depth(node, depth + 1)
            fill = self.sequence if kind is yaml.SequenceStartEvent else self.mapping
            node.value = fill(depth + 1, bool(event.flow_style))
        if event.anchor:
            self.anchors[event.anchor] = (node, self.written + self.aliased - before, self.deepest - depth)
        if deepest > self.deepest:
            self.deepest = deepest
        return node

    def check_depth(self, node: DocNode, depth: int) -> None:
        if depth > NESTING:
            raise node.error(f"lists and mappings are nested past the limit of {NESTING} levels")
        self.deepest = max(self.deepest, depth)

    def alias(self, anchor: str, here: DocNode, depth: int) -> DocNode:
        if anchor not in self.anchors:
            raise here.error(f"*{anchor} names no finished anchor", "Text that starts with * needs quotes.")
        node, size, levels = self.anchors[anchor]
        self.aliased += size
        if self.aliased > ALIASED_VALUES:
            raise here.error(f"aliases stand for more than the limit of {ALIASED_VALUES:,} values")
        self.check_depth(here, depth + levels)
        return node

    def scalar(self, event: Any, node: DocNode, in_flow: bool) -> None:
        text = node.value = node.text = event.value
        if event.style or event.tag:
            node.style = event.style or ""
            return
        if in_flow and "(" in text and text.count("(") > text.count(")"):
            hint = f"{QUOTE_IT} In data, write a pair as [a, b]."
            raise node.error(f"inside [] or {{}}, YAML splits '{text}' from the rest at the comma", hint)
        try:
            node.value = read_scalar(text)
        except SpecError as error:
            raise node.error(error.message) from None

    def sequence(self, depth: int, flow: bool) -> list[DocNode]:
        items = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            items.append(self.node(event, depth, flow))
        return items

    def mapping(self, depth: int, flow: bool) -> dict[Any, tuple[DocNode, DocNode]]:
        entries: dict[Any, tuple[DocNode, DocNode]] = {}
        merged: dict[Any, tuple[DocNode, DocNode]] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.node(event, depth, flow)
            value = self.node(self.next_event(), depth, flow)
            if flow and value.value is None and not value.text:
                self.check_colon(key, value)
            if key.text == "<<" and not key.style:
                merged = _merged(value) | merged
            elif (name := _key_value(key)) in entries:
                first = entries[name][0]
                message = f"duplicate key '{key.text or name}': line {first.line} has '{first.text or name}' already"
                raise key.error(message, "Rename or remove one of them.")
            else:
                entries[name] = (key, value)
        return merged | entries if merged else entries

    def check_colon(self, key: DocNode, empty: DocNode) -> None:
        """YAML reads {a:1} and the 5 of {a: 1,5} as keys with no value."""
        line = "".join(self.origin.lines[empty.line - 1 : empty.line])
        if ":" not in (line[: empty.column - 1].rstrip()[-1:], line[empty.column - 1 : empty.column]):
            hint = (
                "Write {key: value} with a space after the colon, or a list as [a, b]; a comma in a value needs quotes."
            )
            raise key.error(f"YAML reads '{key.text}' as a key with no value", hint)


def _key_value(key: DocNode) -> Any:
    if isinstance(key.value, dict):
        raise key.error("a mapping cannot be a key", QUOTE_IT)
    return key.value if key.is_scalar else tuple(map(_key_value, key.value))


def _merged(value: DocNode) -> dict[Any, tuple[DocNode, DocNode]]:
    entries: dict[Any, tuple[DocNode, DocNode]] = {}
    for part in value.items():
        if not isinstance(part.value, dict):
            raise part.error("<< merges only mappings")
        entries = part.value | entries
    return entries
