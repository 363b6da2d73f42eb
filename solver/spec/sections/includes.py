"""A spec together with all that it includes."""

from collections.abc import Iterator
from pathlib import Path

from solver.formats.registry import format_of, read_model
from solver.model.problem import Model
from solver.spec.documents.document import read_document
from solver.spec.documents.nodes import DocNode
from solver.spec.expressions.placing import named_by
from solver.spec.limits import INCLUDES
from solver.spec.schema import validate


class Documents:
    """`specs` are valid documents, each after those that it includes. `base` is a model from another format."""

    def __init__(self, root: DocNode, path: Path | None, colors: int | None) -> None:
        self.specs: list[DocNode] = []
        self.base: Model | None = None
        self.colors = colors  # None once a graph has taken it
        self._seen: set[Path] = set()
        self._add(root, [path.resolve()] if path else [])

    def _add(self, document: DocNode, chain: list[Path]) -> None:
        if document.value is None:
            raise document.error("the spec is empty", "Start with 'variables:'.")
        validate(document)
        for node in section.items() if (section := document.get("include")) else ():
            with named_by(node):
                self._include(node, chain)
        self.specs.append(document)

    def _include(self, node: DocNode, chain: list[Path]) -> None:
        path = node.path()
        format = format_of(path)
        document = read_document(path) if format == "yaml" else None
        if document and (real := path.resolve()) in chain:
            names = " > ".join(link.name for link in [*chain[chain.index(real) :], real])
            raise node.error(f"the includes form a cycle: {names}", "Remove one of them.")
        if len(self._seen) >= INCLUDES:
            raise node.error(f"this is past the limit of {INCLUDES} included files")
        if document is None:
            if self.base:
                raise node.error("a spec can include only one model that is not a spec")
            self.base = read_model(path, format, self.colors if format == "col" else None)
            self.colors = None if format == "col" else self.colors
        elif real not in self._seen:
            self._seen.add(real)
            self._add(document, [*chain, real])

    def sections(self, key: str) -> list[DocNode]:
        return [section for spec in self.specs if (section := spec.get(key))]

    def prefixed(self, key: str) -> list[tuple[str, DocNode]]:
        """The sections, each with the prefix that tells its unnamed entries from those of other files."""
        return [
            ("" if spec is self.specs[-1] else f"{Path(spec.origin.name).name}:", section)
            for spec in self.specs
            if (section := spec.get(key))
        ]

    def entries(self, key: str) -> Iterator[tuple[DocNode, DocNode]]:
        return (pair for section in self.sections(key) for pair in section.pairs())

    def text(self, key: str) -> str:
        """What the outermost spec that has `key` says."""
        return sections[-1].text if (sections := self.sections(key)) else ""

    def refuse(self, keys: tuple[str, ...], why: str, hint: str) -> None:
        for spec in self.specs:
            for key in keys:
                if spec.get(key):
                    raise spec.value[key][0].error(f"'{key}' {why}", hint)
